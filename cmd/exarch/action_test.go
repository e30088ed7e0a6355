//go:build unix

package main

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/exarch-go/exarch/scripted"
)

const jobToken = "the-jobs-own-0123456789"

// An actionRun is what the GitHub Action left behind.
type actionRun struct{ log, outputs, comment string }

// runAction runs the action's script as the runner would, against a stand-in for GitHub in which only "owner" may
// write. Each input is NAME=VALUE.
func runAction(r *rig, eventName string, event object, inputs ...string) actionRun {
	if _, err := exec.LookPath("node"); err != nil {
		r.Skip("node is not installed")
	}
	posted := make(chan string, 1)
	routes := http.NewServeMux()
	routes.HandleFunc("GET /repos/o/r/collaborators/{user}/permission", func(w http.ResponseWriter, req *http.Request) {
		permissions := map[string]string{"owner": "admin", "stranger": "read"}
		json.NewEncoder(w).Encode(object{"permission": permissions[req.PathValue("user")]})
	})
	routes.HandleFunc("POST /repos/o/r/issues/7/comments", func(w http.ResponseWriter, req *http.Request) {
		var comment struct{ Body string }
		json.NewDecoder(req.Body).Decode(&comment)
		if req.Header.Get("Authorization") == "Bearer "+jobToken {
			posted <- comment.Body
		}
		w.Write([]byte("{}"))
	})
	site := httptest.NewServer(routes)
	defer site.Close()

	temp := r.TempDir()
	encoded, _ := json.Marshal(event)
	r.must(os.WriteFile(temp+"/event", encoded, 0o600))
	script, _ := filepath.Abs("../../integrations/github/main.mjs")
	cmd := exec.Command("node", script)
	cmd.Dir = r.project
	cmd.Env = append(r.command().Env, "GITHUB_API_URL="+site.URL, "GITHUB_REPOSITORY=o/r", "RUNNER_TEMP="+temp,
		"GITHUB_EVENT_NAME="+eventName, "GITHUB_EVENT_PATH="+temp+"/event", "GITHUB_OUTPUT="+temp+"/output",
		"GITHUB_STEP_SUMMARY="+temp+"/summary", "INPUT_GITHUB-TOKEN="+jobToken)
	for _, input := range inputs {
		cmd.Env = append(cmd.Env, "INPUT_"+input)
	}
	log, err := cmd.CombinedOutput()
	if err != nil {
		r.Fatalf("%v\n%s", err, log)
	}
	outputs, _ := os.ReadFile(temp + "/output")
	run := actionRun{log: string(log), outputs: string(outputs)}
	if len(posted) > 0 {
		run.comment = <-posted
	}
	return run
}

func TestTheActionRunsATaskForWritersAlone(t *testing.T) {
	const odd = "$(touch ran) `touch ran` '; touch ran; '"
	turns := scripted.Turns(call("printenv > seen; echo new > f"), say("All mended."))
	r := newRig(t, "anthropic", 200_000, turns)
	comment := func(from, text string) object {
		issue := object{"number": 7, "title": "Title " + odd, "body": "It is broken."}
		return object{"sender": object{"login": from}, "comment": object{"body": text}, "issue": issue}
	}
	for _, event := range []object{comment("stranger", "/exarch mend it"), comment("owner", "/exarchy")} {
		if run := runAction(r, "issue_comment", event); !strings.Contains(run.outputs, "skipped") || run.comment != "" {
			t.Fatalf("got %+v", run)
		}
	}

	run := runAction(r, "issue_comment", comment("owner", "/exarch\r\n--yes "+odd), "ARGS=--verify\ngrep new f")
	if !strings.Contains(run.comment, "All mended.") || !strings.Contains(run.comment, "grep new f") {
		t.Errorf("the comment is %q", run.comment)
	}
	if !strings.HasPrefix(run.log, "::stop-commands::") || !strings.Contains(run.outputs, "\nAll mended.\n") {
		t.Errorf("got %+v", run)
	}
	if sent := string(r.server.Requests()[0].Body); strings.Count(sent, odd) != 2 {
		t.Error("the model did not get the comment and the title as they were written")
	}
	seen, _ := os.ReadFile(r.project + "/seen")
	if _, err := os.Stat(r.project + "/ran"); err == nil || len(seen) == 0 || strings.Contains(string(seen), "INPUT_") {
		t.Errorf("the event's text was run, or the agent had the inputs:\n%s", seen)
	}
}

func TestTheActionPostsAReview(t *testing.T) {
	r := newRig(t, "anthropic", 200_000, func(scripted.Request) scripted.Turn { return say("Fine by me.") })
	r.write("f", "one\n")
	commit := exec.Command("sh", "-c", "git init -q && git add f && git -c user.name=t -c user.email=t@t commit -qm f")
	commit.Dir = r.project
	commit.Env = r.command().Env
	r.must(commit.Run())
	r.write("f", "two\n")
	event := object{"pull_request": object{"number": 7, "base": object{"sha": "HEAD"}}}
	if run := runAction(r, "pull_request", event, "MODE=review"); !strings.Contains(run.comment, "1 file changed") {
		t.Errorf("got %+v", run)
	}
}
