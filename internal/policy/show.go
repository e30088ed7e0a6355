package policy

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/sandbox/world"
)

// Show lays out the grant for the user, layer by layer.
func (a *Authority) Show() string {
	var out strings.Builder
	level := a.Level()
	fmt.Fprintf(&out, "project  %s\nsandbox  %s: %s\n", cmp.Or(a.Project, "none"), level.Name, level.Summary)
	for _, gap := range level.Gaps {
		fmt.Fprintf(&out, "         - %s\n", gap)
	}
	for _, layer := range a.World.Stack().Layers() {
		fmt.Fprintf(&out, "\n%s\n", layer.Name)
		start := out.Len()
		a.showLayer(&out, layer.Spec)
		if out.Len() == start {
			out.WriteString("  no limits\n")
		}
	}
	if a.World.Stack().Restricts(grant.Write) {
		out.WriteString("\nEvery layer must allow an effect. System files, what may run, and scratch need no rule.\n" +
			"Files that run later, such as git's config and hooks, are written only with your yes.\n")
	}
	return out.String()
}

func (a *Authority) showLayer(out *strings.Builder, s grant.Spec) {
	if s.FS != nil {
		for i, places := range [][]grant.Place{s.FS.Write, s.FS.Read, s.FS.Ask, s.FS.Protect, s.FS.Deny} {
			showList(out, []string{"write", "read", "ask to write", "protect", "deny"}[i], places, a.showPlace)
		}
	}
	if s.Exec != nil {
		for i, targets := range [][]grant.Target{s.Exec.Allow, s.Exec.Ask, s.Exec.Deny} {
			// Most of the toolchains that a profile names are not installed.
			present := slices.DeleteFunc(slices.Clone(targets), func(t grant.Target) bool { return t.Selector != "" && len(a.frame.Programs(t.Selector)) == 0 })
			showList(out, []string{"run", "ask to run", "never run"}[i], present, func(t grant.Target) string {
				if t.Name == "" && t.Selector == "" {
					return a.showPlace(t.Place)
				}
				return cmp.Or(t.Name, "`"+t.Selector)
			})
		}
	}
	showNames := func(verb string, names grant.NameSpec) {
		for i, list := range [][]string{names.Allow, names.Ask, names.Deny} {
			showList(out, []string{verb, "ask to " + verb, "never " + verb}[i], list, func(name string) string {
				if name == grant.Registries {
					return "your registries (" + strings.Join(a.frame.Registries(), " ") + ")"
				}
				return name
			})
		}
	}
	if s.Net != nil && s.Net.Offline {
		showList(out, "reach", []string{"nothing: offline"}, strings.TrimSpace)
	} else if s.Net != nil {
		showNames("reach", s.Net.Hosts)
	}
	if s.MCP != nil {
		showNames("call", *s.MCP)
	}
	showList(out, "shell", s.Shell, strings.TrimSpace)
}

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

// showList prints a list that was written, in lines of a readable width.
func showList[T any](out *strings.Builder, label string, list []T, show func(T) string) {
	if list == nil {
		return
	}
	var items []string
	for _, item := range list {
		if text := show(item); text != "" && !slices.Contains(items, text) {
			items = append(items, text)
		}
	}
	if len(items) == 0 && strings.Contains(label, " ") {
		return
	} else if len(items) == 0 {
		items = []string{"nothing"}
	}
	line := fmt.Sprintf("  %-13s%s", label, items[0])
	for _, item := range items[1:] {
		if len(line)+len(item) > 98 {
			out.WriteString(line + ",\n")
			line = strings.Repeat(" ", 15) + item
		} else {
			line += ", " + item
		}
	}
	out.WriteString(line + "\n")
}

// Why is a decision, for the user.
type Why struct {
	Effect  world.Effect `json:"effect"`
	Verdict string       `json:"verdict"`
	Reason  string       `json:"reason"`
	Rule    string       `json:"rule,omitempty"`
	Layer   string       `json:"layer,omitempty"`
	Remedy  string       `json:"remedy,omitempty"`
}

// Why explains what would become of an effect.
func (a *Authority) Why(effect world.Effect) (Why, error) {
	request, decision, err := a.World.Judge(effect)
	if err != nil {
		return Why{}, err
	}
	why := Why{Effect: effect, Reason: decision.Reason(request), Rule: decision.Rule, Layer: decision.Layer}
	if a.World.HasYes(request, decision) {
		decision.Verdict = grant.Allow
		why.Reason = why.Reason + ", and has it: see `exarch policy list`"
	}
	why.Verdict = decision.Verdict.String()
	why.Remedy = a.World.Remedy(request, decision)
	return why, nil
}
