package provider_test

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"image"
	"image/png"
	"math"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/internal/budget"
	"github.com/exarch-go/exarch/internal/provider"
	"github.com/exarch-go/exarch/internal/provider/catalog"
	"github.com/exarch-go/exarch/internal/provider/route"
	"github.com/exarch-go/exarch/internal/provider/wire"
	"github.com/exarch-go/exarch/internal/secret"
	"github.com/exarch-go/exarch/scripted"
)

const testKey = "k3y-that-MUST-never-show-0001"

// adapters has a model for each protocol.
var adapters = []string{
	"anthropic/claude-opus-5-5",
	"openai/gpt-6.2-astra",
	"deepseek/deepseek-flash",
	"gemini/gemini-3.8-flash",
	"ollama/scripted",
}

// A chat is a conversation with a strict server, through the presets as users get them.
type chat struct {
	testing.TB
	server *scripted.Server
	router *route.Router
	client *wire.Client
	req    provider.Request
	events []provider.Event
}

func start(t testing.TB, model string, turns ...scripted.Turn) *chat {
	return startScript(t, model, scripted.Turns(turns...))
}

func startScript(t testing.TB, model string, script scripted.Script) *chat {
	c := &chat{TB: t, server: scripted.Start(script)}
	t.Cleanup(c.server.Close)
	if dir := os.Getenv("EXARCH_TEST_BODIES"); dir != "" { // for scripts/sdk-types.py
		t.Cleanup(func() {
			for _, r := range c.server.Requests() {
				name := fmt.Sprintf("%s-%.8x.json", r.Protocol, sha256.Sum256(r.Body))
				os.WriteFile(filepath.Join(dir, name), r.Body, 0o600)
			}
		})
	}
	endpoints := map[string]route.Endpoint{}
	var env []string
	for _, p := range catalog.Presets() {
		endpoints[p.Name] = route.Endpoint{URL: c.server.URL}
		if p.KeyVar != "" {
			env = append(env, p.KeyVar+"="+testKey)
		}
	}
	var err error
	c.router, err = route.New(route.Options{
		Env:      secret.NewEnv(env),
		StateDir: t.TempDir(),
		Config:   route.Config{Providers: endpoints},
	})
	if err != nil {
		t.Fatal(err)
	}
	c.use(model)
	c.req = provider.Request{
		System:   "You fix bugs.",
		CacheKey: "session",
		Messages: []*event.Message{event.UserText("Fix it.")},
		Tools: []event.Tool{{
			Name:        "ral",
			Description: "Run a program.",
			Schema:      json.RawMessage(`{"type":"object","properties":{"command":{"type":"string"}}}`),
		}},
	}
	return c
}

func (c *chat) use(model string) {
	client, err := c.router.Switch(c.Context(), model)
	if err != nil {
		c.Fatal(err)
	}
	c.client = client.(*wire.Client)
	c.client.Backoff = time.Microsecond
}

func (c *chat) try(ctx context.Context) (*provider.Reply, error) {
	c.events = nil
	reply, err := c.client.Stream(ctx, c.req, func(e provider.Event) { c.events = append(c.events, e) })
	if err == nil {
		c.add(reply.Message)
	}
	return reply, err
}

// step gets a reply, and answers each call in a message of its own.
func (c *chat) step() *provider.Reply {
	c.Helper()
	reply, err := c.try(c.Context())
	if err != nil {
		c.Fatalf("%v\nrejections: %q", err, c.server.Rejections())
	}
	for _, call := range reply.Message.Calls() {
		c.add(&event.Message{
			Role:  event.User,
			Parts: []event.Part{event.ResultOf(call, "ran "+call.Arguments, !call.Complete())},
		})
	}
	return reply
}

func (c *chat) add(m *event.Message) { c.req.Messages = append(c.req.Messages, m) }

func (c *chat) sent() scripted.Request {
	requests := c.server.Requests()
	return requests[len(requests)-1]
}

// parts lists the parts of one kind in the last request.
func (c *chat) parts(kind event.PartKind) (parts []event.Part) {
	for _, m := range c.sent().Messages {
		for _, p := range m.Parts {
			if p.Kind == kind {
				parts = append(parts, p)
			}
		}
	}
	return parts
}

func (c *chat) count(kind provider.EventKind) (n int) {
	for _, e := range c.events {
		if e.Kind == kind {
			n++
		}
	}
	return n
}

