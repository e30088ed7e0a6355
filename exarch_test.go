package exarch_test

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/exarch-go/exarch"
	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/ral"
	"github.com/exarch-go/exarch/ral/value"
	"github.com/exarch-go/exarch/scripted"
)

func TestMain(m *testing.M) {
	if os.Getenv(withoutInit) == "" {
		exarch.Init()
	}
	os.Exit(m.Run())
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func call(program string) scripted.Turn {
	return scripted.Turn{Calls: []scripted.Call{scripted.Ral(program)}}
}

func say(text string) scripted.Turn { return scripted.Turn{Text: text} }

// project returns options for a new, trusted project whose model follows a script.
func project(t *testing.T, script scripted.Script) (exarch.Options, *scripted.Server) {
	model := scripted.Start(script)
	t.Cleanup(model.Close)
	env := []string{"HOME=" + t.TempDir(), "PATH=" + os.Getenv("PATH")}
	return exarch.Options{Dir: t.TempDir(), Env: env, Config: model.Config(), Trust: true}, model
}

func open(t *testing.T, options exarch.Options) *exarch.Session {
	t.Helper()
	setup, err := exarch.Resolve(t.Context(), options)
	must(t, err)
	session, err := setup.Open(t.Context())
	must(t, err)
	t.Cleanup(func() { must(t, session.Close()) })
	return session
}

func run(t *testing.T, session *exarch.Session, text string) *event.End {
	t.Helper()
	end, err := session.Run(t.Context(), exarch.Message{Text: text})
	must(t, err)
	return end
}

type askerFunc func(exarch.Question) exarch.Answer

func (f askerFunc) Ask(_ context.Context, question exarch.Question) exarch.Answer { return f(question) }

func TestTheExampleWorksFromAnotherModule(t *testing.T) {
	here, err := os.Getwd()
	must(t, err)
	other := t.TempDir()
	copyWith := func(from, to string, edits ...string) {
		content, err := os.ReadFile(from)
		must(t, err)
		edited := strings.NewReplacer(edits...).Replace(string(content))
		must(t, os.WriteFile(filepath.Join(other, to), []byte(edited), 0o600))
	}
	const path = "github.com/exarch-go/exarch"
	// With our own requirements and sums, the build needs no network.
	copyWith("go.sum", "go.sum")
	copyWith("go.mod", "go.mod", "module "+path, "module other\nrequire "+path+" v0.0.0\nreplace "+path+" => "+here)
	copyWith("example_test.go", "main.go", "package exarch_test", "package main",
		"func Example() {", "func main() {\nexarch.Init()")

	cmd := exec.Command("go", "run", ".")
	cmd.Dir = other
	out, err := cmd.CombinedOutput()
	if err != nil || !strings.HasSuffix(string(out), "end_turn: It is about the login page.\n") {
		t.Errorf("%v\n%s", err, out)
	}
}

func TestEmbeddingLeavesTheProcessAlone(t *testing.T) {
	const key = "Zx81kQ-77aaB-0011x"
	t.Setenv("HOST_TOKEN", key)
	options, model := project(t, scripted.Turns(call("printenv"), say("Done.")))
	options.Env = append(options.Env, "HOST_TOKEN="+key)
	run(t, open(t, options), "Go.")

	if os.Getenv("HOST_TOKEN") != key {
		t.Error("the process lost a variable")
	}
	if seen := model.Requests()[1].Last(); strings.Contains(seen, "HOST_TOKEN") || !strings.Contains(seen, "PATH=") {
		t.Errorf("a program's environment was %s", seen)
	}
}

func TestFunctionsAreCheckedAndTaught(t *testing.T) {
	answer := func(*ral.Call, []value.Value) (value.Value, error) { return value.Int(42), nil }
	options, model := project(t, scripted.Turns(say("Done.")))
	options.Functions = []ral.Function{{Name: "answer", Type: "Int ->", Run: answer}}
	if _, err := exarch.Resolve(t.Context(), options); err == nil || !strings.Contains(err.Error(), "answer") {
		t.Errorf("a broken type gave %v", err)
	}

	options.Functions = []ral.Function{{Name: "answer", Type: "Int", Doc: "The answer.", Run: answer}}
	run(t, open(t, options), "Go.")
	if system := model.Requests()[0].System; !strings.Contains(system, "`answer : Int` The answer.") {
		t.Errorf("the prompt ends %s", system[len(system)-300:])
	}
}

func TestCallsDuringATask(t *testing.T) {
	asked := make(chan struct{})
	options, _ := project(t, func(scripted.Request) scripted.Turn {
		close(asked)
		return scripted.Turn{Hang: true}
	})
	session := open(t, options)
	var running sync.WaitGroup
	var end *event.End
	running.Go(func() { end, _ = session.Run(t.Context(), exarch.Message{Text: "Go."}) })
	<-asked

	if _, err := session.Undo(t.Context(), exarch.UndoOptions{}); !errors.Is(err, exarch.ErrBusy) {
		t.Errorf("undo gave %v", err)
	}
	must(t, session.Steer(t.Context(), exarch.Message{Text: "And this."}))
	must(t, session.Close())
	running.Wait()
	if end == nil || end.Stop != event.StopInterrupted {
		t.Errorf("closing ended the task with %+v", end)
	}
	if _, err := session.Run(t.Context(), exarch.Message{Text: "More."}); !errors.Is(err, exarch.ErrClosed) {
		t.Errorf("after closing: %v", err)
	}
}

func TestAPlanIsAcceptedAndCarriedOut(t *testing.T) {
	write := call("echo made > file")
	options, _ := project(t, scripted.Turns(write, say("My plan."), write, say("Done.")))
	options.Plan = true
	session := open(t, options)
	file := filepath.Join(options.Dir, "file")

	end := run(t, session, "Go.")
	if _, err := os.Stat(file); !end.Plan || err == nil {
		t.Errorf("planning gave %+v, and the file %v", end, err)
	}
	end, err := session.AcceptPlan(t.Context())
	must(t, err)
	if _, err := os.Stat(file); end.Plan || err != nil {
		t.Errorf("accepting gave %+v, and the file %v", end, err)
	}
	if _, err := session.AcceptPlan(t.Context()); !errors.Is(err, exarch.ErrNoPlan) {
		t.Errorf("accepting twice gave %v", err)
	}
}

func TestAWorkerWakesAnIdleSession(t *testing.T) {
	worker := call("let w = spawn { sh -c 'while [ ! -e go ]; do sleep 0.01; done' }")
	options, model := project(t, scripted.Turns(worker, say("Waiting."), say("It is over.")))
	options.Asker = askerFunc(func(exarch.Question) exarch.Answer { return exarch.Deny })
	session := open(t, options)
	run(t, session, "Go.")

	must(t, os.WriteFile(filepath.Join(options.Dir, "go"), nil, 0o600))
	wake, err := session.AwaitWork(t.Context())
	if wake != exarch.WorkerEnded || err != nil {
		t.Fatalf("got %v, %v", wake, err)
	}
	run(t, session, "")
	if news := model.Requests()[2].Last(); !strings.Contains(news, "has finished") {
		t.Errorf("the model was told %q", news)
	}

	ended, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := session.AwaitWork(ended); err == nil {
		t.Error("the same worker woke the session twice")
	}
}

func TestWorkersCanBeStoppedWhileATaskAwaitsThem(t *testing.T) {
	start := call("let w = spawn 'slow' { sleep 600 }\nawait $w")
	options, model := project(t, scripted.Turns(start, say("It was stopped."), say("I see.")))
	session := open(t, options)
	stopped := make(chan error)
	go func() {
		for len(session.Workers()) == 0 {
			time.Sleep(time.Millisecond)
		}
		stopped <- session.StopWorkers(session.Workers()[0].ID)
	}()
	run(t, session, "Go.")
	must(t, <-stopped)

	if result := model.Requests()[1].Last(); !strings.Contains(result, "the worker 'slow' was stopped") {
		t.Errorf("the model was told %q", result)
	}
	if err := session.StopWorkers(1); !errors.Is(err, exarch.ErrNoWorker) || len(session.Workers()) > 0 {
		t.Errorf("stopping it again gave %v, and left %v", err, session.Workers())
	}
}

func TestQuestionsDraftsAndEventsAreRedacted(t *testing.T) {
	const secret = "Pq77vv-1234-zzYY-9"
	options, _ := project(t, scripted.Turns(call("edit-replace .env old new"), say("It is "+secret+", I think.")))
	must(t, os.WriteFile(filepath.Join(options.Dir, ".env"), []byte("API_TOKEN="+secret+"\nMODE=old\n"), 0o600))
	var diff string
	options.Authority.Ask = []string{"writes"}
	options.Asker = askerFunc(func(question exarch.Question) exarch.Answer {
		diff += question.Items[0].Diff
		return exarch.AllowOnce
	})
	session := open(t, options)
	var drafted string
	var answer event.Choice
	watcher := session.Watch(0, func(e event.Event) {
		switch data := e.Data.(type) {
		case *event.Draft:
			drafted += data.Text
		case *event.Decision:
			answer = data.Answer
		}
	})
	end := run(t, session, "Go.")
	watcher.CatchUp(t.Context())

	const want = "It is [redacted:API_TOKEN], I think."
	if drafted != want || end.Result != want {
		t.Errorf("the draft is %q, and the result %q", drafted, end.Result)
	}
	if !strings.Contains(diff, "API_TOKEN=[redacted:API_TOKEN]") || answer != event.ChoiceOnce {
		t.Errorf("the question showed %q, and its answer is recorded as %q", diff, answer)
	}
}

func TestAttachmentsAreData(t *testing.T) {
	options, model := project(t, scripted.Turns(say("Done.")))
	session := open(t, options)
	const typed = "Look.\n\n<file path=\"typed\">\nby hand\n</file>"
	_, err := session.Run(t.Context(), exarch.Message{
		Text:      typed,
		Documents: []exarch.Document{{Name: "a.txt", Text: "content"}},
	})
	must(t, err)

	if sent := model.Requests()[0].Last(); !strings.Contains(sent, "<file path=\"a.txt\">\ncontent\n</file>") {
		t.Errorf("the model was sent %q", sent)
	}
	var prompt *event.Prompt
	for _, e := range session.History() {
		if data, ok := e.Data.(*event.Prompt); ok {
			prompt = data
		}
	}
	if prompt.Said() != typed || len(prompt.Attachments) != 1 || prompt.Attachments[0].Name != "a.txt" {
		t.Errorf("the event is %+v", prompt)
	}
}

func TestThePolicyShowsNoSecret(t *testing.T) {
	const secret = "Pq77vv-1234-zzYY-9"
	options, _ := project(t, scripted.Turns())
	options.Env = append(options.Env, "SHARE_TOKEN="+secret)
	shared := filepath.Join(t.TempDir(), secret)
	must(t, os.Mkdir(shared, 0o700))
	options.Authority.AddDirs = []string{shared}
	session := open(t, options)

	var rows strings.Builder
	for _, row := range session.PolicyRows() {
		rows.WriteString(row.Text() + "\n")
	}
	for _, shown := range []string{session.Policy(), rows.String()} {
		if strings.Contains(shown, secret) || !strings.Contains(shown, "[redacted:SHARE_TOKEN]") {
			t.Errorf("the policy is\n%s", shown)
		}
	}
}

func TestAFunctionsNameMustBeFree(t *testing.T) {
	function := func(name string) ral.Function {
		return ral.Function{Name: name, Type: "Int", Run: func(*ral.Call, []value.Value) (value.Value, error) {
			return value.Int(1), nil
		}}
	}
	options, model := project(t, scripted.Turns(call("help"), say("Done.")))
	run(t, open(t, options), "Go.")
	names := []string{"a b", "1st", "let", "echo", "guide", "mcp__files__read"}
	for line := range strings.Lines(model.Requests()[1].Last()) {
		if section, list, _ := strings.Cut(line, ": "); slices.Contains([]string{"Workspace", "Agents"}, section) {
			names = append(names, strings.Fields(list)...)
		}
	}
	if !slices.Contains(names, "exarch-agents") || !slices.Contains(names, "edit-replace") {
		t.Fatalf("help gave only %v", names)
	}

	for _, name := range append(names, "map") {
		options.Functions = []ral.Function{function(name)}
		if _, err := exarch.Resolve(t.Context(), options); err == nil || !strings.Contains(err.Error(), name) {
			t.Errorf("%s: %v", name, err)
		}
	}
	options.Functions = []ral.Function{function("title"), function("title")}
	if _, err := exarch.Resolve(t.Context(), options); err == nil {
		t.Error("two functions have one name")
	}
}

func TestAFunctionsMistakeIsItsOwn(t *testing.T) {
	returning := func(name, notation string, result func() value.Value) ral.Function {
		return ral.Function{Name: name, Type: notation, Run: func(*ral.Call, []value.Value) (value.Value, error) {
			return result(), nil
		}}
	}
	results := map[string]string{
		"panics 1":  "the function panics panicked: boom",
		"wrong 1":   "the function wrong returned the wrong type",
		"absent 1":  "the function absent returned the wrong type",
		"effect 1":  "EXIT: 0",
		"generic 1": "EXIT: 0",
	}
	for program, want := range results {
		options, model := project(t, scripted.Turns(call(program), say("Done.")))
		options.Functions = []ral.Function{
			returning("panics", "Int -> String", func() value.Value { panic("boom") }),
			returning("wrong", "Int -> [String]", func() value.Value { return value.Int(3) }),
			returning("absent", "Int -> String", func() value.Value { return nil }),
			returning("effect", "Int -> ()", func() value.Value { return nil }),
			returning("generic", "a -> a", func() value.Value { return value.Int(1) }),
		}
		run(t, open(t, options), "Go.")
		if got := model.Requests()[1].Last(); !strings.Contains(got, want) || strings.Contains(got, "bug in exarch") {
			t.Errorf("%s: %s", program, got)
		}
	}
}

func TestACancelledRunRecordsNothing(t *testing.T) {
	options, _ := project(t, scripted.Turns())
	session := open(t, options)
	before := len(session.History())
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := session.Run(ctx, exarch.Message{Text: "Go."}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	if after := len(session.History()); after != before {
		t.Errorf("%d events were added", after-before)
	}
}

// withoutInit makes the test binary a program that has not called Init.
const withoutInit = "TEST_WITHOUT_INIT"

func TestOpenSaysThatInitIsMissing(t *testing.T) {
	if os.Getenv(withoutInit) == "" {
		cmd := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
		cmd.Env = append(os.Environ(), withoutInit+"=1")
		if output, err := cmd.CombinedOutput(); err != nil {
			t.Errorf("%v\n%s", err, output)
		}
		return
	}

	options, _ := project(t, scripted.Turns())
	setup, err := exarch.Resolve(t.Context(), options)
	must(t, err)
	_, openErr := setup.Open(t.Context())
	_, toolErr := setup.Tool(t.Context())
	_, shellErr := setup.Shell(t.Context())
	for _, err := range []error{openErr, toolErr, shellErr} {
		if err == nil || !strings.Contains(err.Error(), "exarch.Init") {
			t.Errorf("got %v", err)
		}
	}
}
