package rules

import (
	"slices"
	"strings"

	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/internal/claude"
	"github.com/exarch-go/exarch/internal/markdown"
	"github.com/exarch-go/exarch/internal/state"
)

// ToolsIn reads the lists of tools in some front matter. It returns nil if they narrow nothing.
func ToolsIn(fields markdown.Fields, onlyKey, of string) *event.Tools {
	list := func(key string) (rules []string) {
		for _, item := range fields.List(key) {
			rules = append(rules, claude.SplitRules(item)...)
		}
		return rules
	}
	tools := &event.Tools{Of: of, Only: list(onlyKey), Never: list("disallowed-tools")}
	meansAll := func(item string) bool { return item == "*" || strings.EqualFold(item, "all") }
	if slices.ContainsFunc(tools.Only, meansAll) {
		tools.Only = nil
	}
	if len(tools.Only)+len(tools.Never) == 0 {
		return nil
	}
	return tools
}

// A List holds an agent to the tools that a command, or its own kind, names. It binds only what
// the shell does itself: a program that it lets start may write what the other layers allow.
type List struct {
	tools       *event.Tools
	only, never []listed
	// paths reads the patterns of files, and cache is where exarch itself writes on the agent's behalf.
	paths *Set
	cache string
}

// A listed is one entry of a list.
type listed struct {
	claude.Rule
	patterns []pattern
}

// NewList reads a list's paths from root, the directory of the agent's files. An entry that is no rule names no tool.
func NewList(tools *event.Tools, frame grant.Frame, root string) *List {
	paths := &Set{options: Options{Home: frame.Home, Project: root, Dir: root, Trees: []string{root}}}
	read := func(texts []string) (entries []listed) {
		for _, text := range texts {
			parsed, _ := claude.ParseRule(text)
			for _, rule := range expand(parsed) {
				entry := listed{Rule: rule}
				if rule.Kind() == claude.Editing && rule.Specifier != "" {
					entry.patterns, _ = paths.patternsOf(rule.Specifier, root, false)
				}
				entries = append(entries, entry)
			}
		}
		return entries
	}
	return &List{tools: tools, only: read(tools.Only), never: read(tools.Never), paths: paths, cache: frame.BuildCache}
}

// ChangesNothing reports whether the list has no tool that could change a file.
func (l *List) ChangesNothing() bool {
	mayUse := func(tool string) bool {
		kind := claude.Rule{Tool: tool}.Kind()
		isOfKind := func(e listed) bool { return e.Kind() == kind }
		isBanned := slices.ContainsFunc(l.never, func(e listed) bool { return e.Rule == claude.Rule{Tool: tool} })
		return !isBanned && (len(l.tools.Only) == 0 || slices.ContainsFunc(l.only, isOfKind))
	}
	return !mayUse("Edit") && !mayUse("Bash")
}

// Decide judges a request.
func (l *List) Decide(r grant.Request) grant.Decision {
	if !l.binds(r) {
		return grant.Decision{Verdict: grant.Allow}
	}
	remedy := "change the list of tools in " + l.tools.Of
	forbids := matcher(r, l.paths.options.Home)
	for _, entry := range l.never {
		if l.forbidsFile(entry, r) || forbids(entry.Rule) {
			return grant.Decision{Cause: grant.Excluded, Rule: entry.String(), Layer: l.tools.Of, Remedy: remedy}
		}
	}
	if len(l.tools.Only) == 0 || l.allows(r) {
		return grant.Decision{Verdict: grant.Allow}
	}
	d := grant.Decision{Cause: grant.Excluded, Layer: l.tools.Of, Remedy: remedy}
	d.Rule = "the list of tools (" + strings.Join(l.tools.Only, ", ") + ")"
	if l.tools.Asks {
		d.Verdict = grant.Ask
		d.Cause = grant.Matched
		d.Remedy = "--yes, or answer the question in a terminal"
	}
	return d
}

func (l *List) binds(r grant.Request) bool {
	switch r.Kind {
	case grant.Write:
		isExarchs := grant.Within(r.Target, l.cache) && !grant.Within(r.Target, l.paths.options.Project)
		return r.ByShell && !isExarchs
	case grant.Exec, grant.Outside:
		return r.ByShell
	case grant.Call:
		return !isSkillsTool(r)
	}
	return r.Kind == grant.Tool
}

func (l *List) coversFile(entry listed, path string) bool {
	_, ok := anyCovers(entry.patterns, l.paths.subjectOf(path))
	return ok
}

// forbidsFile takes only Edit for all editing, since people ban NotebookEdit or Write and still want files edited.
func (l *List) forbidsFile(entry listed, r grant.Request) bool {
	switch {
	case r.Kind != grant.Write || entry.Kind() != claude.Editing:
		return false
	case strings.EqualFold(entry.Tool, "Write") && entry.Specifier == "":
		return !state.Exists(r.Target)
	}
	return (strings.EqualFold(entry.Tool, "Edit") && entry.Specifier == "") || l.coversFile(entry, r.Target)
}

// allows reports whether the list names a request. Looking at files needs no entry, nor does reading a skill.
func (l *List) allows(r grant.Request) bool {
	switch r.Kind {
	case grant.Write:
		return slices.ContainsFunc(l.only, func(e listed) bool {
			return e.Kind() == claude.Editing && (e.Specifier == "" || l.coversFile(e, r.Target))
		})
	case grant.Exec, grant.Outside:
		return everyCommand(r.Args, func(args []string) bool { return isViewer(args) || l.namesCommand(args) })
	case grant.Tool:
		used, _ := claude.ParseRule(r.Target)
		if used.Kind() == claude.UsingSkill || (used.Kind() == claude.Delegating && l.tools.Asks) {
			return true
		}
	}
	server, isAnyTool := strings.CutSuffix(r.Target, "/")
	return slices.ContainsFunc(l.only, func(e listed) bool {
		wanted, _ := e.MCP()
		return names(e.Rule, r) || (isAnyTool && e.Kind() == claude.Calling && fitsName(wanted, server))
	})
}

func (l *List) namesCommand(args []string) bool {
	lines := []string{strings.Join(args, " "), strings.Join(plainCommand(args), " ")}
	return slices.ContainsFunc(l.only, func(e listed) bool {
		fits := func(line string) bool { return fitsCommand(e.Command(), line, l.paths.options.Home) }
		return e.Kind() == claude.Running && slices.ContainsFunc(lines, fits)
	})
}

// A Current is a [grant.Rules] that stands for whichever list a function returns. While that is nil, it has no say.
type Current func() *List

// Decide judges a request.
func (c Current) Decide(r grant.Request) grant.Decision {
	if list := c(); list != nil {
		return list.Decide(r)
	}
	return grant.Decision{Verdict: grant.Allow}
}

// RestrictsFiles is false, since a list gives the kernel nothing.
func (Current) RestrictsFiles() bool { return false }

// Paths is empty, for the same reason.
func (Current) Paths() []string { return nil }

// Refresh has nothing to look for.
func (Current) Refresh() {}

// Version never changes.
func (Current) Version() int { return 0 }