// reload passes the conversation through JSON, as a resumed session does.
func (c *chat) reload() {
	stored, _ := json.Marshal(c.req.Messages)
	c.req.Messages = nil
	if err := json.Unmarshal(stored, &c.req.Messages); err != nil {
		c.Fatal(err)
	}
}

func forEachAdapter(t *testing.T, test func(t *testing.T, model string)) {
	for _, model := range adapters {
		t.Run(model, func(t *testing.T) {
			t.Parallel()
			test(t, model)
		})
	}
}

var (
	twoCalls = scripted.Turn{
		Thinking: "Look <first> & “then” act.",
		Text:     "Looking.",
		Calls:    []scripted.Call{scripted.Ral("ls"), scripted.Ral("cat é.go")},
	}
	done = scripted.Turn{Thinking: "All good.", Text: "Done."}
)

func TestParallelCalls(t *testing.T) {
	forEachAdapter(t, func(t *testing.T, model string) {
		c := start(t, model, twoCalls, done)
		reply := c.step()
		calls := reply.Message.Calls()
		if reply.Stop != event.FinishCalls || len(calls) != 2 {
			t.Fatalf("%s with %+v", reply.Stop, calls)
		}
		if calls[1].Arguments != `{"command":"cat é.go"}` || calls[0].ID == calls[1].ID {
			t.Fatalf("calls: %+v", calls)
		}
		streamed := map[provider.EventKind]string{}
		for _, e := range c.events {
			streamed[e.Kind] += e.Text
		}
		if streamed[provider.Wrote] != twoCalls.Text || streamed[provider.Thought] != twoCalls.Thinking {
			t.Errorf("streamed %v", streamed)
		}
		reply = c.step()
		if reply.Stop != event.FinishEnd || reply.Message.Text() != "Done." {
			t.Errorf("%s with %q", reply.Stop, reply.Message.Text())
		}
		if results := c.parts(event.ResultPart); len(results) != 2 || results[1].Text != "ran "+calls[1].Arguments {
			t.Errorf("results: %+v", results)
		}
		if sent := c.sent(); sent.System != c.req.System || !slices.Equal(sent.Tools, []string{"ral"}) {
			t.Errorf("system %q, tools %q", sent.System, sent.Tools)
		}
	})
}

func TestReasoningGoesBackUnchanged(t *testing.T) {
	forEachAdapter(t, func(t *testing.T, model string) {
		c := start(t, model, twoCalls, done, done)
		c.step()
		c.step()
		c.add(event.UserText("More."))
		c.step()
		// The server has checked every signature; see that they were there to check.
		if c.sent().Protocol == "gemini" {
			texts := c.parts(event.TextPart)
			calls := c.parts(event.CallPart)
			if calls[0].Signature == "" || calls[1].Signature != "" || texts[len(texts)-2].Signature == "" {
				t.Errorf("calls %+v, texts %+v", calls, texts)
			}
		} else if got := c.parts(event.ReasoningPart); len(got) != 2 || got[0].Text != twoCalls.Thinking {
			t.Errorf("reasoning: %+v", got)
		}
	})
}

func TestInvalidUTF8AndReplayFromJSON(t *testing.T) {
	forEachAdapter(t, func(t *testing.T, model string) {
		c := start(t, model, twoCalls, done, done)
		c.req.System += "\xfe"
		c.step()
		c.req.Messages[2].Parts[0].Text = "caf\xe9 \xff\xff \xed\xa0\x80 \x00 \u2028"
		before := len(c.req.Messages)
		c.step()
		first := c.sent().Body
		if got := c.parts(event.ResultPart)[0].Text; got != "caf� �� ��� \x00 \u2028" {
			t.Errorf("result: %q", got)
		}
		c.req.Messages = c.req.Messages[:before]
		c.reload()
		c.step()
		if again := c.sent().Body; !bytes.Equal(first, again) {
			t.Errorf("sent\n%s\nand after a reload\n%s", first, again)
		}
	})
}

func TestRequestsOnlyGrow(t *testing.T) {
	forEachAdapter(t, func(t *testing.T, model string) {
		c := start(t, model, twoCalls, twoCalls, twoCalls, done)
		previous := ""
		for range 4 {
			c.step()
			body := strings.ReplaceAll(string(c.sent().Body), `,"cache_control":{"type":"ephemeral"}`, "")
			if !strings.HasPrefix(body, previous) {
				t.Fatalf("%s\ndoes not extend\n%s", body, previous)
			}
			previous = strings.TrimSuffix(body, "]}")
			c.add(event.UserText("News."))
		}
		marks := bytes.Count(c.sent().Body, []byte("cache_control"))
		if c.sent().Protocol == "anthropic" && marks != 3 {
			t.Errorf("%d cache marks", marks)
		}
	})
}

