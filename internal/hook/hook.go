// Package hook runs the user's own commands at fixed points in a session.
//
// They speak Claude Code's contract, so that scripts written for it work unchanged: a hook reads JSON that describes
// the moment, and answers with its exit status or with JSON. exarch's model has one tool, and not Claude Code's many,
// so hooks are shown the effects of its programs under those tools' names: see [Use].
//
// A session has one [Set], and each of its agents an [Agent]. Both are nil for a user who has no hooks,
// and their methods then do nothing.
package hook

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/exarch-go/exarch/internal/phrase"
	"github.com/exarch-go/exarch/ral/diag"
)

// An Event is a point at which hooks run.
type Event string

// The events have Claude Code's names, since scripts read them.
const (
	SessionStart       Event = "SessionStart"
	UserPromptSubmit   Event = "UserPromptSubmit"
	PreToolUse         Event = "PreToolUse"
	PermissionRequest  Event = "PermissionRequest"
	PostToolUse        Event = "PostToolUse"
	PostToolUseFailure Event = "PostToolUseFailure"
	PreCompact         Event = "PreCompact"
	SubagentStart      Event = "SubagentStart"
	SubagentStop       Event = "SubagentStop"
	Stop               Event = "Stop"
	Notification       Event = "Notification"
	SessionEnd         Event = "SessionEnd"
)

// Events lists them all.
func Events() []Event {
	return []Event{
		SessionStart, UserPromptSubmit, PreToolUse, PermissionRequest, PostToolUse, PostToolUseFailure,
		PreCompact, SubagentStart, SubagentStop, Stop, Notification, SessionEnd,
	}
}

// IsAboutTools reports whether the event's matchers name tools.
func (e Event) IsAboutTools() bool {
	return e == PreToolUse || e == PermissionRequest || e == PostToolUse || e == PostToolUseFailure
}

// Guards reports whether the event's hooks decide if something may happen.
func (e Event) Guards() bool { return e == PreToolUse || e == UserPromptSubmit }

const (
	defaultTimeout = 10 * time.Minute
	// guardTimeout is shorter, because a guard that hangs holds up every command.
	guardTimeout = time.Minute
	// endTimeout is shorter still, because the user is waiting to leave.
	endTimeout = 5 * time.Second
)

// A Hook is one command of the user's, and when it runs.
type Hook struct {
	Event Event
	// Matcher is a list of names, such as Edit|Write, or else a regular expression. Empty and * match everything.
	Matcher string
	// If is a permission rule, such as Bash(git push *), that a use of a tool must match too.
	If string
	// Command is for a shell. If Args is not nil, it is a program, and no shell is used.
	Command string
	Args    []string
	Timeout time.Duration // zero for the event's default
	// Outside has it run with the user's own authority.
	Outside bool
	// Async has it run in the background, where it can block nothing.
	Async bool
	// FailOpen lets a guard's failure pass.
	FailOpen bool
}

// Check says why the hook cannot be used.
func (h Hook) Check() error {
	if !slices.Contains(Events(), h.Event) {
		return unknownEvent(h.Event)
	}
	switch {
	case strings.TrimSpace(h.Command) == "":
		return errors.New("the hook's command is empty")
	case strings.Contains(h.Line(), "\x00"):
		return errors.New("the hook's command holds a NUL, which no program can be given")
	case h.Timeout < 0:
		return errors.New("`timeout` is in seconds, and cannot be negative")
	case h.If != "" && !h.Event.IsAboutTools():
		return fmt.Errorf("`if` is about the use of a tool, and %s has none", h.Event)
	}
	if _, err := parseCondition(h.If); err != nil {
		return err
	}
	if _, err := parseMatcher(h.Matcher); err != nil || !h.Event.IsAboutTools() {
		return err
	}
	// A guard that can never run would be trusted all the same.
	mayNameServer := phrase.Mentions(h.Matcher, "mcp", "__", ".*", ".+") && !strings.Contains(h.Matcher, toolBash+"(")
	if !slices.ContainsFunc(Tools(), h.Sees) && !mayNameServer {
		return fmt.Errorf("the matcher %q takes no tool; hooks see %s and mcp__SERVER__TOOL, "+
			"and `if` looks at their arguments", h.Matcher, strings.Join(Tools(), ", "))
	}
	return nil
}

func unknownEvent(unknown Event) error {
	var names []string
	for _, event := range Events() {
		names = append(names, string(event))
	}
	if near := diag.Nearest(string(unknown), slices.Values(names)); near != "" {
		return fmt.Errorf("there is no event `%s`; did you mean `%s`?", unknown, near)
	}
	return fmt.Errorf("there is no event `%s`; choose from %s", unknown, strings.Join(names, ", "))
}

// Sees reports whether the hook's matcher takes a name, such as a tool's.
func (h Hook) Sees(name string) bool {
	matches, err := parseMatcher(h.Matcher)
	return err == nil && matches(name)
}

// Line is the command as the user would type it.
func (h Hook) Line() string {
	if h.Args == nil {
		return h.Command
	}
	return commandLine(append([]string{h.Command}, h.Args...))
}

// String names the hook in a message.
func (h Hook) String() string {
	const longest = 80
	if h.IsRule() {
		return fmt.Sprintf("the rule `%s`", diag.Clip(h.If, longest))
	}
	return fmt.Sprintf("the %s hook `%s`", h.Event, diag.Clip(strings.Join(strings.Fields(h.Line()), " "), longest))
}

func (h Hook) timeout() time.Duration {
	switch {
	case h.Event == SessionEnd:
		return cmp.Or(h.Timeout, endTimeout)
	case h.Event.Guards() || h.Event == PermissionRequest:
		return cmp.Or(h.Timeout, guardTimeout)
	}
	return cmp.Or(h.Timeout, defaultTimeout)
}

// parseMatcher returns the test that a matcher stands for.
func parseMatcher(matcher string) (func(name string) bool, error) {
	const inLists = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-|, "
	matcher = strings.TrimSpace(matcher)
	if matcher == "" || matcher == "*" {
		return func(string) bool { return true }, nil
	}
	if strings.Trim(matcher, inLists) == "" {
		names := strings.FieldsFunc(matcher, func(r rune) bool { return r == '|' || r == ',' || r == ' ' })
		return func(subject string) bool {
			// The name of an MCP server stands for its tools.
			isSubject := func(name string) bool {
				return name == subject || (strings.HasPrefix(name, "mcp__") && strings.HasPrefix(subject, name+"__"))
			}
			return slices.ContainsFunc(names, isSubject)
		}, nil
	}
	pattern, err := regexp.Compile(matcher)
	if err != nil {
		return nil, fmt.Errorf("the matcher is neither names such as 'Edit|Write' nor a regular expression: %w", err)
	}
	return pattern.MatchString, nil
}
