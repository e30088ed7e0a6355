package tui

import "github.com/exarch-go/exarch/internal/paint"

// pointers returns the commands that people type out of habit from other agents.
// They are offered only when typed in full, and the user's own commands of those names come first.
func (c *commands) pointers() []command {
	pointer := func(name, advice string) command {
		show := func(string) {
			c.viewport.add(paragraph(paint.Faint.Of("exarch has no /" + name + ". " + advice)))
		}
		return command{name: name, arguments: "[TEXT]", summary: advice, isPointer: true, run: show}
	}
	const grant = "/policy shows what the agent may do, and /add-dir adds a directory. " +
		"Start exarch with --base or --ask for more or less."
	return []command{
		pointer("mcp", "'exarch mcp' lists your servers, and 'exarch mcp probe' their tools. "+
			"They go under `mcp` in your config; 'exarch import' copies those that you have."),
		pointer("status", "See /model, /cost, /context and /policy; 'exarch doctor' checks the installation."),
		pointer("permissions", grant),
		pointer("approvals", grant),
		pointer("memory", "Instructions go in AGENTS.md or CLAUDE.md, and /init drafts one. "+
			"The agent's own notes are in memory/ in exarch's state directory."),
		pointer("agents", "Each file in .claude/agents or ~/.claude/agents is a kind of sub-agent. "+
			"Tab shows those that are running, and /ps the background tasks."),
		pointer("hooks", "Hooks go under `hooks` in your config; 'exarch import' copies those that you have."),
	}
}
