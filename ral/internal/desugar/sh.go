package desugar

import (
	"slices"
	"strings"

	"github.com/exarch-go/exarch/ral/diag"
	"github.com/exarch-go/exarch/ral/internal/syntax"
	"github.com/exarch-go/exarch/ral/value"
)

// shBuiltin desugars or refuses a command that sh would run itself. For any other it returns nil.
func (p *pass) shBuiltin(c *syntax.Command, name string) syntax.Stmt {
	switch name {
	case "export", "unset":
		return p.export(c, name)
	case "set":
		if isStrictMode(c.Args) {
			return &syntax.Status{Span: c.Span}
		}
	}
	help := insteadOf(name)
	if help == "" {
		return nil
	}
	p.errorf(c.Head, diag.CodeMisleading, "`%s` is a builtin of sh that ral does not have", name).
		WithHelp("%s", help).
		AsHabit(p.statement)
	return &syntax.Status{Span: c.Span}
}

// insteadOf says what ral has in place of one of sh's builtins, or returns "" if the name is not one.
func insteadOf(builtin string) string {
	switch builtin {
	case "source", ".":
		return "a virtualenv needs only `export PATH=DIR/bin:$PATH`; " +
			"run any other script, and what depends on it, in `bash -c`"
	case "command", "type", "hash", "builtin":
		return "`which NAME` finds a program, and `^NAME` runs it"
	case "exec", "eval":
		return "run the command itself"
	case "wait", "jobs", "fg", "bg", "disown":
		return "`let h = spawn { … }` starts a worker, `await $h` waits for it, " +
			"and `gather { … }` for all those started inside"
	case "trap":
		return "`guard` runs a clean-up block however its body ends"
	case "pushd", "popd":
		return "`within [dir: PATH] { … }` comes back by itself"
	case "set":
		return "ral always stops at a failure, as under `set -euo pipefail`; `cmd || true` goes on"
	case "local", "declare", "typeset", "readonly", "alias", "unalias":
		return "`let` binds a name, to a value or a block"
	case "read", "mapfile", "readarray":
		return "`from-line` and `from-lines` read stdin"
	case "break", "continue":
		return "choose the items first, with `filter`, `take-while` or `first-where`"
	case "shift", "getopts":
		return "`args` gives a script's arguments as a list"
	case "ulimit", "umask", "shopt", "history":
		return "it changes only the sh that runs it, so put it in `bash -c` with what depends on it"
	}
	return ""
}

// isStrictMode reports whether args are those of set -euo pipefail, or some of them.
func isStrictMode(args []syntax.Expr) bool {
	for _, arg := range args {
		word, _ := syntax.Bare(arg)
		if !isFlags(arg, "eEuo") && word != "pipefail" && word != "errexit" && word != "nounset" {
			return false
		}
	}
	return args != nil
}

// export desugars export or unset, which is the verb.
func (p *pass) export(c *syntax.Command, verb string) syntax.Stmt {
	export := &syntax.Export{Span: c.Span}
	for _, arg := range c.Args {
		w, _ := arg.(*syntax.Word)
		name := ""
		rest := ""
		assigns := false
		if w != nil {
			name, rest, assigns = strings.Cut(w.Parts[0].Text, "=")
		}
		field := syntax.Field{Span: arg.Where(), Name: name}
		isName := value.IsName(name) && !strings.Contains(name, "-")
		switch {
		case name == "-v" && verb == "unset":
			continue
		case !isName, assigns && verb == "unset", !assigns && len(w.Parts) > 1:
			p.errorf(arg, diag.CodeMisleading, "expected a variable's name").
				WithHelp("it is written `export NAME=value` or `unset NAME`").
				AsHabit(p.statement)
		case assigns:
			p.refuseExpansions(w)
			w.Parts[0].Text = rest
			field.Value = p.joined(w)
		case verb == "export": // export NAME passes on the binding of that name, if there is one
			if p.findVariable(name) == nil {
				continue
			}
			field.Value = p.textOf(&syntax.Var{Span: w.Span, Name: name})
		}
		export.Vars = append(export.Vars, field)
	}
	if c.Args == nil {
		p.errorf(c, diag.CodeMisleading, "`%s` needs a variable's name", verb).
			WithHelp("`^env` lists the environment").
			WithFix(c.Span, "^env")
	}
	return export
}

// adjustBuiltin gives the builtins that share a name with a command of sh the
// meaning that they have there, or refuses the use.
func (p *pass) adjustBuiltin(c *syntax.Command, name string, at position) {
	switch name {
	case "cd":
		p.program.MovesDir = true
		if c.Args == nil {
			c.Args = []syntax.Expr{&syntax.Home{Span: c.Span}}
		}
	case "exit", "quit":
		if c.Args == nil {
			c.Args = []syntax.Expr{&syntax.Const{Span: c.Span, Value: value.Int(0)}}
		}
	case "time":
		if len(c.Args) > 0 && !isBlockOrVar(c.Args[0]) {
			c.Args = []syntax.Expr{argumentsAsBlock(c)}
		}
	case "env", "split", "nproc", "fold", "sum", "last", "watch":
		if meansProgram(c, name, at) {
			p.errorf(c.Head, diag.CodeMisleading, "`%s` here is ral's function, not the program", name).
				WithHelp("`^%s` runs the program", name).WithFix(syntax.Before(c.Head), "^")
			c.Args = nil
		}
	}
}

// argumentsAsBlock returns a block that runs c's arguments as a command.
func argumentsAsBlock(c *syntax.Command) *syntax.Block {
	span := c.Args[0].Where().To(c.Span)
	command := &syntax.Command{Span: span, Head: c.Args[0]}
	if len(c.Args) > 1 {
		command.Args = slices.Clone(c.Args[1:])
	}
	return &syntax.Block{Span: span, Body: &syntax.Seq{Span: span, Stmts: []syntax.Stmt{command}}}
}

// meansProgram reports whether a command is written as it would be for the program that has the builtin's name.
func meansProgram(c *syntax.Command, name string, at position) bool {
	if len(c.Args) == 0 {
		return at.wantsEffect()
	}
	first, _ := syntax.Bare(c.Args[0])
	isOption := strings.HasPrefix(first, "-") && strings.Trim(first, "-") != ""
	switch {
	case name == "env" || name == "nproc" || isOption:
		return true
	case name == "split":
		return at.wantsEffect() && !slices.ContainsFunc(c.Args, isComputed)
	}
	return first != "" && len(c.Args) == 1
}

func isBlockOrVar(e syntax.Expr) bool {
	switch e.(type) {
	case *syntax.Block, *syntax.Var:
		return true
	}
	return false
}

func isComputed(e syntax.Expr) bool {
	_, isWord := e.(*syntax.Word)
	return !isWord
}
