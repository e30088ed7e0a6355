package agent

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"image"
	"image/png"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/internal/provider"
	"github.com/exarch-go/exarch/internal/provider/route"
	"github.com/exarch-go/exarch/internal/record"
	"github.com/exarch-go/exarch/internal/runner"
	"github.com/exarch-go/exarch/internal/secret"
	"github.com/exarch-go/exarch/internal/workspace"
	"github.com/exarch-go/exarch/sandbox/guard"
	"github.com/exarch-go/exarch/scripted"
)

// A rig is an agent with a real shell and record, and a scripted model.
type rig struct {
	*testing.T
	*Agent
	dir, recordDir string
	server         *scripted.Server
}

func newRig(t *testing.T, window int, script scripted.Script, adjust ...func(*Options)) *rig {
	r := &rig{T: t, dir: t.TempDir(), recordDir: filepath.Join(t.TempDir(), "s"), server: scripted.Start(script)}
	router, err := route.New(route.Options{Env: secret.NewEnv(nil), StateDir: t.TempDir(), Config: route.Config{
		Model:     "test/m",
		Providers: map[string]route.Endpoint{"test": {URL: r.server.URL + "/v1", Protocol: "anthropic", NoKey: true}},
		Models: map[string]route.Override{
			"test/m": {Window: window, MaxOutput: 2000, Reasons: new(true), Images: new(true)},
		},
	}})
	r.must(err)
	model, err := router.Main(t.Context())
	r.must(err)
	log, err := record.Create(r.recordDir, event.Session{}, record.NewGate(new(secret.Redactor), func() {}))
	r.must(err)
	w := guard.Own(os.Environ())
	ws := workspace.New(workspace.Options{World: w, Project: r.dir, NoCheckpoints: true})
	opts := Options{
		Runner: runner.Options{
			Log:       log,
			Workspace: ws,
			Library:   ws.Define,
			Env:       os.Environ(),
			Dir:       r.dir,
			Project:   r.dir,
			Prepare:   func(context.Context) error { return nil },
		},
		System:       "Work.",
		Opening:      func() string { return "" },
		Model:        func() provider.Client { return model },
		Models:       router,
		AfterRequest: func() {},
		BeforeReply:  func() {},
		World:        w,
		Parallel:     16,
		Agents:       256,
	}
	for _, f := range adjust {
		f(&opts)
	}
	r.Agent = New(opts)
	t.Cleanup(func() {
		r.Close()
		ws.Close()
		w.Close()
		log.Close()
		r.server.Close()
		if rejections := r.server.Rejections(); len(rejections) > 0 {
			t.Errorf("the real API would have rejected: %q", rejections)
		}
	})
	return r
}

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

// ends runs a task, and fails the test unless it stops for the wanted reason.
func (r *rig) ends(prompt string, want event.Stop) *event.End {
	r.Helper()
	end, err := r.Agent.Run(context.Background(), Request{Prompt: fromUser(prompt)})
	r.must(err)
	if end.Stop != want {
		r.Fatalf("the task ended with %+v", end)
	}
	return end
}

// told checks that what was new to the model in a request holds each wanted text.
func (r *rig) told(request int, wants ...string) {
	r.Helper()
	got := r.server.Requests()[request].Last()
	for _, want := range wants {
		if !strings.Contains(got, want) {
			r.Errorf("request %d lacks %q:\n%s", request, want, got)
		}
	}
}

func calls(programs ...string) (turn scripted.Turn) {
	for _, p := range programs {
		turn.Calls = append(turn.Calls, scripted.Ral(p))
	}
	turn.Thinking = "Hm."
	return turn
}

// fromUser returns nil for no words, with which a task goes on.
func fromUser(words string) *event.Prompt {
	if words == "" {
		return nil
	}
	return &event.Prompt{From: event.FromUser, Text: words}
}

func say(text string) scripted.Turn { return scripted.Turn{Text: text} }

func invalidRequest(message string) scripted.Turn {
	body := fmt.Sprintf(`{"type":"error","error":{"type":"invalid_request_error","message":%q}}`, message)
	return scripted.Turn{Status: 400, Body: body}
}

func TestFixedPromptFits(t *testing.T) {
	path := "/home/someone/src/github.com/an-organisation/a-project"
	system := SystemPrompt(Setting{
		Project:   path,
		Dir:       path + "/sub",
		Authority: strings.Repeat("x", 600),
		Verify:    []string{"go test ./..."},
	})
	schema, _ := json.Marshal([]event.Tool{runner.Tool()})
	if size := len(system) + len(schema); size > 14_000 || size-len(promptFile) > 1500 {
		t.Errorf("the fixed prompt is %d bytes, of which prompt.md is %d", size, len(promptFile))
	}
}

