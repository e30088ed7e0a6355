package mcp

// This file answers a server that wants something from the user in the middle of a call. It sends a message and a
// flat form, whose fields become a question each. The answers go to that server alone.

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/exarch-go/exarch/ral/diag"
)

// An Inquiry is one question from a server to the user.
type Inquiry struct {
	Server string
	Text   string
	// Choices are the only answers, if there are any. Otherwise the user types one, which may be empty.
	Choices []string
}

// An Inquirer returns the user's answer. ok is false if they decline to give one.
type Inquirer = func(context.Context, Inquiry) (answer string, ok bool)

// InquireWith lets the servers put questions to the user. Call it before any has started.
func (all *Servers) InquireWith(inquire Inquirer) {
	for _, s := range all.list {
		s.inquire = inquire
	}
}

const (
	maxFields = 50
	leaveOut  = "(leave it out)"
)

// A form is the part of JSON Schema that a server may ask with.
type form struct {
	Properties map[string]json.RawMessage
	Required   []string
}

type formField struct {
	Type, Title, Description string
	Default                  any
	options
	Items options // of a list
}

// options are the values of a field that has only a few, in any of the ways that revisions have written them.
type options struct {
	Enum, EnumNames []string
	OneOf, AnyOf    []struct{ Const, Title string }
}

// list returns the values, and what the user is shown for each.
func (o options) list() (values, labels []string) {
	for i, value := range o.Enum {
		values = append(values, value)
		labels = append(labels, value)
		if len(o.EnumNames) == len(o.Enum) {
			labels[i] = o.EnumNames[i]
		}
	}
	for _, option := range slices.Concat(o.OneOf, o.AnyOf) {
		values = append(values, option.Const)
		labels = append(labels, cmp.Or(option.Title, option.Const))
	}
	// An answer is a label, so two that are the same could not be told apart.
	if len(slices.Compact(slices.Sorted(slices.Values(labels)))) < len(labels) {
		return values, values
	}
	return values, labels
}

func (s *Server) elicit(ctx context.Context, request *sdk.ElicitRequest) (*sdk.ElicitResult, error) {
	var asked form
	schema, _ := json.Marshal(request.Params.RequestedSchema) // it came as JSON
	if err := json.Unmarshal(schema, &asked); err != nil {
		return nil, err
	}
	if request.Params.Mode == "url" || len(asked.Properties) > maxFields {
		return nil, fmt.Errorf("only a form of up to %d fields can be filled in", maxFields)
	}

	content, err := s.fillIn(ctx, diag.Clip(request.Params.Message, longestQuote), asked)
	switch {
	case ctx.Err() != nil:
		return &sdk.ElicitResult{Action: "cancel"}, nil
	case errors.Is(err, errDeclined):
		return &sdk.ElicitResult{Action: "decline"}, nil
	case err != nil:
		return nil, err
	}
	return &sdk.ElicitResult{Action: "accept", Content: content}, nil
}

var errDeclined = errors.New("the user has declined")

// fillIn asks for the required fields, and then for the others. With none, it asks for a yes.
func (s *Server) fillIn(ctx context.Context, message string, asked form) (map[string]any, error) {
	content := map[string]any{}
	if len(asked.Properties) == 0 {
		if _, ok := s.inquire(ctx, Inquiry{Server: s.Name, Text: message, Choices: []string{"Accept"}}); !ok {
			return nil, errDeclined
		}
	}
	unasked := maps.Clone(asked.Properties)
	for _, name := range slices.Concat(asked.Required, slices.Sorted(maps.Keys(unasked))) {
		schema, found := unasked[name]
		if !found {
			continue
		}
		delete(unasked, name)
		q := fieldQuestion{name: name, schema: schema, isRequired: slices.Contains(asked.Required, name)}
		if err := json.Unmarshal(schema, &q.formField); err != nil {
			return nil, fmt.Errorf("the field %q cannot be asked for: %w", name, err)
		}
		value, err := s.askUntilValid(ctx, message, q)
		if err != nil {
			return nil, err
		}
		if value != nil {
			content[name] = value
		}
	}
	return content, nil
}

// askUntilValid returns nil for a field that the user leaves out.
func (s *Server) askUntilValid(ctx context.Context, message string, q fieldQuestion) (any, error) {
	validator := newValidator(q.schema)
	complaint := ""
	for {
		text := message + "\n\n" + diag.Clip(q.wording(), longestQuote) + complaint
		answer, ok := s.inquire(ctx, Inquiry{Server: s.Name, Text: text, Choices: q.choices()})
		if !ok {
			return nil, errDeclined
		}
		value, err := q.valueOf(answer)
		if err == nil && value != nil && validator != nil {
			err = validator.Validate(value)
		}
		if err == nil {
			return value, nil
		}
		complaint = "\nThat will not do: " + strings.TrimPrefix(err.Error(), "validating root: ")
	}
}

type fieldQuestion struct {
	formField
	name       string
	schema     json.RawMessage
	isRequired bool
}

func (q fieldQuestion) wording() string {
	text := cmp.Or(q.Title, q.name)
	if q.Description != "" {
		text += ": " + q.Description
	}
	if q.Type == "array" {
		_, labels := q.Items.list()
		text += "\nAny of these, with commas between: " + strings.Join(labels, ", ")
	}
	switch {
	case q.Default != nil && q.choices() == nil:
		text += fmt.Sprintf("\nWith no answer it is %v.", q.Default)
	case q.Default != nil:
		text += fmt.Sprintf("\nThe default is %v.", q.Default)
	case !q.isRequired && q.choices() == nil:
		text += "\nIt may be left empty."
	}
	return text
}

func (q fieldQuestion) choices() []string {
	_, labels := q.list()
	if q.Type == "boolean" {
		labels = []string{"Yes", "No"}
	}
	if len(labels) > 0 && !q.isRequired {
		return append(slices.Clip(labels), leaveOut)
	}
	return labels
}

// valueOf turns an answer into the field's value, or into nil if the field is left out.
func (q fieldQuestion) valueOf(answer string) (any, error) {
	answer = strings.TrimSpace(answer)
	isEmpty := answer == "" || answer == leaveOut
	switch {
	case isEmpty && (q.Default != nil || !q.isRequired):
		return q.Default, nil
	case isEmpty:
		return nil, errors.New("it needs an answer")
	case q.Type == "boolean":
		return answer == "Yes", nil
	case q.Type == "number" || q.Type == "integer":
		return numberOf(answer)
	case q.Type == "array":
		var chosen []any
		for label := range strings.SplitSeq(answer, ",") {
			chosen = append(chosen, q.Items.valueFor(strings.TrimSpace(label)))
		}
		return chosen, nil
	}
	return q.valueFor(answer), nil
}

func numberOf(answer string) (any, error) {
	if whole, err := strconv.ParseInt(answer, 10, 64); err == nil {
		return whole, nil
	}
	number, err := strconv.ParseFloat(answer, 64)
	if err != nil || math.IsNaN(number) || math.IsInf(number, 0) {
		return nil, errors.New("it must be a number")
	}
	return number, nil
}

// valueFor returns the value that has a label, or else the text as it is.
func (o options) valueFor(label string) string {
	values, labels := o.list()
	if i := slices.Index(labels, label); i >= 0 {
		return values[i]
	}
	return label
}
