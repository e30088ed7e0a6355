//go:build unix

package main

import (
	"bytes"
	"image"
	"image/png"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/scripted"
)

func TestAFirstRunNeedsNoManual(t *testing.T) {
	const key = "sk-ant-typed-by-the-user-0123456789"
	c := newConsole(t, call("echo new > f"), say("All done."))
	c.must(os.Remove(filepath.Join(c.home, ".config", "exarch", "config.ral")))
	c.write("Makefile", "test:\n\ttrue\n")
	cmd := c.command()
	// The scripted server stands in for the provider.
	cmd.Args = cmd.Args[:1]
	cmd.Env = append(cmd.Env, "ANTHROPIC_BASE_URL="+c.server.URL)
	c.start(cmd)
	c.await("sandbox  ", "make test")
	c.answer("Trust this project?", "e")
	c.await("Verify with")
	c.Type(keyCtrlU + "grep new f\r")
	c.await("Choose a model", "chatgpt", "ollama")
	c.Type("ollama\r")
	c.await("✗")
	c.Type("anthropic\r")
	c.await("Key for anthropic")
	c.Paste(key + "\n")
	c.await("••••")
	c.enter("", idle, "verify   grep new f", "claude")
	c.enter("go", "All done.", "verification passed")
	if got := c.sent().Header.Get("X-Api-Key"); got != key || strings.Contains(c.Raw(), "typed-by") {
		t.Errorf("the key was shown, or was not sent: %q", got)
	}
	c.quit()

	again := c.command()
	again.Args = cmd.Args
	again.Env = cmd.Env
	c.window(80, 24).start(again)
	c.await(idle, "claude")
	c.Type(keyUp)
	c.await("❯ /quit")
	c.Type(keyCtrlC + keyCtrlR + "g")
	c.await("Earlier prompts", "▸ go")
	c.Type("\r")
	c.gone("Earlier prompts")
	c.Type(keyCtrlC)
	c.quit()
	if entries, _ := c.sessions().List(); len(entries) != 1 {
		t.Errorf("%d sessions are kept, though the second was given no task", len(entries))
	}
}

func TestDecliningTrustSendsNothing(t *testing.T) {
	c := newConsole(t)
	c.write(".exarch/config.ral", "return [verify: ['make odd']]\n")
	c.write("task", "go")
	cmd := c.command()
	cmd.Args = []string{"exarch", "--file", "task"}
	c.start(cmd)
	c.answer("make odd", "n")
	if status := c.exit(); status != 2 || len(c.server.Requests()) > 0 || c.record() != nil {
		t.Errorf("status %d after %d requests", status, len(c.server.Requests()))
	}
}

func TestQuestionsShowTheWriteAndWaitForTheTypist(t *testing.T) {
	release := make(chan struct{})
	turns := scripted.Turns(call("echo 'export A=1' > .envrc"), call("echo 'export B=2' > .envrc"), say("over"))
	c := consoleOf(t, func(r scripted.Request) scripted.Turn {
		<-release
		return turns(r)
	}).open()
	c.Type("go\r" + focusLost + "my ")
	c.await("waiting for the model", "❯ my")
	close(release)
	c.await("Allow this?", "↓ to answer")
	time.Sleep(400 * time.Millisecond)
	c.Type("yyyyy\r")
	c.await("write "+c.project[:20], "+ export A=1")
	c.lacks("this session")
	if c.Bells() != 1 {
		t.Error("there was no bell")
	}
	c.Type(keyDown + "n")
	c.await("you said no", "+ export B=2")
	c.hasFile(".envrc", "")
	c.Type(keyDown + "\r")
	c.await("over", "❯ my yyyyy")
	c.hasFile(".envrc", "export B=2\n")
}

