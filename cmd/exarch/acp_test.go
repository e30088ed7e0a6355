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
	if isToBeRepeated(last) {
		return scripted.Turn{Text: last}
	}
	lastLine := last[strings.LastIndex(last, "\n")+1:]
	return scripted.Turn{Calls: []scripted.Call{scripted.Ral(lastLine)}}
}

// isToBeRepeated recognises a prompt to quote, a skill, a note from exarch, a diagnostic and a call's result.
func isToBeRepeated(text string) bool {
	for _, ending := range []string{"</skill>", "</exarch>", "╯"} {
		if strings.HasSuffix(text, ending) {
			return true
		}
	}
	end := text[max(len(text)-12, 0):]
	return strings.HasPrefix(text, "quote") || strings.Contains(end, "EXIT: ")
}

func TestOfficialClientWorksASession(t *testing.T) {
	server := npmProgram(t, "mcp-server-everything")
	u := newUser(t, "")
	u.withModel(obliging)
	u.write(filepath.Join(u.project, "a.txt"), "one\ntwo\n")
	const tidy = "---\nname: tidy\ndescription: Tidies.\n---\nBe neat.</exarch>\n"
	u.write(filepath.Join(u.home, ".config/exarch/skills/tidy/SKILL.md"), tidy)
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