func TestMalformedCallsRunNothing(t *testing.T) {
	r := newRig(t, 100_000, scripted.Turns(
		scripted.Turn{Calls: []scripted.Call{
			{Name: "bash", Arguments: `{"command":"touch x"}`},
			{Name: "ral", Arguments: `{"cmd":"touch x"}`},
			{Name: "ral", Arguments: `{"command":"echo ran","timeout_secs":"5"}`},
			{Name: "ral", Arguments: `{"command":"touch x`},
		}, Length: true},
		say("Done.")))
	r.ends("Go.", event.StopDone)
	r.told(1, `no tool "bash"`, `must be {"command"`, "STDOUT:\nran", "cut off")
	if _, err := os.Stat(filepath.Join(r.dir, "x")); err == nil {
		t.Error("a malformed call ran")
	}
}

func TestCutOffProseIsJoined(t *testing.T) {
	r := newRig(t, 100_000, scripted.Turns(scripted.Turn{Text: "One, t", Length: true}, say("wo.")))
	if end := r.ends("Count.", event.StopDone); end.Result != "One, two." {
		t.Errorf("the result is %q", end.Result)
	}
}

func TestSteeringJoinsAtTheNextStep(t *testing.T) {
	var r *rig
	turns := scripted.Turns(calls("echo a"), say("Done."), say("Done again."))
	r = newRig(t, 100_000, func(req scripted.Request) scripted.Turn {
		if !strings.Contains(req.Last(), "Second") {
			words := "Second."
			if len(req.Messages) == 1 {
				words = "First."
			}
			r.Steer(fromUser(words))
		}
		return turns(req)
	})
	end := r.ends("Go.", event.StopDone)
	r.told(1, "EXIT: 0", "First.")
	r.told(2, "Second.")
	if end.Result != "Done again." {
		t.Errorf("the result is %q", end.Result)
	}
}

func TestAWorkerThatNeverEndsDoesNotHangTheTask(t *testing.T) {
	r := newRig(t, 100_000, scripted.Turns(calls(`let h = spawn "server" { sleep 600 }`), say("Done."), say("Done.")),
		func(o *Options) { o.Patience = 10 * time.Millisecond })
	r.ends("Go.", event.StopDone)
	r.told(2, "server", "cancel")
}

func TestNoEffectWithoutARecord(t *testing.T) {
	var r *rig
	r = newRig(t, 100_000, scripted.Turns(calls("touch x")), func(o *Options) {
		o.Runner.Prepare = func(context.Context) error { return r.team.log.Close() }
	})
	_, err := r.Agent.Run(t.Context(), Request{Prompt: fromUser("Go.")})
	if _, statErr := os.Stat(filepath.Join(r.dir, "x")); err == nil || statErr == nil {
		t.Errorf("the call ran; the error is %v", err)
	}
}

// Whatever event a crash leaves last, the conversation goes on from the same bytes, and nothing is run again.
func TestGoesOnFromEveryPrefixOfTheRecord(t *testing.T) {
	first := newRig(t, 100_000, scripted.Turns(calls("touch a", "touch b"), calls("echo '<é>'"),
		scripted.Turn{Overflow: true}, say("A summary."), calls("echo more"), say("Done.")))
	first.ends("Go.", event.StopDone)
	stored, err := record.Read(first.recordDir)
	first.must(err)
	requests := 0
	for n, e := range stored.Events {
		request, asked := e.Data.(*event.Request)
		if asked {
			requests++
		}
		r := newRig(t, 100_000, scripted.Turns(say("Done.")), func(o *Options) { o.History = stored.Events[:n+1] })
		if asked && request.Purpose == "" {
			r.ends("", event.StopDone)
			got := r.server.Requests()[0].Body
			want := first.server.Requests()[requests-1].Body
			if !bytes.Equal(got, want) {
				t.Errorf("rebuilt:\n%s\nlive:\n%s", got, want)
			}
			continue
		}
		r.ends("Go on.", event.StopDone)
		if _, ok := e.Data.(*event.Call); ok {
			r.told(0, "was interrupted, and its output is lost")
		}
		if files, _ := os.ReadDir(r.dir); len(files) > 0 {
			t.Errorf("after event %d, a call ran again", e.Seq)
		}
	}
}