func TestADeniedCommandIsTheUsersToRun(t *testing.T) {
	readConfig := call("from-string < ~/.config/exarch/config.ral")
	c := newConsole(t, call("let mine = 1"), readConfig, say("denied, then")).window(100, 50)
	c.open().enter("go", "denied, then", "ctrl+x")
	c.Type(keyCtrlX)
	c.await("$ ! from-string < ~/.config/exarch/config.ral", "your own authority")
	c.enter(keyCtrlC+"!echo $mine", "exit 1")
	c.enter("!echo mine > ~/own; echo wrote $[6 * 7]", "wrote 42")
	if got, _ := os.ReadFile(filepath.Join(c.home, "own")); string(got) != "mine\n" {
		t.Errorf("the file has %q", got)
	}
}

func TestSteeringJoinsARunningTask(t *testing.T) {
	c := newConsole(t, call("sh -c 'echo tick$((1+1)); while [ ! -e go ]; do sleep 0.05; done'"), say("steered")).open()
	c.Type("start\r")
	c.await("tick2")
	c.Type("and also" + keyAltEnter + "this\r")
	c.await("joins at the next step")
	c.Type("/undo\r")
	c.await("not while it is working")
	c.Type(keyCtrlC + "!touch go\r")
	c.await("steered")
	c.lacks("joins at the next step")
	c.sent("and also\nthis")
}

func TestAWorkerWakesTheAgent(t *testing.T) {
	startWorker := call(`let w = spawn "slow" { sh -c 'while [ ! -e go ]; do sleep 0.05; done' }`)
	c := newConsole(t, startWorker, say("started it"), say("it is over")).open()
	c.enter("start", "started it", "2 turns")
	c.write("go", "")
	c.await("it is over")
}

func TestDiffUndoAndRewind(t *testing.T) {
	c := newConsole(t,
		call("echo two > f"), say("first done"),
		call("sh -c 'echo three > f; echo x > g'"), say("second done"),
		say("afresh"),
	).window(80, 40)
	c.write("f", "one\n")
	c.open().enter("first task", "first done")
	c.enter("second task", "second done")
	c.enter("/diff", "─ 2 files changed", "- two", "+ three")
	c.enter("/diff all", "- one", "+ three")
	c.enter("/undo", "Put these files back?", "restore f", "remove  g")
	c.hasFile("f", "three\n")
	c.Type("y")
	c.enter("", "Undoing")
	c.hasFile("f", "two\n")
	c.enter("/redo", "Would redo")
	c.Type("y")
	c.enter("", "Redoing")
	c.hasFile("g", "x\n")
	c.enter("/rewind", "takes back 2 tasks")
	c.enter("", "put back f", "❯ second task\n─")
	c.lacks("second done")
	c.hasFile("f", "two\n")
	c.enter(" again", "afresh")
	body := string(c.sent("second task again").Body)
	if strings.Contains(body, "second done") || !strings.Contains(body, "first done") {
		t.Error("the conversation did not go back one task")
	}
}

func TestPlanModeEndsWithAQuestion(t *testing.T) {
	c := newConsole(t, call("echo early > f"), say("The plan."), call("echo planned > f"), say("Carried out.")).open()
	c.Type("/plan make f\r")
	c.await("denied", "The plan.", "Accept the plan?")
	c.hasFile("f", "")
	c.answer("Accept the plan?", "y")
	c.await("Carried out.")
	c.hasFile("f", "planned\n")
}

func TestALimitCanBeRaised(t *testing.T) {
	c := newConsole(t, say("affordable")).open("--max-cost", "0")
	c.Type("go\r")
	c.answer("Spend more?", "y")
	c.enter("", "affordable")
	c.enter("/limit day 7", "the day limit is now $7.00")
	c.enter("/cost", "of $1.00", "of $7.00")
	c.enter("/limit week 7", "usage")
	c.Type("/new\r")
	c.gone("usage")
	c.await("the day limit is now $7.00")
}

