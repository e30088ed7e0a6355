package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/exarch-go/exarch"
	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/scripted"
)

func TestMain(m *testing.M) {
	exarch.Init()
	commands := map[string]func(){
		"exarch":             main,
		"exarch-that-panics": mainThatPanics,
		"mcp-fake":           fakeMCP,
		"browse":             browse,
		"conforming-client":  conformingClient,
		"hello-server":       helloServer,
		"ral":                main,
	}
	maps.Copy(commands, platformCommands())
	testscript.Main(m, commands)
}

// TestScripts runs testdata/*.txtar. Each starts in $WORK/project, with $HOME at
// $WORK/home, and has these commands beside testscript's own:
//
//	model FILE        serve FILE's turns (see parseTurns) as the Anthropic API, and at $MODEL_URL
//	sent N [CHILD]    print what was new in an agent's request N; -N prints it all, and 0 the system prompt
//	requests N        the model has had exactly N requests
//	await N           wait until it has had N
//	exits N CMD ARG…  run a program that must end with status N
//	expand FILE       replace $VAR in a file
//	gocopy PKG DIR    copy a package of Go's standard library
//
// The condition [full] holds when EXARCH_TEST_FULL is set.
func TestScripts(t *testing.T) {
	out, err := exec.Command("go", "env", "-json", "GOROOT", "GOCACHE").Output()
	if err != nil {
		t.Fatalf("go env: %v", err)
	}
	var goEnv map[string]string
	if err := json.Unmarshal(out, &goEnv); err != nil {
		t.Fatalf("go env: %v", err)
	}

	testscript.Run(t, testscript.Params{
		Dir: "testdata",
		Setup: func(env *testscript.Env) error {
			env.Cd = filepath.Join(env.WorkDir, "project")
			home := filepath.Join(env.WorkDir, "home")
			env.Setenv("HOME", home)
			env.Setenv("GOROOT", goEnv["GOROOT"])
			env.Setenv("GOCACHE", goEnv["GOCACHE"])
			env.Setenv("EXARCH_TEST_DATA", os.Getenv("EXARCH_TEST_DATA"))
			env.Setenv("EXARCH_TEST_NPM", os.Getenv("EXARCH_TEST_NPM"))
			// Without a key, exarch would otherwise look for the user's own Ollama.
			nothing := scripted.Start(scripted.Turns())
			nothing.Close()
			env.Setenv("OLLAMA_HOST", nothing.URL)
			env.Setenv("CLOSED_URL", nothing.URL)
			env.Values[modelKey{}] = new(model)
			return errors.Join(os.MkdirAll(env.Cd, 0o755), os.MkdirAll(home, 0o755))
		},
		Condition: func(name string) (bool, error) {
			if name != "full" {
				return false, fmt.Errorf("unknown condition %q", name)
			}
			return os.Getenv("EXARCH_TEST_FULL") != "", nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"model": serveModel, "sent": printSent, "requests": countRequests, "await": awaitRequests,
			"exits": exits, "expand": expand, "gocopy": goCopy,
		},
	})
}

type modelKey struct{}
type model struct{ *scripted.Server }

func modelOf(ts *testscript.TestScript) *model { return ts.Value(modelKey{}).(*model) }

func number(ts *testscript.TestScript, text string) int {
	n, err := strconv.Atoi(text)
	ts.Check(err)
	return n
}

func serveModel(ts *testscript.TestScript, _ bool, args []string) {
	sections := strings.Split(ts.ReadFile(args[0]), "> agent ")
	root := scripted.Turns(parseTurns(ts, sections[0])...)
	children := map[string][]scripted.Turn{}
	for _, section := range sections[1:] {
		names, text, _ := strings.Cut(section, "\n")
		for name := range strings.FieldsSeq(names) {
			children[name] = parseTurns(ts, strings.ReplaceAll(text, "{{NAME}}", name))
		}
	}
	server := scripted.Start(func(r scripted.Request) scripted.Turn {
		name, turn := speaker(r)
		if name == "" {
			return root(r)
		}
		if turn < len(children[name]) {
			return children[name][turn]
		}
		return scripted.Turn{Status: 400, Body: "no more turns for " + name}
	})
	modelOf(ts).Server = server
	ts.Defer(func() {
		server.Close()
		if rejections := server.Rejections(); len(rejections) > 0 {
			ts.Fatalf("the real API would have rejected: %q", rejections)
		}
	})
	ts.Setenv("MODEL_URL", server.URL)
	ts.Setenv("ANTHROPIC_BASE_URL", server.URL)
	ts.Setenv("ANTHROPIC_API_KEY", "test-key-0123456789abcdef")
}