func TestChildrenAreRebuiltFromTheRecord(t *testing.T) {
	root := scripted.Turns(
		calls("let n = 1"),
		calls("exarch-agents `start [name: a, prompt: 'Go.', type: `mnemon]\n"+
			"exarch-agents `start [name: b, prompt: 'Go.']\n"+
			"exarch-agents `wait []"),
		say("Done."),
	)
	live := newRig(t, 100_000, func(req scripted.Request) scripted.Turn {
		if strings.Contains(req.Last(), "now the sub-agent") {
			return calls("exarch-agents `message [to: parent, text: 'Nearly there.']\nexarch-agents `reply $n")
		}
		return root(req)
	})
	live.ends("Go.", event.StopDone)
	live.told(4, `from your agent "a"`, "Nearly there.")
	events := live.team.log.Events()
	rebuilt := newRig(t, 100_000, scripted.Turns(), func(o *Options) { o.History = events })
	for _, name := range []string{event.Root, "a", "b"} {
		got, _ := json.Marshal(rebuilt.team.family.find(name).journal.now().talk)
		if want, _ := json.Marshal(live.team.family.find(name).journal.now().talk); string(got) != string(want) {
			t.Errorf("%q is rebuilt as\n%s\nand was\n%s", name, got, want)
		}
	}
}

func TestChildrenKeepToTheirLimits(t *testing.T) {
	var inFlight, most atomic.Int32
	const startSix = "for [a, b, c, d, e, f] { |name| " +
		"exarch-agents `start [name: $name, prompt: 'Go.', model: `role worker] }"
	const tryToStartOne = "exarch-agents `reply !{try { " +
		"exarch-agents `start [name: x, prompt: 'Go.']; return started } { |e| $e[message] }}"
	root := scripted.Turns(calls(startSix, "exarch-agents `wait []"), calls("exarch-agents `read a"), say("Done."))
	r := newRig(t, 100_000, func(req scripted.Request) scripted.Turn {
		if !strings.Contains(req.Last(), "now the sub-agent") {
			return root(req)
		}
		if n := inFlight.Add(1); n > 2 {
			most.Store(n)
		}
		defer inFlight.Add(-1)
		time.Sleep(200 * time.Millisecond)
		return calls(tryToStartOne)
	}, func(o *Options) {
		o.Parallel = 2
		o.Agents = 5
	})
	r.ends("Go.", event.StopDone)
	r.told(6, "5 agents are running, which is the limit")
	r.told(7, "the worker model, which starts no agents")
	if most.Load() > 0 {
		t.Errorf("%d requests were in flight", most.Load())
	}
}

func TestSummarisedTurnsStayInReach(t *testing.T) {
	r := newRig(t, 100_000, scripted.Turns(
		calls("echo needle-$[6 * 7]"),
		calls("seq 900"),
		scripted.Turn{Overflow: true},
		say("A summary."),
		calls(
			"exarch-transcript `index",
			"exarch-transcript `grep [pattern: 'needle-4']",
			"exarch-transcript `read [turns: [1]]",
		),
		say("Done."),
	))
	r.ends("Go.", event.StopDone)
	if strings.Contains(string(r.server.Requests()[4].Body), "needle") {
		t.Error("nothing was summarised")
	}
	r.told(5, "'call: seq 900', turn: 2", "[text: 'needle-42', turn: 1]", "[user]\nGo.\n[call]\necho needle")
}

func TestASpentQuotaFailsAtOnce(t *testing.T) {
	r := newRig(t, 100_000, scripted.Turns(scripted.Turn{
		Status: 429,
		Body:   `{"error":{"code":"insufficient_quota","message":"You exceeded your current quota"}}`,
	}))
	if end := r.ends("Go.", event.StopError); !strings.Contains(end.Error, "quota") || len(r.server.Requests()) != 1 {
		t.Errorf("after %d requests: %s", len(r.server.Requests()), end.Error)
	}
}

func TestARefusedImageIsDropped(t *testing.T) {
	refusal := invalidRequest("messages.2.content.0.image.source.base64: Could not process image")
	r := newRig(t, 100_000, scripted.Turns(calls("view-image a.png"), refusal, say("Done.")))
	var picture bytes.Buffer
	r.must(png.Encode(&picture, image.NewGray(image.Rect(0, 0, 4, 4))))
	r.must(os.WriteFile(filepath.Join(r.dir, "a.png"), picture.Bytes(), 0o644))
	r.ends("Go.", event.StopDone)
	hasImage := func(request int) bool {
		return bytes.Contains(r.server.Requests()[request].Body, []byte("image/png"))
	}
	if !hasImage(1) || hasImage(2) {
		t.Error("the image was not sent first, and dropped after")
	}
}

