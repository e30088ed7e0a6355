package mcp

import (
	"context"
	"encoding/json"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

// askingServer has a tool that asks with a form, and gives back the result as JSON.
func askingServer(form string) *sdk.Server {
	server := sdk.NewServer(&sdk.Implementation{Name: "asking"}, nil)
	ask := func(ctx context.Context, request *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
		params := &sdk.ElicitParams{Message: "Book it?", RequestedSchema: json.RawMessage(form)}
		result, err := request.Session.Elicit(ctx, params)
		text, _ := json.Marshal(result)
		return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: string(text)}}}, err
	}
	server.AddTool(&sdk.Tool{Name: "ask", InputSchema: json.RawMessage(`{"type":"object"}`)}, ask)
	return server
}

func TestAFormIsAskedAFieldAtATime(t *testing.T) {
	const form = `{"type": "object", "required": ["seats", "class"], "properties": {
		"seats":  {"type": "integer", "minimum": 1},
		"class":  {"type": "string", "oneOf": [{"const": "1", "title": "First"}, {"const": "2", "title": "Second"}]},
		"extras": {"type": "array", "items": {"type": "string", "enum": ["tea", "bed"]}},
		"name":   {"type": "string", "default": "nobody"},
		"note":   {"type": "string"},
		"quiet":  {"type": "boolean"}}}`
	for _, c := range []struct {
		form    string
		answers []string // after which the user declines
		shown   string
		want    string
	}{
		{form, []string{"", "two", "0", "1.5", "2", "First", "tea, ale", "tea, bed", "", "", "No"}, "will not do",
			`{"action":"accept","content":{"class":"1","extras":["tea","bed"],` +
				`"name":"nobody","quiet":false,"seats":2}}`},
		{form, []string{"2"}, "First|Second", `{"action":"decline"}`},
		{`{"type": "object", "properties": {}}`, []string{"Accept"}, "Book it?", `{"action":"accept"`},
	} {
		s := inMemory(t, askingServer(c.form))
		var shown string
		s.inquire = func(_ context.Context, inquiry Inquiry) (answer string, ok bool) {
			shown += inquiry.Text + strings.Join(inquiry.Choices, "|")
			if len(c.answers) == 0 {
				return "", false
			}
			answer, c.answers = c.answers[0], c.answers[1:]
			return answer, true
		}
		result, err := s.call(t.Context(), "ask", json.RawMessage(`{}`))
		if err != nil {
			t.Fatal(err)
		}
		got := result.Content[0].(*sdk.TextContent).Text
		if !strings.HasPrefix(got, c.want) || !strings.Contains(shown, c.shown) {
			t.Errorf("got %s after\n%s", got, shown)
		}
	}
}

func TestWithNobodyToAskAServerIsToldSo(t *testing.T) {
	_, err := inMemory(t, askingServer(`{"type": "object"}`)).call(t.Context(), "ask", json.RawMessage(`{}`))
	if err == nil || !strings.Contains(err.Error(), "elicitation") {
		t.Errorf("got %v", err)
	}
}
