package importer

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/internal/config"
	"github.com/exarch-go/exarch/internal/hook"
	"github.com/exarch-go/exarch/internal/phrase"
)

// A handler is one hook, as Claude Code and Codex write it.
type handler struct {
	Type, Command, If, Shell, OnFailure string
	Args                                []string
	Timeout                             seconds
	Async, AsyncRewake                  bool
}

// addHooks reads the hooks of each event.
func (s *survey) addHooks(from source, events object) {
	for _, name := range sortedKeys(events) {
		var groups []struct {
			Matcher string
			Hooks   []json.RawMessage
		}
		what := "the " + name + " hooks"
		if !s.decode(from, what, events[name], &groups) || len(groups) == 0 {
			continue
		}
		if !slices.Contains(hook.Events(), hook.Event(name)) {
			s.omit(from, what, "exarch has no such event")
			continue
		}
		for _, group := range groups {
			if group.Hooks == nil {
				s.omit(from, "one of "+what, "it has no list of `hooks`")
			}
			for _, raw := range group.Hooks {
				var h handler
				if s.decode(from, "one of "+what, raw, &h) {
					s.addHook(from, hook.Event(name), group.Matcher, h)
				}
			}
		}
	}
}

func (s *survey) addHook(from source, event hook.Event, matcher string, written handler) {
	if written.Type != "command" && written.Type != "" {
		s.omit(from, fmt.Sprintf("a %s hook of the type %s", event, written.Type), "exarch's hooks are commands")
		return
	}
	h := hook.Hook{Event: event, Matcher: matcher, If: written.If, Command: written.Command, Args: written.Args}
	h.Async = written.Async || written.AsyncRewake
	h.Matcher = withoutApplyPatch(matcher)
	if why := s.whyNotHook(h, written); why != "" {
		s.omit(from, h.String(), why)
		return
	}
	// A session lets the sandbox read the scripts that hooks name, which a repository must not choose.
	isPrivate := func(path string) bool { return !grant.Within(path, s.Project) && !isSystemFile(path) }
	if from.isRepository && slices.ContainsFunc(h.Scripts(s.Project, s.Dirs.Home), isPrivate) {
		s.omit(from, h.String(), "it names a file of yours outside the project; if you mean it, add it by hand")
		return
	}
	isSame := func(other hook.Hook) bool {
		return other.Event == h.Event && other.Matcher == h.Matcher && other.If == h.If && other.Line() == h.Line()
	}
	if slices.ContainsFunc(s.Config.Hooks, isSame) {
		s.Present++
		return
	}
	if script := s.missingFromMain(from, h); script != "" {
		s.omit(from, h.String(), s.whyNotShared(s.short(script)+" is only in this one"))
		return
	}
	if s.isClaimed(from, fmt.Sprintf("hook %q %q %q %q", h.Event, h.Matcher, h.If, h.Line())) {
		return
	}

	h.FailOpen = event.Guards() && (written.OnFailure == "continue" || onlyLogsAtHome(h))
	entry := hookRecord(h, float64(written.Timeout))
	item := Item{
		Title:     "a " + string(event) + " hook",
		Notes:     s.hookNotes(from, h, matcher),
		Additions: []config.Addition{{Under: "hooks", Source: entry.String()}},
	}
	item.IsGuard = event.Guards() && !h.Async && !h.FailOpen
	if h.IsRule() {
		item.Title = "a guard for " + h.String()
	} else if item.IsGuard {
		item.Title += ", which is a guard"
	}
	if !from.isRepository {
		entry.add("outside", "true")
		item.Outside = []config.Addition{{Project: s.entryFor(from), Under: "hooks", Source: entry.String()}}
	}
	s.offer(from, item)
}

// withoutApplyPatch puts Claude Code's two tools for edits in the place of Codex's one, and names neither twice.
func withoutApplyPatch(matcher string) string {
	const tool, edits = "apply_patch", "Edit|Write"
	if !strings.Contains(matcher, tool) {
		return matcher
	}
	names := strings.TrimSuffix(strings.TrimPrefix(matcher, "^("), ")$")
	if strings.ContainsAny(names, `^$()[\*+?.`) {
		return strings.ReplaceAll(matcher, tool, "("+edits+")")
	}
	distinct := config.Distinct(strings.Split(strings.ReplaceAll(names, tool, edits), "|"))
	return strings.Replace(matcher, names, strings.Join(distinct, "|"), 1)
}