func TestModelContextAndSessions(t *testing.T) {
	c := consoleOf(t, func(r scripted.Request) scripted.Turn {
		words := strings.Fields(r.Last())
		return say(r.Model + " heard " + words[len(words)-1])
	}).window(100, 40).open()
	c.enter("alpha", "m heard alpha")
	c.enter("/model", "in use")
	c.enter("scripted", "the model is now test/scripted")
	c.enter("beta", "scripted heard beta")
	c.enter("/context", "tokens are in use", "replies")
	c.enter("/compact", "summarised earlier turns")
	c.enter("gamma", "heard gamma")
	body := string(c.sent().Body)
	if strings.Contains(body, "heard alpha") || !strings.Contains(body, "So far, so good.") {
		t.Error("the conversation was not summarised")
	}
	c.enter("/clear", "forgotten")
	c.enter("delta", "heard delta")
	if len(c.sent().Messages) != 1 {
		t.Error("the conversation was not cleared")
	}
	c.enter("/export out.md", "saved")
	if text, _ := os.ReadFile(filepath.Join(c.project, "out.md")); !bytes.Contains(text, []byte("heard alpha")) {
		t.Errorf("the export has %q", text)
	}
	c.enter("/export out.md", "name another file")
	c.enter("/branch", "this is a copy", "heard delta")
	c.enter("epsilon", "scripted heard epsilon")
	c.Type("/new\r")
	c.gone("heard delta")
	c.enter("/resume", "▸ alpha")
	c.enter(keyDown, "heard delta")
	c.lacks("epsilon")
	c.enter("/resume nothing-like-it", "there is no session", "heard delta")
	c.enter("zeta", "scripted heard zeta")
}

func TestAddingADirectory(t *testing.T) {
	other := t.TempDir()
	write := call("echo $kept > '%s/f'", other)
	c := newConsole(t, call("let kept = 'bound'"), say("no"), write, say("yes")).window(100, 50).open()
	c.enter("one", "● no")
	c.enter("/add-dir "+other+"/missing", "no such directory")
	c.enter("/add-dir '"+other+"'", "the grant now has")
	c.enter("two", "● yes")
	if got, _ := os.ReadFile(other + "/f"); string(got) != "bound\n" {
		t.Errorf("the file has %q", got)
	}
	c.enter("/policy", "─ policy", "the profile reasonable")
}

func TestFilesImagesAndSkillsAreAttached(t *testing.T) {
	c := newConsole(t, say("seen"), say("followed")).window(100, 40)
	c.write("src/deep name.txt", "the file's own words\n")
	c.write(".agents/skills/tidy/SKILL.md", "---\nname: tidy\ndescription: Tidies up.\n---\nSweep under the rug.\n")
	var picture bytes.Buffer
	c.must(png.Encode(&picture, image.NewGray(image.Rect(0, 0, 4, 4))))
	shot := filepath.Join(c.home, "screen shot.png")
	c.must(os.WriteFile(shot, picture.Bytes(), 0o600))
	config := filepath.Join(c.home, ".config", "exarch", "config.ral")
	settings, _ := os.ReadFile(config)
	settings = bytes.Replace(settings, []byte("reasons:"), []byte("images: true, reasons:"), 1)
	c.must(os.WriteFile(config, settings, 0o600))

	c.open().Type("compare @deep")
	c.await("▸ src/deep name.txt")
	c.Type("\t")
	c.Paste("'" + shot + "'")
	c.enter("", "seen", "attached: src/deep name.txt, 1 image")
	hasImage := func(m *event.Message) bool {
		return slices.ContainsFunc(m.Parts, func(p event.Part) bool { return p.Kind == event.ImagePart })
	}
	if !slices.ContainsFunc(c.sent("the file's own words").Messages, hasImage) {
		t.Error("no image was sent")
	}
	c.enter("read @~/.config/exarch/config.ral ", "cannot attach", "❯ read @~")
	c.Type(keyCtrlC + "/tid")
	c.await("Tidies up.")
	c.enter("\tgently", "followed")
	c.sent("/tidy gently", "Sweep under the rug.")
}

func TestTheProjectsCommandsInTheTerminal(t *testing.T) {
	c := newConsole(t, say("reviewed"), say("committed"), say("read as text")).window(100, 40)
	c.write(".claude/commands/review.md", "---\nargument-hint: <file>\n---\nOur way to review $1.\n")
	c.write(".claude/commands/git/commit.md", "Commit on !`echo the branch`.\n")
	c.open().Type("/project:rev")
	c.await("Our way to review")
	c.enter("\ta.go", "reviewed")
	c.sent("Our way to review a.go.")
	c.enter("/commit now", "committed")
	c.sent("Commit on the branch.")
	c.enter(" /git:comit is a slip", "read as text")
}

