package tui

import (
	"cmp"
	"slices"
	"strings"

	"github.com/exarch-go/exarch"
	"github.com/exarch-go/exarch/internal/report"
)

// commands runs the lines that start with a slash. This file has their table.
// The commands themselves are in the files whose names start with "commands_".
type commands struct {
	connection *connection
	terminal   *terminal
	viewport   *viewport
	prompt     *promptEditor
	dialogs    *dialogStack
	tasks      *tasks
	opener     *opener
	board      *board
	shell      *userShell
	// onStarted is called with a background task that has just been started.
	onStarted func(exarch.TaskStatus)
	// goBack leaves a task that was opened from the board. It is nil at the user's first desk.
	goBack func()
}

// A command is one row of that table.
type command struct {
	name string
	// arguments is as the help shows it. Optional ones are in brackets.
	arguments string
	summary   string
	needs     requirement
	// keepsView is for a command about what is on screen. Any other first goes back to the main agent's view.
	keepsView bool
	// talks is for a command that sends something to a model.
	talks bool
	// isPointer is for another agent's command, which only says what exarch has instead.
	isPointer bool
	// reach says which sessions it is for.
	reach reach
	run   func(arguments string)
}

// A requirement is what must hold before a command can run.
type requirement int

const (
	needsNothing requirement = iota
	needsSession
	needsIdleSession
)

// A reach is the kinds of session that a command is for. One that needs no session is for all.
type reach int

const (
	// liveSessions are the user's own, and the background tasks that still have their copies.
	liveSessions reach = iota
	// ownSessions is for a command that opens another session.
	ownSessions
	// allSessions is for a command that a record is enough for.
	allSessions
)

func (c command) usage() string { return strings.TrimSpace("/" + c.name + " " + c.arguments) }

func (c command) needsArguments() bool {
	return c.arguments != "" && !strings.HasPrefix(c.arguments, "[")
}

func (c command) accepts(arguments string) bool {
	if arguments == "" {
		return !c.needsArguments()
	}
	return c.arguments != ""
}

// builtin returns exarch's own commands, in the order in which the help lists them.
func (c *commands) builtin() []command {
	return []command{
		{name: "help", run: c.help,
			summary: "keys and commands"},
		{name: "model", arguments: "[NAME]", needs: needsIdleSession, run: c.model,
			summary: "choose the model"},
		{name: "effort", arguments: "[LEVEL]", needs: needsIdleSession, run: c.effort,
			summary: "choose how hard the model thinks"},
		{name: "queue", arguments: "TASK", needs: needsSession, run: c.queue,
			summary: "send it when the running task has ended"},
		{name: "plan", arguments: "[TASK]", needs: needsIdleSession, run: c.plan,
			summary: "write nothing until you accept a plan"},
		{name: "send", arguments: "[TEXT]", needs: needsSession, talks: true, run: c.send,
			summary: "give the model the output of your last ! command"},
		{name: "start", arguments: "TASK", needs: needsSession, reach: allSessions, run: c.start,
			summary: "hand a task off, to run in a copy in the background"},
		{name: "ps", needs: needsSession, reach: allSessions, run: c.ps,
			summary: "open, diff, land or drop the background tasks"},
		{name: "diff", arguments: "[all]", needs: needsSession, reach: allSessions, run: c.diff,
			summary: "what the last task changed, or the session"},
		{name: "verify", arguments: "[REV]", needs: needsIdleSession, run: c.verify,
			summary: "run the tests, and compare them with HEAD or REV"},
		{name: "review", arguments: "[REV]", needs: needsIdleSession, talks: true, run: c.review,
			summary: "have a fresh agent review the changes"},
		{name: "report", arguments: "[FILE]", needs: needsSession, reach: allSessions, run: c.report,
			summary: "save the session's report for a pull request, or copy it"},
		{name: "undo", needs: needsIdleSession, run: c.undo,
			summary: "take back the last task's changes to files"},
		{name: "redo", needs: needsIdleSession, run: c.redo,
			summary: "take back the last undo"},
		{name: "rewind", needs: needsIdleSession, run: c.rewind,
			summary: "take files and conversation back to before a task"},
		{name: "resume", arguments: "[ID]", needs: needsIdleSession, reach: ownSessions, run: c.resume,
			summary: "go on with another session"},
		{name: "rename", arguments: "NAME", needs: needsSession, reach: ownSessions, run: c.rename,
			summary: "name this session, to resume it by"},
		{name: "branch", needs: needsIdleSession, reach: ownSessions, run: c.branch,
			summary: "go on in a copy of this session"},
		{name: "new", needs: needsIdleSession, reach: ownSessions, run: c.newSession,
			summary: "start another session"},
		{name: "clear", needs: needsIdleSession, run: c.clear,
			summary: "have the model forget the conversation"},
		{name: "compact", needs: needsIdleSession, talks: true, run: c.compact,
			summary: "summarise the conversation to make room"},
		{name: "context", needs: needsSession, run: c.context,
			summary: "what fills the model's window"},
		{name: "cost", needs: needsSession, reach: allSessions, run: c.cost,
			summary: "tokens, spend and limits"},
		{name: "limit", arguments: "[SCOPE] [USD]", needs: needsSession, run: c.limit,
			summary: "set the task, session or day limit"},
		{name: "policy", needs: needsSession, run: c.policy,
			summary: "what the agent may do"},
		{name: "add-dir", arguments: "PATH[:ro]", needs: needsIdleSession, run: c.addDir,
			summary: "let it work in another directory too"},
		{name: "expose", arguments: "PORT", needs: needsSession, run: c.expose,
			summary: "reach a server in the sandbox"},
		{name: "workers", arguments: report.WorkersArguments, needs: needsSession, run: c.workers,
			summary: "list or stop what runs in the background"},
		{name: "tasks", keepsView: true, run: c.taskList,
			summary: "the agent's task list"},
		{name: "copy", keepsView: true, run: c.copy,
			summary: "copy the last answer, or the picked block"},
		{name: "export", arguments: "[FILE]", needs: needsSession, reach: allSessions, run: c.export,
			summary: "save the conversation as markdown, or copy it"},
		{name: "login", needs: needsIdleSession, reach: ownSessions, run: c.login,
			summary: "sign in, or store a provider's key"},
		{name: "legend", run: c.legend,
			summary: "what the marks mean"},
		{name: "quit", run: c.quit,
			summary: "leave"},
	}
}

