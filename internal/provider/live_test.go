package provider_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/internal/provider"
	"github.com/exarch-go/exarch/internal/provider/route"
	"github.com/exarch-go/exarch/internal/secret"
)

// TestLive talks to a real server with a window of at most 8,192 tokens. See scripts/live.sh.
func TestLive(t *testing.T) {
	target := strings.Fields(os.Getenv("EXARCH_TEST_LIVE"))
	if len(target) != 3 {
		t.Skip(`EXARCH_TEST_LIVE is not "PROTOCOL URL MODEL"`)
	}
	endpoint := route.Endpoint{Protocol: target[0], URL: target[1], NoKey: true}
	const schema = `{"type":"object","properties":{"command":{"type":"string"}},"required":["command"]}`
	router, _ := route.New(route.Options{
		Env:      secret.NewEnv(nil),
		StateDir: t.TempDir(),
		Flags:    route.Flags{Model: "live/" + target[2], MaxTokens: 60},
		Config:   route.Config{Providers: map[string]route.Endpoint{"live": endpoint}},
	})
	client, err := router.Main(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	req := provider.Request{
		System: "Answer each request with a tool call.",
		Tools: []event.Tool{{
			Name:        "ral",
			Description: "Run a command.",
			Schema:      json.RawMessage(schema),
		}},
	}
	add := func(role event.Role, parts ...event.Part) {
		req.Messages = append(req.Messages, &event.Message{Role: role, Parts: parts})
	}
	// The smallest models make a call only by example.
	for i, word := range []string{"ls", "pwd", "date", "whoami"} {
		call := event.Part{
			Kind:      event.CallPart,
			ID:        fmt.Sprint("call_", i),
			Name:      "ral",
			Arguments: fmt.Sprintf(`{"command":%q}`, word),
		}
		add(event.User, event.Part{Kind: event.TextPart, Text: "Run " + word})
		add(event.Assistant, call)
		add(event.User, event.ResultOf(call, "ok \xff", false))
		add(event.Assistant, event.Part{Kind: event.TextPart, Text: "Done."})
	}
	add(event.User, event.Part{Kind: event.TextPart, Text: "Run uname"})
	reply, err := client.Stream(t.Context(), req, nil)
	if err != nil {
		t.Fatal(err)
	}
	calls := reply.Message.Calls()
	t.Logf("%s %+v %+v", reply.Stop, reply.Message.Parts, reply.Usage)
	if len(calls) == 0 || !calls[0].Complete() || reply.Stop != event.FinishCalls {
		t.Fatal("no call")
	}
	req.Messages = append(req.Messages, reply.Message)
	for _, call := range calls {
		add(event.User, event.ResultOf(call, "ok", false))
	}
	reply, err = client.Stream(t.Context(), req, nil)
	if err != nil {
		t.Fatal(err)
	}
	t.Logf("%s %q %+v", reply.Stop, reply.Message.Text(), reply.Usage)

	add(event.User, event.Part{Kind: event.TextPart, Text: strings.Repeat("far too long ", 4000)})
	_, err = client.Stream(t.Context(), req, nil)
	if !errors.Is(err, provider.ErrOverflow) {
		t.Errorf("no overflow: %v", err)
	}
}
