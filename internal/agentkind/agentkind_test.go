package agentkind

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/sandbox/guard"
)

func TestDefinitions(t *testing.T) {
	home := grant.RealPath(t.TempDir())
	for name, text := range map[string]string{
		"project/.claude/agents/team/a.md": "---\r\nname: Code Reviewer\r\ndescription: Use when: asked\r\n" +
			"tools: Read, Bash(git diff:*)\r\nmodel: Haiku\r\nmaxTurns: 7\r\nisolation: worktree\r\n" +
			"permissionMode: bypassPermissions\r\nskills: [pdf]\r\n---\r\nReview.",
		"project/.claude/agents/README.md": "About our agents.",
		"project/.claude/agents/open.md":   "---\nname: open\ntools: Read\nNo end.",
		"project/.claude/agents/denied.md": "---\nname: denied\n---",
		".claude/agents/b.md":              "---\nname: code-reviewer\n---\nHidden by the project's.",
		".claude/agents/mine.md":           "---\ndescription: Mine.\n---",
	} {
		os.MkdirAll(filepath.Dir(filepath.Join(home, name)), 0o700)
		if err := os.WriteFile(filepath.Join(home, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	own := guard.Own([]string{"HOME=" + home, "TMPDIR=" + t.TempDir()})
	defer own.Close()
	denied := grant.Place{Anchor: "home", Path: "project/.claude/agents/denied.md"}
	w, err := own.Narrow(grant.Spec{FS: &grant.FSSpec{Deny: []grant.Place{denied}}}, "")
	if err != nil {
		t.Fatal(err)
	}

	kinds, problems := Find(t.Context(), w, filepath.Join(home, "project"), filepath.Join(home, ".claude"))
	tools := &event.Tools{Of: "the definition of the agent code-reviewer", Only: []string{"Read", "Bash(git diff:*)"}}
	reviewer := &Kind{Name: "code-reviewer", Description: "Use when: asked", Tools: tools, Model: "haiku", MaxTurns: 7}
	reviewer.OwnTree = true
	reviewer.Instructions = "Review.\n\nFirst read these with `skill NAME`: pdf"
	if !reflect.DeepEqual(kinds, Kinds{reviewer, {Name: "mine", Description: "Mine."}}) || len(problems) != 2 {
		t.Errorf("got %+v, and %v", kinds, problems)
	}
	if kind, err := kinds.Named("Explore"); err != nil || !kind.ReadOnly {
		t.Errorf("Explore is %+v, %v", kind, err)
	}
	if _, err := kinds.Named("reviewer"); err == nil || !strings.Contains(err.Error(), "code-reviewer, mine") {
		t.Errorf("got %v", err)
	}
}
