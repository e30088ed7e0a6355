package policy

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/exarch-go/exarch/grant"
)

func (a *Authority) showPlace(place grant.Place) string {
	if place.Anchor == "scratch" {
		return place.String()
	}
	paths := a.frame.Paths(place)
	for i, path := range paths {
		if grant.Within(path, a.frame.Home) {
			paths[i] = "~" + path[len(a.frame.Home):]
		}
	}
	return strings.Join(paths, ", ")
}

// The columns at which values start, and the width at which Show breaks a list.
const (
	summaryColumn = 9
	ruleIndent    = 2
	ruleColumn    = 15
	showWidth     = 98
)

// A Row is one line in the table that shows a grant, before it is broken to fit a width.
// The zero Row is a blank line.
type Row struct {
	Label  string   // such as "write"; headings and remarks have none
	Indent int      // the column at which the label starts
	Column int      // the column at which the items start
	Items  []string // the entries of a list, or one piece of text
}

// Lead returns what stands before the items: the label, with the spaces around it.
func (r Row) Lead() string {
	return fmt.Sprintf("%-*s", r.Column, strings.Repeat(" ", r.Indent)+r.Label)
}

// Text returns the items on one line.
func (r Row) Text() string { return strings.Join(r.Items, ", ") }

// Show returns [Authority.Rows] as text, with long lists broken between their items.
func (a *Authority) Show() string {
	var out strings.Builder
	for _, row := range a.Rows() {
		line := row.Lead()
		for i, item := range row.Items {
			switch {
			case i == 0:
				line += item
			case len(line)+len(item) > showWidth:
				out.WriteString(line + ",\n")
				line = strings.Repeat(" ", row.Column) + item
			default:
				line += ", " + item
			}
		}
		out.WriteString(line + "\n")
	}
	return out.String()
}

// Rows describes the grant for the user: the project, the sandbox and its gaps, and then each layer's rules.
func (a *Authority) Rows() []Row {
	level := a.Level()
	rows := []Row{
		{Label: "project", Column: summaryColumn, Items: []string{cmp.Or(a.Project, "none")}},
		{Label: "sandbox", Column: summaryColumn, Items: []string{level.Name + ": " + level.Summary}},
	}
	for _, gap := range level.Gaps {
		rows = append(rows, textRow(summaryColumn, "- "+gap))
	}

	stack := a.World.Stack()
	for _, layer := range stack.Layers() {
		rules := a.ruleRows(layer.Spec)
		if layer.Rules() != nil {
			rules = a.setRows(a.opener.set)
		}
		if len(rules) == 0 {
			rules = []Row{textRow(ruleIndent, "no limits")}
		}
		rows = append(rows, Row{}, textRow(0, layer.Name))
		rows = append(rows, rules...)
	}
	if stack.Restricts(grant.Write) {
		rows = append(rows, Row{},
			textRow(0, "Every layer must allow an effect. System files, what may run, and scratch need no rule."),
			textRow(0, "Files that run later, such as git's config and hooks, are written only with your yes."))
	}
	return rows
}

func textRow(column int, text string) Row { return Row{Column: column, Items: []string{text}} }

// ruleRows returns a row for each list in a layer.
func (a *Authority) ruleRows(spec grant.Spec) []Row {
	var table ruleTable
	if files := spec.FS; files != nil {
		table.addAlways("write", showEach(files.Write, a.showPlace))
		table.addAlways("read", showEach(files.Read, a.showPlace))
		table.addIfAny("ask to read", a.showOffers(files.Offers))
		table.addIfAny("ask to write", showEach(files.Ask, a.showPlace))
		table.addAlways("protect", showEach(files.Protect, a.showPlace))
		table.addAlways("deny", showEach(files.Deny, a.showPlace))
	}
	if programs := spec.Exec; programs != nil {
		table.addAlways("run", showEach(programs.Allow, a.showTarget))
		table.addIfAny("ask to run", showEach(programs.Ask, a.showTarget))
		table.addIfAny("never run", showEach(programs.Deny, a.showTarget))
	}
	addNames := func(verb string, names grant.NameSpec) {
		table.addAlways(verb, showEach(names.Allow, a.showName))
		table.addIfAny("ask to "+verb, showEach(names.Ask, a.showName))
		table.addIfAny("never "+verb, showEach(names.Deny, a.showName))
	}
	if spec.Net != nil && spec.Net.Offline {
		table.addAlways("reach", []string{"nothing: offline"})
	} else if spec.Net != nil {
		addNames("reach", spec.Net.Hosts)
	}
	if spec.MCP != nil {
		addNames("call", *spec.MCP)
	}
	if spec.Push != nil {
		addNames("push", *spec.Push)
	}
	if spec.Outside != nil {
		table.addIfAny("outside", showEach(spec.Outside.Allow, a.showName))
		table.addIfAny("ask outside", showEach(spec.Outside.Ask, a.showName))
		table.addIfAny("not outside", showEach(spec.Outside.Deny, a.showName))
	}
	table.addAlways("shell", showEach(spec.Shell, a.showName))
	return table.rows
}

// A ruleTable collects the rows of one layer.
type ruleTable struct{ rows []Row }

// addAlways shows an empty list as "nothing". A nil list was never written, and gets no row.
func (t *ruleTable) addAlways(label string, items []string) {
	if items != nil && len(items) == 0 {
		items = []string{"nothing"}
	}
	t.addIfAny(label, items)
}

func (t *ruleTable) addIfAny(label string, items []string) {
	if len(items) > 0 {
		t.rows = append(t.rows, Row{Label: label, Indent: ruleIndent, Column: ruleColumn, Items: items})
	}
}

// showEach returns the texts of a list's entries, without blanks and repeats. It is nil only for a nil list.
func showEach[T any](list []T, show func(T) string) []string {
	if list == nil {
		return nil
	}
	items := []string{}
	for _, entry := range list {
		if text := show(entry); text != "" && !slices.Contains(items, text) {
			items = append(items, text)
		}
	}
	return items
}

func (a *Authority) showName(name string) string {
	if name == grant.Registries {
		return "your registries (" + strings.Join(a.registries.Hosts(), " ") + ")"
	}
	if name == grant.Remotes {
		return "the project's git remotes"
	}
	return name
}

func (a *Authority) showTarget(target grant.Target) string {
	switch {
	case target.Name != "":
		return target.Name
	case target.Selector == "":
		return a.showPlace(target.Place)
	case len(a.frame.Programs(target.Selector)) == 0:
		return "" // most of the toolchains that a profile names are not installed
	}
	return "`" + target.Selector
}

// showOffers leaves out what can be read anyway.
func (a *Authority) showOffers(offers []grant.Offer) (items []string) {
	open := a.World.Stack().Offers()
	for _, offer := range offers {
		if slices.Contains(open, offer) {
			items = append(items, a.showPlace(absolute(offer.Path)[0])+" (named by "+offer.NamedBy+")")
		}
	}
	return items
}