func TestHandOver(t *testing.T) {
	models := append(slices.Clone(adapters), "mistral/mistral-large-latest", "anthropic/claude-haiku-4-5")
	// Ids that one server gives and another refuses: punctuated, long, and the same in each turn.
	odd := twoCalls
	odd.Calls = []scripted.Call{
		{ID: "functions.ral:0", Name: "ral", Arguments: "{}"},
		{ID: "call_0", Name: "ral", Arguments: "{}"},
	}
	for _, to := range models {
		for _, from := range adapters {
			if from == to {
				continue
			}
			t.Run(from+" to "+to, func(t *testing.T) {
				first := odd
				if strings.HasPrefix(from, "anthropic") {
					first = twoCalls
				}
				next := scripted.Turn{Thinking: "Mine.", Calls: []scripted.Call{scripted.Ral("pwd")}}
				if strings.HasPrefix(to, "mistral") {
					next.Calls[0].ID = "abcDEF123"
				}
				c := start(t, from, first, first, next, done, done)
				c.step()
				c.step()
				c.use(to)
				c.step()
				body := c.sent().Body
				if bytes.Contains(body, []byte("<first>")) || len(c.parts(event.ResultPart)) != 4 {
					t.Errorf("foreign reasoning, or lost results: %s", body)
				}
				c.add(event.UserText("And then stop."))
				c.step()
				c.add(event.UserText("Back again."))
				c.use(from)
				c.step()
			})
		}
	}
}

// DeepSeek refuses a turn with no reasoning_content, whether or not it made calls.
func TestTurnsWithoutReasoning(t *testing.T) {
	forEachAdapter(t, func(t *testing.T, model string) {
		c := start(t, model, twoCalls, done, done)
		c.step()
		c.step()
		for i, m := range c.req.Messages {
			c.req.Messages[i] = m.Unbound()
		}
		c.add(event.UserText("Go on."))
		c.step()
		if len(c.parts(event.ReasoningPart)) > 0 {
			t.Errorf("reasoning came back: %s", c.sent().Body)
		}
	})
}

// opencode refuses a request with no session, and a summary's belongs to none.
func TestSessionHeaderIsAlwaysSent(t *testing.T) {
	c := start(t, "opencode-go/kimi-k3", done, done)
	c.step()
	if c.sent().Header.Get("X-Opencode-Session") != c.req.CacheKey {
		t.Errorf("not the conversation's key: %v", c.sent().Header)
	}
	c.req.CacheKey = ""
	c.req.Messages = c.req.Messages[:1]
	c.step()
	if c.sent().Header.Get("X-Opencode-Session") == "" {
		t.Errorf("no session: %v", c.sent().Header)
	}
}

func TestEditedHistoryNeedsUnbound(t *testing.T) {
	c := start(t, adapters[0], twoCalls, done)
	c.step()
	c.req.Messages[0] = event.UserText("A summary.")
	if _, err := c.try(t.Context()); !errors.Is(err, provider.ErrBoundReasoning) {
		t.Fatal(err)
	}
	for i, m := range c.req.Messages {
		c.req.Messages[i] = m.Unbound()
	}
	c.step()
}

func TestCancelInMidStream(t *testing.T) {
	forEachAdapter(t, func(t *testing.T, model string) {
		hanging := twoCalls
		hanging.Hang = true
		c := start(t, model, hanging, done)
		ctx, cancel := context.WithCancel(t.Context())
		var charged event.Usage
		reply, err := c.client.Stream(ctx, c.req, func(e provider.Event) {
			charged = charged.Plus(e.Usage)
			if e.Kind == provider.Wrote {
				cancel()
			}
		})
		cancel()
		if reply != nil || !errors.Is(err, context.Canceled) || charged.Prompt() == 0 || charged.Output == 0 {
			t.Fatalf("%v, %v, charged %+v", reply, err, charged)
		}
		c.add(event.UserText("Never mind."))
		c.step()
	})
}