// isSystemFile reports whether a program is where the system keeps those that every sandbox has.
func isSystemFile(path string) bool {
	return grant.WithinAny(path, []string{"/bin", "/usr", "/opt/homebrew"})
}

func hookRecord(h hook.Hook, timeout float64) (entry record) {
	entry.addText("event", string(h.Event))
	entry.addText("matcher", h.Matcher)
	entry.addText("if", h.If)
	entry.addText("command", h.Command)
	if h.Args != nil {
		entry.add("args", list(h.Args))
	}
	entry.addSeconds("timeout", timeout)
	if h.Async {
		entry.add("async", "true")
	}
	if h.FailOpen {
		entry.addText("on-failure", "continue")
	}
	return entry
}

// whyNotHook says why a hook could not work here, or is "".
func (s *survey) whyNotHook(h hook.Hook, written handler) string {
	if err := h.Check(); err != nil {
		return err.Error()
	}
	switch {
	case written.Shell == "powershell":
		return "it is written for PowerShell"
	case strings.Contains(h.Line(), "CLAUDE_PLUGIN_ROOT"):
		return "it belongs to a plugin; give its script's own path"
	case !h.Event.Guards() || h.Async:
		return ""
	}
	if program := h.Program(s.root(), s.Dirs.Home); program != "" && !s.canRun(program) {
		return fmt.Sprintf("%s is missing or not executable, and a guard that fails would block everything; "+
			"mend that, and import again", program)
	}
	return ""
}

// root is where hooks will run.
func (s *survey) root() string {
	if s.Project == "" {
		return s.Dir
	}
	return s.Project
}

func (s *survey) canRun(program string) bool {
	dirs := filepath.SplitList(s.Getenv("PATH"))
	if filepath.IsAbs(program) {
		dirs = []string{""}
	} else if strings.Contains(program, "/") {
		dirs = []string{s.root()}
	}
	return slices.ContainsFunc(dirs, func(dir string) bool {
		_, err := exec.LookPath(filepath.Join(dir, program))
		return err == nil
	})
}

// onlyLogsAtHome recognises a line that appends to a file which the sandbox cannot write, and never says no.
// As a guard it would fail each time, and block.
func onlyLogsAtHome(h hook.Hook) bool {
	line := strings.NewReplacer(" ", "", `"`, "", "{", "").Replace(h.Line())
	return phrase.Mentions(line, ">>~/", ">>$HOME") && !phrase.Mentions(line, "exit", "deny", "block")
}

// hookNotes says how a hook will differ. written is its matcher as the other agent has it.
func (s *survey) hookNotes(from source, h hook.Hook, written string) (notes []string) {
	text := h.Line()
	for _, script := range h.Scripts(s.root(), s.Dirs.Home) {
		const largestScript = 1 << 20
		if info, err := os.Stat(script); err == nil && info.Size() < largestScript {
			content, _ := os.ReadFile(script)
			text += "\n" + string(content)
		}
	}
	note := func(applies bool, words string) {
		if applies {
			notes = append(notes, words)
		}
	}
	isGuard := h.Event == hook.PreToolUse && !h.Async
	note(isGuard && (h.Sees("Edit") || h.Sees("Write")),
		"a guard on edits cannot stop a program's writes, as by sed -i; a deny rule can")
	note(isGuard && h.Sees("Read") && !h.Sees("Bash"),
		"a guard on reading cannot stop a program or a search; a deny rule can")
	note(phrase.Mentions(text, "osascript", "notify-send", "terminal-notifier", "afplay", "paplay", "say "+`"`),
		"it seems to use your desktop, which the sandbox cannot; it may need `outside: true`")
	note(!from.isRepository && phrase.Mentions(text, "> ~/", ">~/", `> "$HOME`, "> $HOME", "Path.home()", "homedir()"),
		"it seems to use your home directory, which the sandbox cannot write; it may need `outside: true`")
	note(strings.Contains(text, "CLAUDE_ENV_FILE"), "CLAUDE_ENV_FILE is not set here, so it can set no variables")
	note(phrase.Mentions(text, "$CLAUDE_TOOL_INPUT", "$CLAUDE_FILE_PATH"),
		"it reads a variable that is not set here; the tool's input is JSON on standard input")
	note(strings.Contains(written, "apply_patch"), "it is given `file_path` and the new text, and not a patch")
	return notes
}