func TestEachChildHasAView(t *testing.T) {
	delegate := call("exarch-tasks `add 'Ask the scout'\n" +
		"exarch-agents `start [name: scout, prompt: 'Look around.']\n" +
		"exarch-agents `wait []")
	root := scripted.Turns(delegate, scripted.Turn{Hang: true})
	c := consoleOf(t, func(r scripted.Request) scripted.Turn {
		if strings.Contains(r.Last(), "Look around.") {
			return scripted.Turn{
				Text:  "Only the child said this.",
				Calls: call("exarch-agents `reply [found: 3]").Calls,
			}
		}
		return root(r)
	}).open()
	c.Type("go\r")
	c.await("scout replied [found: 3]", "□ Ask the scout")
	c.lacks("Only the child")
	c.Type("\t")
	c.await("Look around.", "Only the child said this.", "Agents")
	c.Type(keyEscape)
	c.gone("Only the child")
	c.lacks("interrupted")
}

func TestTheUsersEditorAndTerminal(t *testing.T) {
	c := newConsole(t)
	c.write("edit", `printf 'edited: %s\r\n' "$(cat "$1")" > "$1"`)
	cmd := c.command()
	cmd.Env = append(cmd.Env, "EDITOR=sh edit", "GH_TOKEN=ghp_0123456789abcdefghijklmnopqrstuvwxyz")
	c.start(cmd)
	c.await("0%")
	c.Type("rough" + keyCtrlG)
	c.await("❯ edited: rough\n─")
	c.enter(keyCtrlC+"!sh -c 'echo length ${#GH_TOKEN} of $GH_TOKEN'", "length 40 of [redacted:")
	c.Type("!!sh -c 'printf name%s :; read name; echo $name > f'\r")
	c.await("name:")
	c.Type("Ada\r")
	c.await("Press Enter")
	c.Type("\r")
	c.await(idle)
	c.hasFile("f", "Ada\n")
}

func TestExposingAPort(t *testing.T) {
	c := newConsole(t, call(`let server = spawn "server" { hello-server }`), say("serving")).window(100, 40).open()
	c.enter("go", "serving", "listens on port")
	port := regexp.MustCompile(`listens on port (\d+)`).FindStringSubmatch(c.Screen())[1]
	c.enter("/expose "+port, "is open to you")
	reply, err := http.Get(regexp.MustCompile(`http://\S+`).FindString(c.Screen()))
	c.must(err)
	defer reply.Body.Close()
	if body, _ := io.ReadAll(reply.Body); string(body) != "hello" {
		t.Errorf("got %q", body)
	}
}

func TestAQuestionShowsNoSecret(t *testing.T) {
	c := newConsole(t)
	c.write(".env", "API_TOKEN="+nestedSecret+"\nMODE=old\n")
	cmd := c.rig.command()
	cmd.Args = []string{"exarch", "ral", "--ask", "writes", "-c", "edit-replace .env old new"}
	c.start(cmd)
	c.await("+MODE=new", "Allow it?")
	c.lacks(nestedSecret)
	c.await("API_TOKEN=[redacted:API_TOKEN]")
}

func TestWordsTypedAtAQuestionDoNotAnswerIt(t *testing.T) {
	for _, words := range []string{"/help", "please wait", "stop"} {
		t.Run(words, func(t *testing.T) {
			c := newConsole(t, call("echo x > f"), say("over")).open("--ask", "writes")
			c.Type("go\r")
			c.answer("Allow this?", words)
			c.await("until then you type in your draft")
			c.Type(keyEscape)
			c.await("over", "❯ "+words)
			c.hasFile("f", "")
		})
	}
}

func TestOneKeyGivesALastingAnswer(t *testing.T) {
	c := newConsole(t, call("echo x > f"), say("over")).open("--ask", "writes")
	c.Type("go\r")
	c.answer("Allow this?", "p")
	c.await("you said yes", "over")
	c.hasFile("f", "x\n")
}
