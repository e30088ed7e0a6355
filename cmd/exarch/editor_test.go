package main

import (
	"bufio"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/exarch-go/exarch/scripted"
)

// A lineEditor speaks the Agent Client Protocol by hand, so that a test decides when it reads.
type lineEditor struct {
	*rig
	agent     *os.Process
	toAgent   io.WriteCloser
	fromAgent *bufio.Reader
	session   string
}

// An agentMessage is one line from the agent.
type agentMessage struct {
	ID     json.RawMessage
	Method string
	Result struct{ SessionID string }
	line   string
}

// startEditor starts `exarch acp` with some flags, and opens a session.
func startEditor(r *rig, flags ...string) *lineEditor {
	cmd := r.command()
	cmd.Args = append([]string{"exarch", "acp"}, flags...)
	in, err := cmd.StdinPipe()
	r.must(err)
	out, err := cmd.StdoutPipe()
	r.must(err)
	r.must(cmd.Start())
	watchdog := time.AfterFunc(time.Minute, func() { cmd.Process.Kill() })
	r.Cleanup(func() {
		in.Close()
		io.Copy(io.Discard, out)
		cmd.Wait()
		watchdog.Stop()
	})

	e := &lineEditor{rig: r, agent: cmd.Process, toAgent: in, fromAgent: bufio.NewReader(out)}
	e.request("session/new", map[string]any{"cwd": r.project, "mcpServers": []any{}})
	_, response := e.readUpdates()
	e.session = response.Result.SessionID
	return e
}

func (e *lineEditor) send(message map[string]any) {
	message["jsonrpc"] = "2.0"
	e.must(json.NewEncoder(e.toAgent).Encode(message))
}

func (e *lineEditor) request(method string, params map[string]any) {
	e.send(map[string]any{"id": method, "method": method, "params": params})
}

func (e *lineEditor) prompt(text string) {
	block := map[string]any{"type": "text", "text": text}
	e.request("session/prompt", map[string]any{"sessionId": e.session, "prompt": []any{block}})
}

func (e *lineEditor) answer(question agentMessage, option string) {
	outcome := map[string]any{"outcome": "selected", "optionId": option}
	e.send(map[string]any{"id": question.ID, "result": map[string]any{"outcome": outcome}})
}

// readUpdates returns the updates up to the next question or response, and then that message.
func (e *lineEditor) readUpdates() (updates string, next agentMessage) {
	e.Helper()
	var all strings.Builder
	for {
		line, err := e.fromAgent.ReadString('\n')
		e.must(err)
		message := agentMessage{line: line}
		e.must(json.Unmarshal([]byte(line), &message))
		if message.Method != "session/update" {
			return all.String(), message
		}
		all.WriteString(line)
	}
}

func TestAnEditorIsShownWhatChangedInTheConfig(t *testing.T) {
	r := newRig(t, "completions", 200_000, scripted.Turns())
	r.write(".exarch/config.ral", "return [verify: ['echo before']]\n")
	trust := r.command()
	trust.Args = []string{"exarch", "trust", "--full"}
	r.must(trust.Run())
	r.write(".exarch/config.ral", "return [verify: ['echo after']]\n")

	e := startEditor(r)
	e.prompt("Go.")
	_, question := e.readUpdates()
	for _, want := range []string{"-return [verify: ['echo before']]", "+return [verify: ['echo after']]"} {
		if !strings.Contains(question.line, want) {
			t.Errorf("the question lacks %q: %s", want, question.line)
		}
	}
	e.answer(question, "no")
}

func TestAnEditorsQuestionsShowNoSecret(t *testing.T) {
	const secret = "Pq77vv-1234-zzYY-9"
	turns := scripted.Turns(call("edit-replace .env old new"), scripted.Turn{Text: "Done."})
	r := newRig(t, "completions", 200_000, turns)
	r.write(".env", "API_TOKEN="+secret+"\nMODE=old\n")
	e := startEditor(r, "--trust", "--ask", "writes")
	e.prompt("Go.")

	updates, question := e.readUpdates()
	if strings.Contains(updates+question.line, secret) || !strings.Contains(question.line, "[redacted:API_TOKEN]") {
		t.Errorf("the question was %s", question.line)
	}
	e.answer(question, "once")
	e.readUpdates()
	written, err := os.ReadFile(filepath.Join(r.project, ".env"))
	if want := "API_TOKEN=" + secret + "\nMODE=new\n"; err != nil || string(written) != want {
		t.Errorf("the file has %q, %v", written, err)
	}
}

const moreThanAPipeHolds = 300_000

// announcing makes a short script send on a channel at each request.
func announcing(script scripted.Script) (scripted.Script, <-chan struct{}) {
	requested := make(chan struct{}, 10)
	return func(request scripted.Request) scripted.Turn {
		requested <- struct{}{}
		return script(request)
	}, requested
}

func awaitTurns(t *testing.T, requested <-chan struct{}, turns int) {
	t.Helper()
	for turn := range turns {
		select {
		case <-requested:
		case <-time.After(20 * time.Second):
			t.Fatalf("with the editor not reading, the agent stopped after %d turns", turn)
		}
	}
}

func TestAStalledEditorBlocksNoAgentAndMissesNothing(t *testing.T) {
	first := call("echo one")
	first.Text = strings.Repeat("word ", moreThanAPipeHolds/5)
	asking := call("echo made > file")
	last := scripted.Turn{Text: first.Text + "LAST-MARK"}
	script, requested := announcing(scripted.Turns(first, call("echo two"), asking, last))

	r := newRig(t, "completions", 1_000_000, script)
	e := startEditor(r, "--trust", "--ask", "writes")
	e.prompt("Go.")
	awaitTurns(t, requested, 3)

	updates, question := e.readUpdates()
	if question.Method != "session/request_permission" || !strings.Contains(updates, "echo made") {
		t.Fatalf("%s came before the call that led to it", question.line)
	}
	e.answer(question, "once")
	updates, response := e.readUpdates()
	if !strings.Contains(response.line, "end_turn") || !strings.Contains(streamedText(updates), "LAST-MARK") {
		t.Errorf("%s came before the end of the reply", response.line)
	}
}

func TestAStalledEditorCannotKeepTheAgentRunning(t *testing.T) {
	endings := map[string]func(*lineEditor) error{
		"a signal":  func(e *lineEditor) error { return e.agent.Signal(syscall.SIGTERM) },
		"a hang-up": func(e *lineEditor) error { return e.toAgent.Close() },
	}
	for name, end := range endings {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			long := call("echo one")
			long.Text = strings.Repeat("word ", moreThanAPipeHolds/5)
			script, requested := announcing(scripted.Turns(long, call("sleep 600")))
			r := newRig(t, "completions", 1_000_000, script)
			e := startEditor(r, "--trust")
			e.prompt("Go.")
			awaitTurns(t, requested, 2)

			r.must(end(e))
			// The editor's watchdog kills an agent that hangs.
			if state, err := e.agent.Wait(); err != nil || !state.Exited() {
				t.Errorf("the agent ended with %v, %v", state, err)
			}
		})
	}
}

// streamedText joins the pieces of the agent's replies among some updates.
func streamedText(updates string) string {
	var text strings.Builder
	for line := range strings.Lines(updates) {
		var message struct {
			Params struct {
				Update struct{ Content struct{ Text string } }
			}
		}
		// The content of other kinds of update is a list, and is passed over.
		json.Unmarshal([]byte(line), &message)
		text.WriteString(message.Params.Update.Content.Text)
	}
	return text.String()
}
