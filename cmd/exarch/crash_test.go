//go:build unix

package main

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/exarch-go/exarch/scripted"
)

// checkCrash looks at what the user was shown, at the file that it names, and that the session resumes.
func (r *rig) checkCrash(shown string) {
	r.Helper()
	name := regexp.MustCompile(`/\S+/exarch-crash-\w+`).FindString(shown)
	if name == "" || strings.Contains(shown, "goroutine") || strings.Contains(shown, "on purpose") {
		r.Fatalf("the user was shown:\n%s", shown)
	}
	// The last of the trace may still be on its way.
	var details []byte
	for deadline := time.Now().Add(10 * time.Second); time.Now().Before(deadline); time.Sleep(time.Millisecond) {
		details, _ = os.ReadFile(name)
		if bytes.Contains(details, []byte("mainThatPanics")) {
			break
		}
	}
	if !bytes.Contains(details, []byte("panic: on purpose")) || !bytes.Contains(details, []byte("mainThatPanics")) {
		r.Errorf("the file has:\n%s", details)
	}
	if info, err := os.Stat(name); err != nil || info.Mode().Perm() != 0o600 {
		r.Errorf("the file is %v, %v", info, err)
	}

	r.must(os.Remove(filepath.Join(r.project, "panic")))
	if out := r.run("--resume", "--headless"); !strings.Contains(out, "The binding is 42.") {
		r.Errorf("resuming gave:\n%s", out)
	}
}

func crashScript() scripted.Script {
	turns := scripted.Turns(call("let n = 42"), call("touch panic; sleep 60"), call("echo \"is $n.\""))
	return func(request scripted.Request) scripted.Turn {
		if strings.Contains(request.Last(), "is 42.") {
			return say("The binding is 42.")
		}
		return turns(request)
	}
}

func TestAPanicInAHeadlessRun(t *testing.T) {
	r := newRig(t, "anthropic", 100_000, crashScript())
	usual := r.command()
	cmd := exec.Command("exarch-that-panics", "--trust", "--prompt", "go")
	cmd.Dir = usual.Dir
	cmd.Env = usual.Env
	out, err := cmd.CombinedOutput()
	if err == nil {
		t.Error("the exit status was 0")
	}
	r.checkCrash(string(out))
}

func TestAPanicInTheTerminal(t *testing.T) {
	c := consoleOf(t, crashScript())
	c.window(200, 30)
	c.underShell("exarch-that-panics --trust; echo status $?; exec sleep 60")
	c.Type("go\r")
	c.await("status 2")
	c.restored()
	// The message must come before the shell goes on.
	beforeStatus, _, _ := strings.Cut(c.Screen(), "status 2")
	c.checkCrash(beforeStatus)
}