func TestPassingFaultsAreRetried(t *testing.T) {
	cut := twoCalls
	silent := twoCalls
	broken := twoCalls
	cut.Cut = true
	silent.Hang = true
	broken.Error = "Overloaded"
	for name, fault := range map[string]scripted.Turn{
		"cut":                 cut,
		"silent":              silent,
		"error in the stream": broken,
		"empty body":          {Status: 200},
		"error as body":       {Body: `{"error":{"message":"upstream failed","code":502}}`},
		"half an event":       {Body: "data: {\"type\":\"cont"},
		"529":                 {Status: 529, Body: "<html>busy</html>"},
		"429": {
			Status: 429,
			Body:   `{"error":{"message":"Too many tokens: your request exceeds the context window of this minute"}}`,
			Header: http.Header{"Retry-After-Ms": {"1"}, "Retry-After": {"9999"}},
		},
		"408":              {Status: 408},
		"told to retry":    {Status: 400, Header: http.Header{"X-Should-Retry": {"true"}}},
		"date in the past": {Status: 503, Header: http.Header{"Retry-After": {"Wed, 21 Oct 2015 07:28:00 GMT"}}},
	} {
		t.Run(name, func(t *testing.T) {
			forEachAdapter(t, func(t *testing.T, model string) {
				if name == "half an event" && strings.HasPrefix(model, "ollama") {
					fault := scripted.Turn{Body: `{"message":{"cont`}
					start(t, model, fault, done).step()
					return
				}
				c := start(t, model, fault, done)
				if fault.Hang {
					c.client.Idle = 500 * time.Millisecond
				}
				reply := c.step()
				requests := c.server.Requests()
				if c.count(provider.Retrying) != 1 || !bytes.Equal(requests[0].Body, requests[1].Body) {
					t.Errorf("%d retries", c.count(provider.Retrying))
				}
				if reply.Message.Text() != "Done." || len(reply.Message.Calls()) > 0 {
					t.Errorf("the failed attempt shows: %+v", reply.Message.Parts)
				}
			})
		})
	}
}

func TestLastingFaultsEndInOneMessage(t *testing.T) {
	const noCredit = `{"error":{"code":"insufficient_quota","message":"No credit."}}`
	echo := fmt.Sprintf(`{"error":{"message":"bad key %s \u001b[2J"}}`, testKey)
	for name, test := range map[string]struct {
		turn     scripted.Turn
		kind     error
		says     string
		requests int
	}{
		"overflow": {
			turn:     scripted.Turn{Overflow: true},
			kind:     provider.ErrOverflow,
			requests: 1,
		},
		"too large": {
			turn:     scripted.Turn{Status: 413},
			kind:     provider.ErrOverflow,
			requests: 1,
		},
		"quota": {
			turn:     scripted.Turn{Status: 429, Body: noCredit},
			kind:     provider.ErrQuota,
			says:     "Add credit",
			requests: 1,
		},
		"quota in stream": {
			turn:     scripted.Turn{Error: "No credit.", Code: "insufficient_quota"},
			kind:     provider.ErrQuota,
			says:     "No credit.",
			requests: 1,
		},
		"wrong key": {
			turn:     scripted.Turn{Status: 401, Body: echo},
			kind:     provider.ErrAuth,
			says:     "key",
			requests: 1,
		},
		"always down": {
			turn:     scripted.Turn{Status: 500, Body: echo},
			kind:     provider.ErrUnavailable,
			says:     "HTTP 500",
			requests: 6,
		},
		"told not to": {
			turn:     scripted.Turn{Status: 500, Header: http.Header{"X-Should-Retry": {"false"}}},
			kind:     provider.ErrUnavailable,
			requests: 1,
		},
		"long wait": {
			turn:     scripted.Turn{Status: 429, Header: http.Header{"Retry-After": {"7200"}}},
			kind:     provider.ErrUnavailable,
			says:     "2h",
			requests: 1,
		},
		"bad image": {
			turn:     scripted.Turn{Status: 400, Body: `{"error":{"message":"image dimensions exceed 8000 pixels"}}`},
			kind:     provider.ErrImage,
			requests: 1,
		},
		"no such model": {
			turn:     scripted.Turn{Status: 404, Body: `{"error":"model not found"}`},
			says:     "exarch models",
			requests: 1,
		},
		"a web page": {
			turn:     scripted.Turn{Body: "<html><body>Log in to the hotel's network</body></html>"},
			says:     "right address",
			requests: 1,
		},
		"redirect": {
			turn:     scripted.Turn{Status: 307, Header: http.Header{"Location": {"/elsewhere/messages"}}},
			says:     "right address",
			requests: 1,
		},
	} {
		t.Run(name, func(t *testing.T) {
			forEachAdapter(t, func(t *testing.T, model string) {
				c := startScript(t, model, func(scripted.Request) scripted.Turn { return test.turn })
				_, err := c.try(t.Context())
				failure, ok := errors.AsType[*provider.Error](err)
				if !ok || failure.Kind != test.kind || !strings.Contains(err.Error(), test.says) {
					t.Fatalf("%#v", err)
				}
				if requests := len(c.server.Requests()); requests != test.requests {
					t.Fatalf("%d requests, want %d", requests, test.requests)
				}
				shown := fmt.Sprintf("%v %#v %+v %+v", err, err, c.events, c.client)
				showsKey := c.client.Key != nil && strings.Contains(shown, testKey)
				if strings.Contains(err.Error(), "\x1b") || showsKey {
					t.Errorf("unfit to show: %q", shown)
				}
			})
		})
	}
}