// all returns the built-in commands, and one for each of the session's own. Those go by their full names if they must.
func (c *commands) all() []command {
	all := c.builtin()
	if c.goBack != nil {
		back := func(string) { c.goBack() }
		all = append(all, command{name: "back", run: back, summary: "back to the board; the task goes on"})
	}
	if c.connection.session == nil {
		return append(all, c.pointers()...)
	}
	for _, skill := range c.connection.session.Skills() {
		if _, taken := findCommand(all, skill.Name); taken {
			skill.Name = skill.FullName
		}
		all = append(all, c.skillCommand(skill))
	}
	for _, pointer := range c.pointers() {
		_, isTaken := findCommand(all, pointer.name)
		if _, isOtherName := c.findByOtherName(pointer.name); !isTaken && !isOtherName {
			all = append(all, pointer)
		}
	}
	return all
}

// list returns the commands to offer.
func (c *commands) list() []command {
	return slices.DeleteFunc(c.all(), func(command command) bool { return c.whyOutOfReach(command) != "" })
}

// whyOutOfReach returns "" if a command is for this kind of session, and otherwise a hint.
func (c *commands) whyOutOfReach(command command) string {
	switch {
	case c.connection.attachment == nil, command.needs == needsNothing:
		return ""
	case command.reach == liveSessions:
		return c.connection.whyReadOnly()
	case command.reach == ownSessions:
		return "/" + command.name + " is not for a background task"
	}
	return ""
}

func findCommand(commands []command, name string) (_ command, found bool) {
	i := slices.IndexFunc(commands, func(c command) bool { return c.name == name })
	if i < 0 {
		return command{}, false
	}
	return commands[i], true
}

func (c *commands) skillCommand(skill exarch.Skill) command {
	send := func(arguments string) {
		c.tasks.send(exarch.Message{
			Text:  strings.TrimSpace("/" + skill.Name + " " + arguments),
			Files: mentionedPaths(c.prompt.editor.Draft()),
			Skill: skill.Name,
		})
	}
	// The brackets make the arguments optional, which they always are.
	arguments := cmp.Or(skill.Hint, "TEXT")
	if !strings.HasPrefix(arguments, "[") {
		arguments = "[" + arguments + "]"
	}
	return command{
		name: skill.Name, arguments: arguments, summary: skill.Description,
		needs: needsSession, talks: true, run: send,
	}
}

// findByOtherName finds the one skill or command whose full name ends so, as project:git:commit does in commit.
func (c *commands) findByOtherName(name string) (_ command, found bool) {
	isOther := func(s exarch.Skill) bool { return !strings.HasSuffix(":"+s.FullName, ":"+strings.ToLower(name)) }
	skills := slices.DeleteFunc(slices.Clone(c.connection.session.Skills()), isOther)
	if len(skills) != 1 {
		return command{}, false
	}
	skills[0].Name = skills[0].FullName
	return c.skillCommand(skills[0]), true
}

// splitCommand splits a line that starts with a slash into the command's name and its arguments.
func splitCommand(line string) (name, arguments string) {
	firstWord := strings.Fields(line)[0]
	return strings.TrimPrefix(firstWord, "/"), strings.TrimSpace(line[len(firstWord):])
}

// run runs a line that starts with a slash, and reports whether it could. If not, the hint says why.
func (c *commands) run(line string) bool {
	name, arguments := splitCommand(line)
	if name == "exit" {
		name = "quit"
	}
	command, found := findCommand(c.all(), name)
	if !found && strings.HasPrefix(name, "mcp__") {
		// A server's prompts are not known until it has started.
		command = c.skillCommand(exarch.Skill{Name: name, FullName: name})
		found = true
	}
	if !found && c.connection.session != nil {
		command, found = c.findByOtherName(name)
	}
	if !found {
		c.prompt.hint = "no such command; a space before it sends it as text"
		return false
	}
	if why := c.whyOutOfReach(command); why != "" {
		c.prompt.hint = why
		return false
	}
	if !c.require(command.needs) {
		return false
	}
	if !command.accepts(arguments) {
		c.prompt.hint = "usage: " + command.usage()
		return false
	}

	if !command.keepsView {
		c.viewport.showLatest()
	}
	command.run(arguments)
	return true
}

// require reports whether a requirement is met. If not, it tells the user.
func (c *commands) require(needs requirement) bool {
	if needs == needsIdleSession {
		return c.connection.requireIdle()
	}
	if needs == needsSession && c.connection.session == nil {
		c.prompt.hint = "the session is not open yet"
		return false
	}
	return true
}

func (c *commands) quit(string) { c.terminal.quit(nil) }