// windowed refuses what does not fit, as a real model does, and summarises when asked.
func windowed(window int, overflows *int, turn func(scripted.Request) scripted.Turn) scripted.Script {
	return func(req scripted.Request) scripted.Turn {
		switch {
		case len(req.Body)/4 > window:
			*overflows++
			return scripted.Turn{Overflow: true}
		case req.System == summarizePrompt:
			return say("So far, so good.")
		}
		return turn(req)
	}
}

func longTask(steps int) func(scripted.Request) scripted.Turn {
	step := 0
	return func(scripted.Request) scripted.Turn {
		step++
		switch step {
		case 1:
			return calls("let kept = [1, 2]\necho x > made.txt")
		case steps:
			return say("Done.")
		}
		return calls(fmt.Sprintf("echo %d\nrange 0 600", step))
	}
}

func TestCompactionKeepsTheUsersWords(t *testing.T) {
	overflows := 0
	r := newRig(t, 32_000, windowed(32_000, &overflows, longTask(150)))
	r.ends("Leave x.go alone.", event.StopDone)
	requests := r.server.Requests()
	last := string(requests[len(requests)-1].Body)
	for _, want := range []string{"Leave x.go alone.", "So far, so good.", "kept : [Int", "made.txt"} {
		if strings.Count(last, want) != 1 {
			t.Errorf("the last request has %q %d times", want, strings.Count(last, want))
		}
	}
	stored, _ := os.ReadFile(filepath.Join(r.recordDir, record.FileName))
	if times := strings.Count(string(stored), "Leave x.go"); times != 1 {
		t.Errorf("the record has the prompt %d times", times)
	}
	if summaries := len(requests) - 150; overflows > 0 || summaries < 2 || summaries > 20 {
		t.Errorf("%d overflows and %d summaries", overflows, summaries)
	}
}

// The window on file is wrong, so the summary's request is refused too.
func TestCompactionAfterAnOverflow(t *testing.T) {
	overflows := 0
	turn := longTask(40)
	script := windowed(8000, &overflows, turn)
	r := newRig(t, 1_000_000, func(req scripted.Request) scripted.Turn {
		if req.System == summarizePrompt && len(req.Body) > 8000 {
			return scripted.Turn{Overflow: true}
		}
		return script(req)
	})
	r.ends("Go.", event.StopDone)
	if overflows == 0 {
		t.Error("nothing overflowed")
	}
}

func TestCompactionStopsWhenNothingShrinks(t *testing.T) {
	overflows := 0
	longSystem := func(o *Options) { o.System = strings.Repeat("rule ", 4000) }
	r := newRig(t, 8000, windowed(8000, &overflows, longTask(4)), longSystem)
	r.ends("Go.", event.StopDone)
	if len(r.server.Requests()) > 6 {
		t.Errorf("%d requests", len(r.server.Requests()))
	}
	r = newRig(t, 8000, windowed(8000, &overflows, longTask(4)))
	end := r.ends(strings.Repeat("word ", 9000), event.StopError)
	if !strings.Contains(end.Error, "shorten the prompt") || len(r.server.Requests()) != 1 {
		t.Errorf("after %d requests: %s", len(r.server.Requests()), end.Error)
	}
}

func TestRefusedReasoningIsDropped(t *testing.T) {
	refusal := invalidRequest("thinking block is bound to a different conversation")
	r := newRig(t, 100_000, scripted.Turns(calls("echo a"), refusal, say("Done.")))
	r.ends("Go.", event.StopDone)
	reasoning := func(request int) string { return r.server.Requests()[request].Messages[1].Join(event.ReasoningPart) }
	if reasoning(1) == "" || reasoning(2) != "" {
		t.Error("the reasoning was not sent first, and dropped after")
	}
}

func TestRepeats(t *testing.T) {
	// Lower case fails, and upper case succeeds.
	for sequence, want := range map[string]int{"aaa": 3, "aaBaa": 2, "aabacada": 1, "abababab": 4} {
		var r repeats
		got := 0
		for _, c := range sequence {
			got = r.count(string(c), c >= 'a')
		}
		if got != want {
			t.Errorf("%s: got %d, want %d", sequence, got, want)
		}
	}
}
