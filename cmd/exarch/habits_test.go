//go:build unix

package main

import (
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/exarch-go/exarch/scripted"
)

func TestFollowUpsWaitForATaskThatEndsWell(t *testing.T) {
	wait := call("sh -c 'echo tick$((1+1)); while [ ! -e go ]; do sleep 0.05; done'")
	endless := call("echo %s", strings.Repeat("long ", 400))
	endless.Hang = true
	c := newConsole(t, wait, say("first done"), say("second done"), endless).open()
	c.Type("first\r")
	c.await("tick2")
	c.Type("second\t/queue third\rfourth\t")
	c.await("then: second", "then: third", "then: fourth")
	c.write("go", "")
	c.await("second done", "0 tokens · writing a call")
	if early := string(c.server.Requests()[1].Body); strings.Contains(early, `"second`) {
		t.Error("a follow-up joined the running task")
	}

	c.Type(keyCtrlC)
	c.await("what you queued is back in the prompt", "❯ fourth")
	if count := len(c.server.Requests()); count != 4 {
		t.Errorf("%d requests", count)
	}
}

func TestEffortAndNameAreSetInTheTerminal(t *testing.T) {
	c := newConsole(t, say("thought hard")).open()
	c.enter("/effort most", "unknown effort")
	c.enter("/effort high", "the effort is now high")
	c.enter("/rename my work", "named my-work")
	c.enter("go", "thought hard")
	if body := string(c.sent().Body); !strings.Contains(body, `"thinking"`) && !strings.Contains(body, `"high"`) {
		t.Errorf("no effort was asked for: %.300s", body)
	}
	if entry, err := c.sessions().FindIn(c.project, "my-work"); err != nil || entry.Name != "my-work" {
		t.Errorf("got %+v, %v", entry, err)
	}
}

func TestARefusedLineIsOfferedToTheUsersShell(t *testing.T) {
	c := newConsole(t).window(100, 50)
	cmd := c.command()
	cmd.Env = append(cmd.Env, "SHELL=/bin/sh")
	c.start(cmd)
	c.await(idle, "grant")
	c.Type("!case 'a b' in a*) echo \"it's $((6 * 7))\" | tee made;; esac\r")
	c.await("Run it with sh?")
	c.hasFile("made", "")
	c.answer("Run it with sh?", "y")
	c.await("it's 42")
}

func TestAnEditorIsToldHowToSignIn(t *testing.T) {
	r := newRig(t, "anthropic", 200_000, scripted.Turns())
	r.must(os.Remove(filepath.Join(r.home, ".config", "exarch", "config.ral")))
	noOllama := httptest.NewServer(http.NotFoundHandler())
	defer noOllama.Close()
	r.env = append(r.env, "OLLAMA_HOST="+noOllama.URL)
	e := startEditor(r, "--trust")
	expect := func(want string) {
		t.Helper()
		if _, response := e.readUpdates(); !strings.Contains(response.line, want) {
			t.Fatalf("want %s in %s", want, response.line)
		}
	}
	abilities := object{"auth": object{"terminal": true}}
	e.request("initialize", object{"protocolVersion": 1, "clientCapabilities": abilities})
	expect(`"args":["--login"]`)
	e.prompt("hello")
	expect(`"code":-32000`)
	e.request("authenticate", object{"methodId": "stored-login"})
	expect(`"code":-32000`)

	login := r.command()
	login.Args = []string{"exarch", "acp", "--login"}
	login.Stdin = strings.NewReader("anthropic\nsk-ant-typed-by-the-user-0123456789\n")
	r.must(login.Run())
	e.request("authenticate", object{"methodId": "stored-login"})
	expect(`"result":{}`)
}

// askingServer serves a tool that asks the user for a name and a size, and gives their answers back.
// It also has a prompt.
func askingServer(r *rig) {
	const form = `{"type": "object", "required": ["size"], "properties": {
		"size": {"type": "string", "enum": ["small", "large"]},
		"name": {"type": "string"}, "note": {"type": "string"}}}`
	server := sdk.NewServer(&sdk.Implementation{Name: "shop"}, nil)
	order := func(ctx context.Context, request *sdk.CallToolRequest, _ struct{}) (*sdk.CallToolResult, any, error) {
		params := &sdk.ElicitParams{Message: "What will it be?", RequestedSchema: json.RawMessage(form)}
		result, err := request.Session.Elicit(ctx, params)
		text, _ := json.Marshal(result)
		return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: string(text)}}}, nil, err
	}
	sdk.AddTool(server, &sdk.Tool{Name: "order"}, order)
	menu := func(_ context.Context, request *sdk.GetPromptRequest) (*sdk.GetPromptResult, error) {
		text := &sdk.TextContent{Text: "Read out the menu for " + request.Params.Arguments["day"]}
		return &sdk.GetPromptResult{Messages: []*sdk.PromptMessage{{Role: "user", Content: text}}}, nil
	}
	server.AddPrompt(&sdk.Prompt{Name: "menu", Arguments: []*sdk.PromptArgument{{Name: "day"}}}, menu)
	site := httptest.NewServer(sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return server }, nil))
	r.Cleanup(func() {
		site.CloseClientConnections()
		site.Close()
	})
	r.configure(strings.NewReplacer("return [", "return [mcp: [shop: [url: '"+site.URL+"']], "))
}

func TestAServersFormIsFilledInAtTheTerminal(t *testing.T) {
	c := newConsole(t, call("echo !{mcp__shop__order [:]}"), say("ordered"))
	askingServer(c.rig)
	c.open("--yes").Type("go\r")
	c.await("The MCP server 'shop' asks", "What will it be?")
	c.answer("large", keyDown+"\r")
	c.answer("name", "Ada\r")
	c.answer("note", "\r")
	c.await("ordered")
	c.sent(`"content":{"name":"Ada","size":"large"}`)
}

func TestAServersFormIsFilledInInAnEditor(t *testing.T) {
	r := newRig(t, "anthropic", 200_000, scripted.Turns(call("echo !{mcp__shop__order [:]}"), say("ordered")))
	askingServer(r)
	e := startEditor(r, "--trust", "--yes")
	abilities := object{"elicitation": object{"form": object{}}}
	e.request("initialize", object{"protocolVersion": 1, "clientCapabilities": abilities})
	e.readUpdates()
	e.prompt("go")
	_, size := e.readUpdates()
	e.answer(size, "1")
	for _, text := range []string{"Ada", ""} {
		_, form := e.readUpdates()
		e.send(object{"id": form.ID, "result": object{"action": "accept", "content": object{"answer": text}}})
	}
	if updates, _ := e.readUpdates(); !strings.Contains(updates, `\"name\":\"Ada\",\"size\":\"large\"`) {
		t.Errorf("got %s", updates)
	}
}

func TestAServersPromptIsACommand(t *testing.T) {
	c := newConsole(t, say("soup"))
	askingServer(c.rig)
	denied, _ := c.rig.command("--base", "read-only", "--prompt", "/mcp__shop__menu").CombinedOutput()
	if !strings.Contains(string(denied), "denied") || len(c.server.Requests()) > 0 {
		t.Errorf("under a grant that denies the server: %s", denied)
	}
	c.open().enter("/mcp__shop__menu next Monday", "soup")
	c.sent("Read out the menu for next Monday")
}
