package policy

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/internal/claude"
	"github.com/exarch-go/exarch/internal/rules"
)

const rulesLayer = "the deny and ask rules of Claude Code's settings"

// RuleSource says whose settings for Claude Code narrow the grant. The zero value names none.
type RuleSource struct {
	// User is the directory of the user's own settings.
	User string
	// Project and Dir are where the user started, which is not where the work is done if that is in a copy.
	Project, Dir string
	// HideValues keeps all the values in a .env file from being shown or recorded.
	HideValues func(path string)
}

// addRules puts the world under the deny and ask rules, if there are any. It returns the settings files
// that the agent could otherwise change unnoticed.
func (a *Authority) addRules() (unprotected []string, err error) {
	source := a.options.Rules
	settings, err := claude.Load(source.User, source.Project, source.Dir)
	kept, keptErr := a.loadKeptRules()
	if err := cmp.Or(err, keptErr); err != nil {
		return nil, fmt.Errorf("%w. Nothing was run, since it may hold rules that keep files from the agent", err)
	}
	settings = append(settings, kept...)
	hasRules := func(s claude.Settings) bool { return len(s.Deny)+len(s.Ask)+len(s.Sandboxed) > 0 }
	settings = slices.DeleteFunc(settings, func(s claude.Settings) bool { return !hasRules(s) })
	if len(settings) == 0 {
		return nil, nil
	}

	set, err := rules.New(settings, a.ruleOptions())
	if err != nil {
		return nil, err
	}
	for _, warning := range set.Warnings {
		a.notify(warning)
	}
	if slices.ContainsFunc(set.Entries, func(e *rules.Entry) bool { return e.Unused == noSandbox }) {
		a.notify("the rules about files in Claude Code's settings do not hold, since " + noSandbox)
	}
	a.opener.use(set)
	a.World = a.World.UnderRules(rulesLayer, set)

	for _, file := range settings {
		if real := grant.RealPath(file.Path); file.Root != source.Project && a.writable(real) {
			unprotected = append(unprotected, real)
		}
	}
	return unprotected, nil
}

const noSandbox = "--base dangerous has no sandbox"

func (a *Authority) ruleOptions() rules.Options {
	source := a.options.Rules
	stack := a.World.Stack()
	options := rules.Options{
		Home:          a.frame.Home,
		Project:       source.Project,
		Dir:           source.Dir,
		Trees:         slices.Concat(a.added.write, a.added.read),
		Readable:      func(path string) bool { return stack.Verdict(grant.Read, path) == grant.Allow },
		Open:          a.options.Open,
		Yes:           a.options.Yes,
		OnOpenSecrets: source.HideValues,
	}
	if a.Project != "" {
		options.Trees = append(options.Trees, a.Project)
	}
	if a.Project != source.Project {
		options.Copy = a.Project
	}
	if !stack.Restricts(grant.Write) {
		options.NoFiles = noSandbox
	}
	return options
}

// setRows describes the rules for the user, by what enforces them.
func (a *Authority) setRows(set *rules.Set) []Row {
	var files, commands, others, unused []string
	for _, e := range set.Entries {
		text := e.Verdict.String() + " " + e.String()
		switch kind := e.Kind(); {
		case e.Unused != "":
			unused = append(unused, text+" ("+e.Unused+")")
		case kind == claude.Reading || kind == claude.Editing:
			files = append(files, text)
		case kind == claude.Running:
			commands = append(commands, text)
		default:
			others = append(others, text)
		}
	}
	var table ruleTable
	table.addIfAny("from", showEach(set.Entries, func(e *rules.Entry) string { return e.Source }))
	table.addIfAny("files", files)
	table.addIfAny("which are", a.closedPaths(set))
	table.addIfAny("commands", commands)
	if len(commands) > 0 {
		const limit = "(these bind only what ral starts, and not what a program starts in turn)"
		table.rows = append(table.rows, textRow(ruleColumn, limit))
	}
	table.addIfAny("tools", others)
	table.addIfAny("not in full", unused)
	return table.rows
}

// closedPaths names the paths that the rules keep from programs now.
func (a *Authority) closedPaths(set *rules.Set) (names []string) {
	for _, path := range set.Paths() {
		if _, decision := a.opener.refusal(path); decision.Verdict == grant.Deny {
			names = append(names, set.Show(path))
		}
	}
	return names
}
