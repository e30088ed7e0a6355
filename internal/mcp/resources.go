package mcp

import (
	"fmt"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/exarch-go/exarch/ral"
	"github.com/exarch-go/exarch/ral/value"
)

// A resourceFunc is a function's body, given the server that its first argument names, and its other arguments.
type resourceFunc func(*ral.Call, *connection, []value.Value) (value.Value, error)

// onServer checks the grant for a method, and connects to the server, before it runs a function.
func (all *Servers) onServer(method string, run resourceFunc) func(*ral.Call, []value.Value) (value.Value, error) {
	return func(call *ral.Call, args []value.Value) (value.Value, error) {
		s, err := all.Find(value.Text(args[0]))
		if err != nil {
			return nil, err
		}
		if err := call.World().Use(call.Context(), callEffect(s, method)); err != nil {
			return nil, err
		}
		c, err := s.connect(call.Context())
		if err != nil {
			return nil, err
		}
		if capabilities := c.InitializeResult().Capabilities; capabilities == nil || capabilities.Resources == nil {
			return nil, fmt.Errorf("the server '%s' has no resources", s.Name)
		}
		v, err := run(call, c, args[1:])
		return v, s.explain(call.Context(), c, err)
	}
}

const maxResources = 1_000_000

func listResources(call *ral.Call, c *connection, _ []value.Value) (value.Value, error) {
	var list []value.Value
	for r, err := range c.Resources(call.Context(), nil) {
		if err != nil {
			return nil, err
		}
		if r != nil {
			list = append(list, resourceRecord(r.URI, r.Name, r.Description))
		}
		if len(list) >= maxResources {
			return nil, value.ErrTooLarge
		}
	}
	for r, err := range c.ResourceTemplates(call.Context(), nil) {
		if err != nil || len(list) >= maxResources {
			break // many servers have no templates, and refuse the request
		}
		if r != nil {
			list = append(list, resourceRecord(r.URITemplate, r.Name, r.Description))
		}
	}
	return value.NewList(list), nil
}

func resourceRecord(uri, name, description string) value.Value {
	return value.NewRecord(map[string]value.Value{
		"uri":         value.String(uri),
		"name":        value.String(name),
		"description": value.String(description),
	})
}

func readResource(call *ral.Call, c *connection, args []value.Value) (value.Value, error) {
	result, err := c.ReadResource(call.Context(), &sdk.ReadResourceParams{URI: value.Text(args[0])})
	if err != nil {
		return nil, err
	}
	var contents []sdk.Content
	for _, resource := range result.Contents {
		contents = append(contents, &sdk.EmbeddedResource{Resource: resource})
	}
	text, err := textOf(call, contents)
	return value.String(text), err
}
