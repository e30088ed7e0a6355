package ral

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/exarch-go/exarch/ral/diag"
	"github.com/exarch-go/exarch/ral/internal/eval"
	"github.com/exarch-go/exarch/ral/internal/syntax"
	"github.com/exarch-go/exarch/ral/internal/types"
)

// Explain describes a binding, a function, a form or a section. With "" it lists the functions.
func (s *Shell) Explain(ctx context.Context, name string) (string, error) {
	s.prepareToExplain(ctx, name)
	library := s.currentLibrary()
	for _, group := range library.groups {
		if group.Name == strings.TrimSuffix(name, "__") {
			return group.explain(ctx, s.publicHost())
		}
	}
	function, missing := library.find(ctx, s.publicHost(), name)
	bound := s.binding(name)
	switch {
	case name == "":
		return s.help(), nil
	case bound != nil:
		return fmt.Sprintf("%s : %s\n  Bound in this session.\n", name, bound.scheme), nil
	case missing != nil:
		return "", missing
	case function != nil:
		return describeFunctions(publicFunction(*function.Function)), nil
	case syntax.Usage(name) != "":
		return syntax.Usage(name) + "\n  " + formDoc(name) + "\n", nil
	case name == "echo":
		return "echo [-n] [-e] ARGS…\n  Writes its arguments as text, with spaces between and a newline after.\n", nil
	}
	for _, section := range s.Sections() {
		if strings.EqualFold(section.Title, name) {
			return describeFunctions(section.Functions...), nil
		}
	}

	err := Errorf("`%s` is not a function or a binding, so as a command it would run a program", diag.Clip(name, 100))
	if near := diag.Nearest(name, slices.Values(s.Names())); near != "" {
		return "", err.WithHelp("did you mean `%s`?", near)
	}
	return "", err.WithHelp("`help` lists the functions")
}

// isForm reports whether name is part of the language, and so not in any library.
func isForm(name string) bool { return name == "echo" || syntax.Usage(name) != "" }

func (s *Shell) help() string {
	var b strings.Builder
	for _, section := range s.Sections() {
		b.WriteString(section.Title + ":")
		for _, f := range section.Functions {
			b.WriteString(" " + f.Name)
		}
		b.WriteString("\n")
	}
	for _, group := range s.currentLibrary().groups {
		b.WriteString(group.Name + ": `explain` lists its functions\n")
	}
	b.WriteString("Forms: let return if case try guard audit spawn gather within grant use\n")
	b.WriteString("`explain NAME` and `explain 'SECTION'` say more.\n")
	return b.String()
}

func describeFunctions(functions ...Function) string {
	var b strings.Builder
	for _, f := range functions {
		fmt.Fprintf(&b, "%s : %s\n  %s\n", f.Name, ShowType(f.Type), strings.ReplaceAll(f.Doc, "\n", "\n  "))
	}
	return b.String()
}

// ShowType shortens a function's type for reading.
func ShowType(notation string) string {
	return strings.NewReplacer(
		types.Observation, "Observation",
		eval.GrantOptions(), "Grant",
		":numeric", ":comparable",
		":json", ":data",
		", ...: Any", ", …",
	).Replace(notation)
}

// formDoc says what a form does. syntax.Usage says how it is written.
func formDoc(keyword string) string {
	switch keyword {
	case "let":
		return "Binds a command's output as a String, less its last newline, or else the value. " +
			"NAME may be a pattern: [a, ...rest] or [field: a]."
	case "return":
		return "Gives a value. It does not leave a block early."
	case "if":
		return "The condition is a Bool: $[…], !{is-file x}, or !{succeeds { command }}."
	case "case":
		return "Takes a variant apart. Every tag needs an arm."
	case "try":
		return "Runs the second block if the first fails, with [message, status, output, frame, site]. " +
			"`a ? b` is the short form."
	case "guard":
		return "The third block runs however the second ends, with `ok, `err E, `exited N or `stopped CAUSE."
	case "audit":
		return "Gives [outcome: `ok V | `err E, trail: […]], with each program, write and denial. " +
			"`commands` and `succeeded` read it."
	case "spawn":
		return "Starts a worker, and gives its handle for await, poll and cancel."
	case "gather":
		return "Waits for the workers that start inside it, or cancels them if it fails."
	case "within":
		return "Runs a block with any of: another directory, more variables, or blocks in place of programs."
	case "grant":
		return "Runs a block with less authority: " +
			"[exec: [allow: [`name git]], fs: [read: [`cwd src], write: []], net: `offline]."
	case "use":
		return "Runs a module, and gives the record of its names."
	}
	return ""
}
