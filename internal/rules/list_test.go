package rules

import (
	"path/filepath"
	"testing"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/internal/markdown"
)

func TestListsOfTools(t *testing.T) {
	o := newHome(t)
	write := func(name string) grant.Request {
		return grant.Request{Kind: grant.Write, Target: filepath.Join(o.Project, name), ByShell: true}
	}
	call := func(target string) grant.Request { return grant.Request{Kind: grant.Call, Target: target} }
	tool := func(target string) grant.Request { return grant.Request{Kind: grant.Tool, Target: target} }
	cases := []struct {
		field            string
		allowed, refused grant.Request
		changesNothing   bool
	}{
		{"tools: Read, Grep", command("git log"), command("sed -i s/a/b/ f"), true},
		{"tools: Read", tool(UsingSkill("a").Target), tool(Delegating("a").Target), true},
		{"tools: Bash(git add *) Read", command("sh -c git add . && ls"), command("sh -c git add .; rm f"), false},
		{"tools: [Bash]", command("make"), write("README"), false},
		{"tools:\n- Edit(docs/**)", write("docs/a"), write("README"), false},
		{"tools: mcp__db__query", call("db/"), call("db/drop"), true},
		{"tools: WebFetch", tool(Fetching("a.test").Target), tool(Searching().Target), true},
		{"tools: Read(", command("ls"), write("new"), true},
		{"disallowedTools: Write, NotebookEdit", write("README"), write("new"), false},
		{"disallowed-tools: Edit, Bash", call("db/drop"), command("ls"), true},
		{"tools: '*'\ndisallowedTools: Bash(rm *)", write("new"), command("nice rm f"), false},
	}
	for _, c := range cases {
		fields, _ := markdown.Split("---\n" + c.field + "\n---")
		list := NewList(ToolsIn(fields, "tools", "a test"), grant.Frame{Home: o.Home}, o.Project)
		allowed := list.Decide(c.allowed).Verdict
		refused := list.Decide(c.refused).Verdict
		if allowed != grant.Allow || refused != grant.Deny || list.ChangesNothing() != c.changesNothing {
			t.Errorf("%q: got %v, %v and %t", c.field, allowed, refused, list.ChangesNothing())
		}
	}
}
