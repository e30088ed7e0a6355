package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/exarch-go/exarch/scripted"
)

const nestedSecret = "Pq77vv-1234-zzYY-9"

// storedText returns every record, as it is on disk.
func (r *rig) storedText() (text string) {
	files, err := filepath.Glob(filepath.Join(string(r.sessions()), "*", "record.jsonl"))
	r.must(err)
	if len(files) == 0 {
		r.Fatal("there is no record")
	}
	for _, file := range files {
		content, err := os.ReadFile(file)
		r.must(err)
		text += string(content)
	}
	return text
}

// The search for .env files takes longer in a large project than the first request does to prepare.
func TestTheFirstPromptWaitsForTheProjectsSecrets(t *testing.T) {
	r := newRig(t, "anthropic", 100_000, scripted.Turns(say("Done.")))
	for i := range 1500 {
		r.must(os.MkdirAll(filepath.Join(r.project, "lib", fmt.Sprint(i)), 0o755))
	}
	r.write("svc/api/v1/.env", "API_TOKEN="+nestedSecret+"\n")

	cmd := r.command("--prompt", "Is "+nestedSecret+" in this?")
	cmd.Stdin = strings.NewReader("API_TOKEN=" + nestedSecret + "\n")
	r.must(cmd.Run())

	sent := string(r.server.Requests()[0].Body)
	if strings.Contains(sent, nestedSecret) || strings.Count(sent, "[redacted:API_TOKEN]") != 2 {
		t.Errorf("the provider was sent %s", r.server.Requests()[0].Last())
	}
	if strings.Contains(r.storedText(), nestedSecret) {
		t.Error("the record has the secret")
	}
}

func TestAVerifyCommandMayHoldASecret(t *testing.T) {
	edit := call("echo more >> notes")
	r := newRig(t, "anthropic", 100_000, scripted.Turns(edit, say("Done."), edit, say("Done.")))
	r.write(".env", "API_TOKEN="+nestedSecret+"\n")
	const passed = `"verification":{"status":"passed"`

	t.Run("passing", func(t *testing.T) {
		verify := "grep -qF " + nestedSecret + " .env"
		out := r.run("--output-format", "json", "--verify", verify, "--prompt", "go")
		if !strings.Contains(out, passed) {
			t.Errorf("got %s", out)
		}
	})
	t.Run("resumed", func(t *testing.T) {
		out, _ := r.command("--output-format", "json", "--resume", "--prompt", "again").CombinedOutput()
		if !strings.Contains(string(out), passed) {
			t.Errorf("got %s", out)
		}
	})
	if strings.Contains(r.storedText(), nestedSecret) {
		t.Error("the record has the secret")
	}
}

// A model can learn a secret in another form, and spell it out. The stored reply must stay as it is, for replay.
func TestASecretInAReplyIsNotShown(t *testing.T) {
	r := newRig(t, "anthropic", 100_000, scripted.Turns(say("The token is "+nestedSecret+".")))
	r.write(".env", "API_TOKEN="+nestedSecret+"\n")
	shown := r.run("--output-format", "stream-json", "--prompt", "go")

	export := r.command()
	export.Args = []string{"exarch", "export"}
	exported, err := export.Output()
	r.must(err)
	for _, text := range []string{shown, string(exported)} {
		if strings.Contains(text, nestedSecret) || !strings.Contains(text, "The token is [redacted:API_TOKEN].") {
			t.Errorf("got %s", text)
		}
	}
}

func TestAStalledReaderHoldsUpNoAgent(t *testing.T) {
	const steps = 30 // of 9 KB each, which is more than a pipe holds
	finished := make(chan struct{})
	r := newRig(t, "anthropic", 1_000_000, func(request scripted.Request) scripted.Turn {
		if len(request.Messages) < 2*steps {
			return call("seq %d 2000", len(request.Messages))
		}
		close(finished)
		return say("Done.")
	})
	unread, stdout, err := os.Pipe()
	r.must(err)
	cmd := r.command("--output-format", "stream-json", "--prompt", "go")
	cmd.Stdout = stdout
	r.must(cmd.Start())
	stdout.Close()
	defer cmd.Wait()
	defer unread.Close()

	select {
	case <-finished:
	case <-time.After(30 * time.Second):
		t.Errorf("the agent stopped after %d requests", len(r.server.Requests()))
	}
}

func TestStreamedEventsAreTheRecordsLines(t *testing.T) {
	r := newRig(t, "anthropic", 100_000, scripted.Turns(call("echo '<é>' > a"), say("Done.")))
	streamed, err := r.command("--output-format", "stream-json", "--prompt", "go").Output()
	r.must(err)
	if !strings.HasPrefix(string(streamed), r.storedText()) {
		t.Errorf("streamed:\n%s\nstored:\n%s", streamed, r.storedText())
	}
}

func TestASecretThatComesLaterIsHiddenToo(t *testing.T) {
	late := []string{"Lt93kfAq02mZx81PwoE4", "Ap71jdQz55nBx20RrtY6", "Pr62hhWc09kLs47MmuV3", "Gn58ddTe31xCv96KkiB0"}
	var r *rig
	turns := scripted.Turns(
		call("echo nothing yet"),
		call("edit-replace .env MODE=old MODE=new; cat .env new/deep/.env"),
		call(`sh -c 'echo MADE_TOKEN=$(cat parts | tr -d " ") > made.env; cat made.env'`),
		say("Done."),
	)
	r = newRig(t, "completions", 200_000, func(request scripted.Request) scripted.Turn {
		if strings.Contains(request.Last(), "nothing yet") {
			r.write("new/deep/.env", "NEW_TOKEN="+late[0]+"\n")
			r.write(".env", "ADDED_TOKEN="+late[1]+"\nOTHER_TOKEN="+late[2]+"\nMODE=old\n")
		}
		return turns(request)
	})
	r.write(".env", "MODE=old\n")
	r.write("parts", late[3][:10]+" "+late[3][10:])

	shown := r.run("--output-format", "stream-json", "--prompt", "go") + r.storedText()
	for _, request := range r.server.Requests() {
		shown += string(request.Body)
	}
	for i, name := range []string{"NEW_TOKEN", "ADDED_TOKEN", "OTHER_TOKEN", "MADE_TOKEN"} {
		if strings.Contains(shown, late[i]) || !strings.Contains(shown, "[redacted:"+name+"]") {
			t.Errorf("%s was not hidden", name)
		}
	}
}
