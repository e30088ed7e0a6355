package hook

// This file goes between lists of arguments and the shell's text.

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	sh "mvdan.cc/sh/v3/syntax"
)

// commandLine writes a command as Claude Code's model would, since that is what scripts' patterns expect.
func commandLine(argv []string) string {
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+./:,@%=^~"
	words := make([]string, len(argv))
	for i, arg := range argv {
		switch {
		case arg != "" && strings.Trim(arg, plain) == "" && arg[0] != '~':
			words[i] = arg
		case !strings.ContainsAny(arg, "\"$`\\"):
			words[i] = `"` + arg + `"`
		default:
			words[i] = "'" + strings.ReplaceAll(arg, "'", `'\''`) + "'"
		}
	}
	return strings.Join(words, " ")
}

// plainCommand returns the arguments of a line that is one command of literal words. For any other it returns nil.
func plainCommand(line string) (argv []string) {
	file, err := sh.NewParser().Parse(strings.NewReader(line), "")
	if err != nil || len(file.Stmts) != 1 {
		return nil
	}
	statement := file.Stmts[0]
	call, isCall := statement.Cmd.(*sh.CallExpr)
	if !isCall || len(call.Assigns) > 0 || len(statement.Redirs) > 0 || statement.Background || statement.Negated {
		return nil
	}
	for _, word := range call.Args {
		text, isKnown := textOf(word.Parts, nil, false)
		if !isKnown {
			return nil
		}
		argv = append(argv, text)
	}
	return argv
}

// textOf returns what a word stands for, if that depends on nothing but some variables.
func textOf(parts []sh.WordPart, variables map[string]string, isQuoted bool) (text string, isKnown bool) {
	for _, part := range parts {
		var piece string
		switch part := part.(type) {
		case *sh.Lit:
			piece, isKnown = literalText(part.Value, variables, isQuoted)
		case *sh.SglQuoted:
			piece = part.Value
			isKnown = !part.Dollar
		case *sh.DblQuoted:
			piece, isKnown = textOf(part.Parts, variables, true)
		case *sh.ParamExp:
			piece, isKnown = variables[part.Param.Value]
		case *sh.CmdSubst:
			// In a hook's path this is nearly always git's answer to where the project is.
			piece, isKnown = variables[projectVariable]
		default:
			isKnown = false
		}
		if !isKnown {
			return "", false
		}
		text += piece
	}
	return text, true
}

func literalText(written string, variables map[string]string, isQuoted bool) (text string, isKnown bool) {
	if isQuoted {
		return strings.NewReplacer(`\"`, `"`, `\$`, `$`, "\\`", "`", `\\`, `\`).Replace(written), true
	}
	if rest, ok := strings.CutPrefix(written, "~"); ok {
		home, isKnown := variables["HOME"]
		return home + rest, isKnown
	}
	text = strings.NewReplacer(`\ `, ` `, `\'`, `'`).Replace(written)
	return text, !strings.ContainsAny(text, `*?[{\`)
}

// Scripts returns the programs and scripts that a hook's command names by their paths, as far as they exist.
// Other files that it names, such as a log or a file to format, are left out.
func (h Hook) Scripts(project, home string) (paths []string) {
	commands := [][]string{h.argv(project)}
	if h.Args == nil {
		commands = commandsIn(h.Command, project, home)
	}
	for _, argv := range commands {
		hasScript := false
		for i, word := range argv {
			path := word
			if !filepath.IsAbs(path) {
				path = filepath.Join(project, path)
			}
			isRun := (i == 0 && strings.Contains(word, "/")) || (i > 0 && runsScripts(argv[:i]))
			// One script may start another, but may as well be given a log to write.
			if hasScript {
				isRun = slices.Contains([]string{".sh", ".py", ".js", ".mjs", ".cjs", ".ts", ".rb"}, filepath.Ext(word))
			}
			if info, err := os.Stat(path); isRun && err == nil && info.Mode().IsRegular() {
				paths = append(paths, filepath.Clean(path))
				hasScript = true
			}
		}
	}
	return paths
}

// Program returns the program of a hook that is one plain command, as it is written. For any other it returns "".
func (h Hook) Program(project, home string) string {
	if h.Args != nil {
		return h.argv(project)[0]
	}
	commands := commandsIn(h.Command, project, home)
	if len(commands) != 1 || len(commands[0]) == 0 || strings.Contains(h.Command, "[[") {
		return ""
	}
	builtins := []string{".", ":", "source", "exec", "exit", "eval", "command", "cd", "export", "echo", "printf"}
	if slices.Contains(builtins, commands[0][0]) {
		return ""
	}
	return commands[0][0]
}

// runsScripts reports whether the start of a command names an interpreter.
func runsScripts(start []string) bool {
	interpreters := []string{
		"source", "sh", "bash", "zsh", "dash", "fish", "pwsh", "env", "exec", "timeout", "python", "uv", "node",
		"bun", "deno", "tsx", "ts-node", "ruby", "perl", "php", "lua", "bb", "elixir", "run",
	}
	return start[0] == "." || slices.ContainsFunc(start, func(word string) bool {
		name := filepath.Base(word)
		return slices.Contains(interpreters, name) || strings.HasPrefix(name, "python3")
	})
}

// commandsIn returns the arguments of each command in a shell's text. A word that cannot be known is "".
func commandsIn(text, project, home string) (commands [][]string) {
	file, err := sh.NewParser().Parse(strings.NewReader(text), "")
	if err != nil {
		return nil
	}
	variables := map[string]string{
		projectVariable: project, "EXARCH_PROJECT_DIR": project, "PWD": project, "HOME": home,
	}
	sh.Walk(file, func(node sh.Node) bool {
		call, isCall := node.(*sh.CallExpr)
		if !isCall {
			return true
		}
		for _, assignment := range call.Assigns {
			if assignment.Value != nil {
				variables[assignment.Name.Value], _ = textOf(assignment.Value.Parts, variables, false)
			}
		}
		var argv []string
		for _, word := range call.Args {
			text, _ := textOf(word.Parts, variables, false)
			argv = append(argv, text)
		}
		commands = append(commands, argv)
		return true
	})
	return commands
}
