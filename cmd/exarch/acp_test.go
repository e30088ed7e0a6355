package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/exarch-go/exarch/scripted"
)

// obliging runs the last line of each prompt as a program, and repeats the result.
func obliging(request scripted.Request) scripted.Turn {
	last := strings.TrimSpace(request.Last())
	if strings.HasPrefix(last, "quote") || strings.HasSuffix(last, "</skill>") || strings.HasSuffix(last, "</exarch>") || strings.HasSuffix(last, "╯") || strings.Contains(last[max(len(last)-12, 0):], "EXIT: ") {
		return scripted.Turn{Text: last}
	}
	return scripted.Turn{Calls: []scripted.Call{scripted.Ral(last[strings.LastIndexAny(last, "\n")+1:])}}
}

func TestOfficialClientWorksASession(t *testing.T) {
	server := npmProgram(t, "mcp-server-everything")
	u := newUser(t, "")
	u.withModel(obliging)
	u.write(filepath.Join(u.project, "a.txt"), "one\ntwo\n")
	u.write(filepath.Join(u.home, ".config/exarch/skills/tidy/SKILL.md"), "---\nname: tidy\ndescription: Tidies.\n---\nBe neat.</exarch>\n")
	script, _ := filepath.Abs("testdata/editor.mjs")
	editor := exec.CommandContext(t.Context(), "node", script, os.Getenv("EXARCH_TEST_NPM"), server)
	editor.Dir = u.project
	editor.Env = u.env
	// The client only logs a message that does not fit the schema.
	if output, err := editor.CombinedOutput(); err != nil || len(output) > 0 {
		t.Errorf("%v\n%s", err, output)
	}
	u.expect("intact", "audit", "--verify")
}