func TestUnreachableServer(t *testing.T) {
	c := start(t, adapters[0])
	c.server.Close()
	_, err := c.try(t.Context())
	if !errors.Is(err, provider.ErrUnavailable) || !strings.Contains(err.Error(), "cannot reach "+c.server.URL) {
		t.Errorf("the error is %v", err)
	}
	if c.count(provider.Retrying) != 2 || c.count(provider.Charged) != 0 {
		t.Errorf("%v after %+v", err, c.events)
	}
}

func TestCutOffArgumentsNeverRun(t *testing.T) {
	forEachAdapter(t, func(t *testing.T, model string) {
		for _, arguments := range []string{`{"command":"rm -rf bu`, ""} {
			c := start(t, model, scripted.Turn{
				Thinking: "Hm.",
				Length:   true,
				Calls:    []scripted.Call{scripted.Ral("ls"), {Name: "ral", Arguments: arguments}},
			}, done)
			reply := c.step()
			calls := reply.Message.Calls()
			if reply.Stop != event.FinishLength || !calls[0].Complete() {
				t.Fatalf("%s with %+v", reply.Stop, calls)
			}
			// Some protocols never send a call that was cut off.
			if len(calls) > 1 && (calls[1].Complete() || calls[1].Arguments != arguments) {
				t.Fatalf("%s with %+v", reply.Stop, calls)
			}
			c.step()
		}
	})
}

func TestRepliesWithNothingToReplay(t *testing.T) {
	forEachAdapter(t, func(t *testing.T, model string) {
		onlyThinking := scripted.Turn{Thinking: "Only this.", Length: true}
		c := start(t, model, scripted.Turn{}, onlyThinking, scripted.Turn{Text: " \n"}, done)
		for range 4 {
			c.step()
			c.add(event.UserText("Go on."))
		}
	})
}

func TestImagesComeAfterAllResults(t *testing.T) {
	var picture bytes.Buffer
	png.Encode(&picture, image.NewGray(image.Rect(0, 0, 2, 2)))
	forEachAdapter(t, func(t *testing.T, model string) {
		c := start(t, model, twoCalls, done, done)
		c.step()
		first := c.req.Messages[2]
		first.Parts = append(first.Parts, event.Part{
			Kind:      event.ImagePart,
			MediaType: "image/png",
			Data:      picture.Bytes(),
		})
		c.step()
		if images := c.parts(event.ImagePart); len(images) != 1 || !bytes.Equal(images[0].Data, picture.Bytes()) {
			t.Errorf("images: %+v", images)
		}
		c.use("groq/openai/gpt-oss-20b")
		c.add(event.UserText("And you?"))
		c.step()
		if len(c.parts(event.ImagePart)) > 0 {
			t.Error("an image went to a model that reads none")
		}
	})
}

func TestEveryPresetAtEveryEffort(t *testing.T) {
	models := []string{
		"anthropic/claude-haiku-4-5", "anthropic/claude-new", "gemini/gemini-2.5-pro", "openai/gpt-4.1",
		"ollama/scripted", "opencode-zen/gpt-6-luna", "opencode-zen/gemini-3.8-flash", "opencode-go/qwen3.8-max",
	}
	for _, p := range catalog.Presets() {
		if p.Main != "" {
			models = append(models, p.Name+"/"+p.Main, p.Name+"/"+p.Cheap)
		}
	}
	for _, model := range models {
		c := startScript(t, model, func(scripted.Request) scripted.Turn { return done })
		for effort := range provider.EffortMax + 1 {
			c.req.Effort = effort
			c.req.Search = effort%2 == 0
			c.req.Messages = c.req.Messages[:1]
			c.step()
		}
		header := fmt.Sprint(c.sent().Header)
		lacksKey := model != "ollama/scripted" && !strings.Contains(header, testKey)
		if lacksKey || !strings.Contains(header, "exarch/") {
			t.Errorf("%s: %s", model, header)
		}
	}
}

