package mcp

import (
	"context"
	"fmt"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

func TestAPromptIsACommandWithArguments(t *testing.T) {
	server := echoServer(refuseNothing)
	arguments := []*sdk.PromptArgument{{Name: "id", Required: true}, {Name: "how"}}
	prompt := &sdk.Prompt{Name: "fix issue", Arguments: arguments}
	server.AddPrompt(prompt, func(_ context.Context, request *sdk.GetPromptRequest) (*sdk.GetPromptResult, error) {
		text := &sdk.TextContent{Text: fmt.Sprint(request.Params.Arguments)}
		return &sdk.GetPromptResult{Messages: []*sdk.PromptMessage{{Role: "user", Content: text}}}, nil
	})
	s := inMemory(t, server)
	all := &Servers{list: []*Server{s}}
	if listed := all.Commands(); len(listed) != 1 || listed[0].Name != "mcp__s" || s.wasStarted() {
		t.Errorf("before it has started: %v", listed)
	}

	for line, want := range map[string]string{
		"mcp__s":                                 "/mcp__s__fix_issue id [how]",
		"mcp__s__fix":                            "choose one of",
		"mcp__s__fix_issue":                      `needs its argument "id"`,
		"mcp__s__fix_issue 7":                    "map[id:7]",
		"mcp__s__fix_issue 7 don't rush, a=b":    "map[how:don't rush, a=b id:7]",
		`mcp__s__fix_issue "a b" 'with care'`:    "map[how:with care id:a b]",
		`mcp__s__fix_issue how="with care" id=7`: "map[how:with care id:7]",
	} {
		command, arguments, _ := strings.Cut(line, " ")
		got, err := all.ServerOf(command).getPrompt(t.Context(), command, arguments)
		if err != nil {
			got = &Prompt{Text: err.Error()}
		}
		if !strings.Contains(got.Text, want) {
			t.Errorf("/%s gives %s", line, got.Text)
		}
	}
	if listed := all.Commands(); len(listed) != 1 || listed[0].Name != "mcp__s__fix_issue" {
		t.Errorf("once it has started: %v", listed)
	}
}