var briefing = regexp.MustCompile(`^<exarch>You are now the sub-agent "(.*?)"`)

// speaker names the child that a request is for, or gives "", and counts its turns so far.
func speaker(r scripted.Request) (name string, turns int) {
	for _, m := range r.Messages {
		if m.Role == event.Assistant {
			turns++
		}
		for _, p := range m.Parts {
			if found := briefing.FindStringSubmatch(p.Text); found != nil {
				name = found[1]
				turns = 0
			}
		}
	}
	return name, turns
}

// parseTurns reads a model's side of a conversation. Each piece is a header and
// the lines under it, in which {{VAR}} stands for a variable:
//
//	> say             prose
//	> call [SECONDS]  a program, with its timeout
//	> also [SECONDS]  one more program in the same turn
//	> status N        an HTTP error, with its body
//	> hang            no answer
//	> agent NAME…     what follows is for these children, and {{NAME}} is each one's
func parseTurns(ts *testscript.TestScript, text string) (turns []scripted.Turn) {
	for _, name := range []string{"WORK", "HOME", "MODEL_URL"} {
		text = strings.ReplaceAll(text, "{{"+name+"}}", ts.Getenv(name))
	}
	for _, piece := range strings.Split("\n"+text, "\n> ")[1:] {
		header, body, _ := strings.Cut(piece, "\n")
		verb, arg, _ := strings.Cut(header, " ")
		body = strings.TrimSuffix(body, "\n")
		if verb != "also" {
			turns = append(turns, scripted.Turn{})
		}
		turn := &turns[len(turns)-1]
		switch verb {
		case "say":
			turn.Text = body
		case "call", "also":
			call := scripted.Ral(body)
			if arg != "" {
				call.Arguments = strings.TrimSuffix(call.Arguments, "}") + `,"timeout_secs":` + arg + "}"
			}
			turn.Calls = append(turn.Calls, call)
		case "status":
			turn.Status = number(ts, arg)
			turn.Body = body
		case "hang":
			turn.Hang = true
		default:
			ts.Fatalf("unknown turn %q", header)
		}
	}
	return turns
}

func printSent(ts *testscript.TestScript, _ bool, args []string) {
	n := number(ts, args[0])
	agent := strings.Join(args[1:], "")
	requests := slices.DeleteFunc(slices.Clone(modelOf(ts).Requests()), func(r scripted.Request) bool {
		name, _ := speaker(r)
		return name != agent
	})
	if len(requests) < max(n, -n, 1) {
		ts.Fatalf("there were only %d requests", len(requests))
	}
	if n == 0 {
		fmt.Fprint(ts.Stdout(), requests[0].System)
		return
	}
	var fresh strings.Builder
	whole := n < 0
	n = max(n, -n)
	for _, m := range requests[n-1].Messages {
		for _, p := range m.Parts {
			fresh.WriteString(p.Text + "\n")
		}
		if m.Role == event.Assistant && !whole {
			fresh.Reset()
		}
	}
	fmt.Fprint(ts.Stdout(), &fresh)
}

func countRequests(ts *testscript.TestScript, _ bool, args []string) {
	if got := len(modelOf(ts).Requests()); got != number(ts, args[0]) {
		ts.Fatalf("there were %d requests", got)
	}
}

func awaitRequests(ts *testscript.TestScript, _ bool, args []string) {
	deadline := time.Now().Add(time.Minute)
	for len(modelOf(ts).Requests()) < number(ts, args[0]) {
		if time.Now().After(deadline) {
			ts.Fatalf("the request never came")
		}
		time.Sleep(5 * time.Millisecond)
	}
}

func exits(ts *testscript.TestScript, _ bool, args []string) {
	status := 0
	err := ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		status = exit.ExitCode()
		err = nil
	}
	ts.Check(err)
	if status != number(ts, args[0]) {
		ts.Fatalf("the exit status is %d", status)
	}
	if strings.Contains(ts.ReadFile("stderr"), "goroutine ") {
		ts.Fatalf("a stack trace reached the user")
	}
}

func expand(ts *testscript.TestScript, _ bool, args []string) {
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte(os.Expand(ts.ReadFile(args[0]), ts.Getenv)), 0o644))
}

func goCopy(ts *testscript.TestScript, _ bool, args []string) {
	ts.Check(os.CopyFS(ts.MkAbs(args[1]), os.DirFS(filepath.Join(ts.Getenv("GOROOT"), "src", args[0]))))
}