func TestEffortOnTheWire(t *testing.T) {
	for _, test := range []struct {
		model  string
		effort provider.Effort
		want   string
	}{
		{"anthropic/claude-opus-5-5", provider.EffortAuto, `"thinking":{"display":"summarized","type":"adaptive"}`},
		{"anthropic/claude-opus-5-5", provider.EffortZero, `"output_config":{"effort":"low"}`},
		{"anthropic/claude-opus-4-6", provider.EffortXHigh, `"output_config":{"effort":"max"}`},
		{"anthropic/claude-haiku-4-5", provider.EffortMedium, `"thinking":{"budget_tokens":8192,"type":"enabled"}`},
		{"openai/gpt-6.2-astra", provider.EffortZero, `"effort":"low"`},
		{"openai/gpt-6-luna", provider.EffortZero, `"effort":"none"`},
		{"gemini/gemini-3.8-flash", provider.EffortMax, `"thinkingLevel":"HIGH"`},
		{"deepseek/deepseek-v4-pro", provider.EffortZero, `"thinking":{"type":"disabled"}`},
		{"deepseek/deepseek-flash", provider.EffortLow, `"reasoning_effort":"low"`},
		{"xai/grok-4.7", provider.EffortMax, `"effort":"xhigh"`},
		{"qwen/qwen3.8-max", provider.EffortLow, `"thinking_budget":2048`},
		{"openrouter/anthropic/claude-opus-5.5", provider.EffortHigh, `"reasoning":{"effort":"high"}`},
		{"ollama/scripted", provider.EffortZero, `"think":false`},
	} {
		c := start(t, test.model, done)
		c.req.Effort = test.effort
		c.step()
		if !bytes.Contains(c.sent().Body, []byte(test.want)) {
			t.Errorf("%s at %s: no %s in %s", test.model, test.effort, test.want, c.sent().Body)
		}
	}
}

func TestCacheIsPriced(t *testing.T) {
	for model, want := range map[string]float64{
		"anthropic/claude-sonnet-4-5": (1000*3 + 500*15 + 150_000*0.3 + 2000*3.75) / 1e6,
		"anthropic/claude-haiku-5-5":  (1000*0.5 + 500*2.5 + 150_000*0.05 + 2000*0.625) / 1e6, // second tier
		"openai/gpt-6.2-astra":        (1000*8 + 500*40 + 150_000*0.4 + 2000*10) / 1e6,
	} {
		usage := event.Usage{Input: 1000, Output: 500, CacheRead: 150_000, CacheWrite: 2000}
		c := start(t, model, scripted.Turn{Text: "Done.", Usage: usage})
		reply := c.step()
		if reply.Usage != usage || reply.Message.Tokens != 153_500 {
			t.Errorf("%s: %+v, and %d tokens in all", model, reply.Usage, reply.Message.Tokens)
		}
		if charge := c.events[len(c.events)-1]; !charge.Priced || math.Abs(charge.Cost-want) > 1e-9 {
			t.Errorf("%s: %+v, want $%v", model, charge, want)
		}
	}
}

// A model that always writes up to its cap, and whose every byte of prompt is a
// token, is the worst that a provider can do.
func TestSpendStopsAtTheLimit(t *testing.T) {
	for _, model := range adapters[:4] {
		c := startScript(t, model, func(r scripted.Request) scripted.Turn {
			return scripted.Turn{
				Calls: []scripted.Call{scripted.Ral("ls")},
				Usage: event.Usage{Input: len(r.Body), Output: r.MaxTokens},
			}
		})
		limit := c.client.Info.Price.Output * 0.15 // two whole replies and part of a third
		governor := budget.New(budget.Options{
			Dir:    t.TempDir(),
			Limits: budget.Limits{Task: limit, Session: 100, Day: 100},
		})
		defer governor.Close()
		c.req.Budget = governor.StartTask()
		for range 3 {
			c.step()
			c.req.Messages = c.req.Messages[:1]
		}
		_, err := c.try(t.Context())
		refusal, _ := errors.AsType[*budget.LimitError](err)
		spent, _ := c.req.Budget.Spent()
		if refusal == nil || spent > limit || spent < 0.98*limit || len(c.server.Requests()) != 3 {
			t.Errorf("%s: spent %v of %v: %v", model, spent, limit, err)
		}
	}
}
