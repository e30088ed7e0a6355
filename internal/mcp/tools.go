package mcp

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"sync"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/exarch-go/exarch/ral"
	"github.com/exarch-go/exarch/ral/diag"
	"github.com/exarch-go/exarch/ral/value"
	"github.com/exarch-go/exarch/sandbox/world"
)

// A Toolbox turns a server's tools into functions, and keeps them until the tools change.
type Toolbox struct {
	// Prefix starts each function's name.
	Prefix string
	// Effects are those of calling a tool.
	Effects func(tool string) []world.Effect
	// Via returns the server that a call goes to, once the call is allowed, and what to do after it.
	Via func(c *ral.Call, tool string) (s *Server, done func(), err error)
	// Watch may be nil. If it is not, Effects is needed too.
	Watch Watcher

	mu        sync.Mutex
	tools     []*sdk.Tool
	functions []ral.Function
}

// A Watcher sees each call of a tool before it is made, and may refuse it. Otherwise done is told how it ended.
type Watcher func(
	c *ral.Call, function string, effect world.Effect, arguments json.RawMessage,
) (done func(result any, err error), err error)

// Functions returns a function for each of the server's tools. It starts the server if need be.
func (b *Toolbox) Functions(ctx context.Context, s *Server) ([]ral.Function, error) {
	tools, err := s.Tools(ctx)
	if err != nil || len(tools) == 0 {
		return nil, err
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	// Server.Tools returns the same slice until the tools change.
	unchanged := b.tools != nil && &b.tools[0] == &tools[0]
	if !unchanged {
		b.tools = tools
		b.functions = nil
		for i, name := range functionNames(tools) {
			b.functions = append(b.functions, b.function(b.Prefix+"__"+name, tools[i]))
		}
	}
	return b.functions, nil
}

// functionNames makes each tool's name one that ral can write, and keeps them distinct.
func functionNames(tools []*sdk.Tool) (names []string) {
	taken := map[string]bool{}
	unusable := regexp.MustCompile(`[^A-Za-z0-9_-]|-$|^$`)
	for _, tool := range tools {
		taken[tool.Name] = true
	}
	for _, tool := range tools {
		name := unusable.ReplaceAllString(tool.Name, "_")
		if name != tool.Name && taken[name] {
			name += fmt.Sprintf("_%.3x", sha256.Sum256([]byte(tool.Name)))
		}
		taken[name] = true
		names = append(names, name)
	}
	return names
}

// Limits on how much of what a server says reaches the model, in bytes.
const (
	longestDoc   = 4000
	longestQuote = 2000
)

// function makes the ral function that calls a tool.
func (b *Toolbox) function(name string, tool *sdk.Tool) ral.Function {
	description := strings.TrimSpace(cmp.Or(tool.Description, tool.Title))
	doc := diag.Clip(description+describeFields(tool.InputSchema), longestDoc)
	resultType := "String"
	if tool.OutputSchema != nil {
		resultType = "_a"
		doc += "\nThe result is " + diag.Clip(recordType(tool.OutputSchema), longestQuote)
	}
	f := ral.Function{Name: name, Type: recordType(tool.InputSchema) + " -> " + resultType, Doc: doc}
	if b.Effects != nil {
		f.Effects = b.Effects(tool.Name)
	}

	validator := sync.OnceValue(func() *jsonschema.Resolved { return newValidator(tool.InputSchema) })
	f.Run = func(c *ral.Call, args []value.Value) (value.Value, error) {
		arguments, err := encodeArguments(args[0], validator())
		if err != nil {
			return nil, fmt.Errorf("%s was not called: %w", name, err)
		}
		watched := func(any, error) {}
		if b.Watch != nil {
			watched, err = b.Watch(c, name, f.Effects[0], arguments)
			if err != nil {
				return nil, err
			}
		}
		s, done, err := b.Via(c, tool.Name)
		if err != nil {
			return nil, err
		}
		defer done()

		result, err := s.call(c.Context(), tool.Name, arguments)
		c.Observe("act", map[string]value.Value{
			"verb":    value.String(name),
			"subject": value.Some(value.String(s.Name)),
			"payload": value.String(arguments),
			"refused": value.Bool(err != nil || result.IsError),
		})
		if err != nil {
			watched(nil, err)
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		decoded, err := decodeResult(c, name, tool, result)
		watched(result.Content, err)
		return decoded, err
	}
	return f
}

// newValidator returns nil for a schema that cannot be used, which leaves the check to the server. One with references
// is among them, because the validator would follow a cycle of them for ever.
func newValidator(raw any) *jsonschema.Resolved {
	text, err := json.Marshal(raw)
	if err != nil || bytes.Contains(text, []byte(`"$ref"`)) || bytes.Contains(text, []byte(`"$dynamicRef"`)) {
		return nil
	}
	var s jsonschema.Schema
	if err := json.Unmarshal(text, &s); err != nil {
		return nil
	}
	if !strings.Contains(s.Schema, "draft-07") {
		s.Schema = "" // read as the current draft
	}
	resolved, _ := s.Resolve(nil)
	return resolved
}

// encodeArguments writes arguments as JSON, and checks them if there is a validator.
func encodeArguments(arguments value.Value, validator *jsonschema.Resolved) (json.RawMessage, error) {
	encoded, err := ral.AppendJSON(nil, arguments)
	if err != nil || validator == nil {
		return encoded, err
	}
	var plain any
	if err := json.Unmarshal(encoded, &plain); err != nil {
		return nil, err
	}
	return encoded, validator.Validate(plain)
}

func (s *Server) call(ctx context.Context, tool string, arguments json.RawMessage) (*sdk.CallToolResult, error) {
	c, err := s.connect(ctx)
	if err != nil {
		return nil, err
	}
	result, err := c.CallTool(ctx, &sdk.CallToolParams{Name: tool, Arguments: arguments})
	return result, s.explain(ctx, c, err)
}

// isAnswer reports whether the server refused a request, and so is still there.
func isAnswer(err error) bool {
	refusal, ok := errors.AsType[*jsonrpc.Error](err)
	// The SDK's own failures of the connection use the codes from -32003 to -32005.
	return ok && (refusal.Code < -32005 || refusal.Code > -32003)
}
