package rules

import (
	"path/filepath"
	"slices"
	"strings"

	sh "mvdan.cc/sh/v3/syntax"

	"github.com/exarch-go/exarch/grant"
)

const (
	// maxNesting bounds how far wrappers and scripts are looked into, and maxWrapperWords a wrapper's own arguments.
	maxNesting      = 4
	maxWrapperWords = 12

	shells = " sh bash dash zsh ksh "
	// wrappers start the command that follows their own arguments.
	wrappers = " timeout time nice nohup stdbuf command builtin exec env xargs sudo doas setsid ionice flock watch "
	// viewers show things, and are not for changing them.
	viewers = " ls cat head tail grep egrep fgrep rg wc which diff cmp stat du file tree pwd echo printf cd true " +
		"false test [ sort uniq cut tr nl jq basename dirname realpath readlink date sed find less more xxd od strings "
	testRunners = " pytest py.test unittest tox nox jest vitest mocha ava playwright cypress rspec phpunit pest " +
		"ctest nextest gotestsum bats "
	gitViewers = " status log diff show blame grep ls-files ls-tree rev-parse rev-list describe shortlog merge-base "
)

// isAmong reports whether a word is in a list that has a space on both sides of each.
func isAmong(word, list string) bool {
	return !strings.Contains(word, " ") && strings.Contains(list, " "+word+" ")
}

// fitsCommand reports whether a command's line fits the pattern of a Bash rule.
func fitsCommand(pattern, line, home string) bool {
	// The line has what a shell would have made of the pattern's quotes and its names for home.
	expanded := strings.NewReplacer(`"`, "", "'", "", " ~", " "+home, "${HOME}", home, "$HOME", home).Replace(pattern)
	for _, pattern := range []string{pattern, expanded} {
		start, isPrefix := strings.CutSuffix(pattern, " *")
		if grant.MatchesStars(pattern, line) || (isPrefix && grant.MatchesStars(start, line)) {
			return true
		}
	}
	return false
}

// hasOperator reports whether a pattern is about more than one program's arguments.
func hasOperator(pattern string) bool {
	return strings.ContainsAny(pattern, "|<>") || strings.Contains(pattern, "&&")
}

// commandsOf returns a command, and any that it wraps or that stands in the script which it gives a shell.
func commandsOf(args []string, nesting int) [][]string {
	if len(args) == 0 || nesting > maxNesting {
		return nil
	}
	all := [][]string{args}
	if isAmong(filepath.Base(args[0]), wrappers) {
		for start := 1; start < min(len(args), maxWrapperWords); start++ {
			all = append(all, commandsOf(args[start:], nesting+1)...)
			if isAmong(filepath.Base(args[start]), wrappers) {
				break // that one has covered the rest
			}
		}
	}
	if script, ok := scriptOf(args); ok {
		commands, _ := commandsIn(script)
		for _, command := range commands {
			all = append(all, commandsOf(command, nesting+1)...)
		}
	}
	return all
}

// forms returns the lines that a command, and those in it, may be known by: as it is, under its program's plain name,
// without git's own options, and as the script which it gives a shell.
func forms(args []string) (lines []string) {
	for _, args := range commandsOf(args, 0) {
		lines = append(lines, strings.Join(args, " "), strings.Join(plainCommand(args), " "))
		if script, ok := scriptOf(args); ok {
			lines = append(lines, strings.Join(strings.Fields(script), " "))
		}
	}
	return lines
}

// plainCommand returns a command without its program's directory, and without the options before git's own command.
func plainCommand(args []string) []string {
	program := filepath.Base(args[0])
	rest := args[1:]
	for program == "git" && len(rest) > 0 && strings.HasPrefix(rest[0], "-") {
		hasValue := isAmong(rest[0], " -C -c --git-dir --work-tree --namespace ") && len(rest) > 1
		rest = rest[1:]
		if hasValue {
			rest = rest[1:]
		}
	}
	return append([]string{program}, rest...)
}

// scriptOf returns the script that a command gives a shell with -c.
func scriptOf(args []string) (script string, ok bool) {
	if !isAmong(filepath.Base(args[0]), shells) {
		return "", false
	}
	isScriptFlag := func(arg string) bool {
		return strings.HasPrefix(arg, "-") && !strings.HasPrefix(arg, "--") && strings.Contains(arg, "c")
	}
	flag := slices.IndexFunc(args, isScriptFlag)
	if flag < 0 {
		return "", false
	}
	for _, arg := range args[flag+1:] {
		if !strings.HasPrefix(arg, "-") {
			return arg, true
		}
	}
	return "", false
}

// commandsIn returns the words of each simple command in a script, as they are written but for their quotes.
func commandsIn(script string) (commands [][]string, ok bool) {
	file, err := sh.NewParser().Parse(strings.NewReader(script), "")
	if err != nil {
		return nil, false
	}
	return commandsBelow(file, script), true
}

// commandsBelow is commandsIn for one part of a script.
func commandsBelow(part sh.Node, script string) (commands [][]string) {
	unquote := strings.NewReplacer(`"`, "", "'", "", `\`, "")
	sh.Walk(part, func(node sh.Node) bool {
		if call, ok := node.(*sh.CallExpr); ok && len(call.Args) > 0 {
			var words []string
			for _, word := range call.Args {
				end := min(int(word.End().Offset()), len(script))
				words = append(words, unquote.Replace(script[min(int(word.Pos().Offset()), end):end]))
			}
			commands = append(commands, words)
		}
		return true
	})
	return commands
}

// everyCommand reports whether a command passes a test, or else is a shell all of whose script does.
func everyCommand(args []string, passes func(args []string) bool) bool {
	if passes(args) {
		return true
	}
	script, isShell := scriptOf(args)
	commands, isParsed := commandsIn(script)
	return isShell && isParsed && !slices.ContainsFunc(commands, func(args []string) bool { return !passes(args) })
}

// RunsTests reports whether a command looks like one that runs tests, as pytest, `npm run test:unit` and ./test.sh do.
func RunsTests(args []string) bool {
	for _, args := range commandsOf(args, 0) {
		if isViewer(args) {
			continue
		}
		// Further on, such a word is more likely a folder that is given to a linter.
		const leadingWords = 4
		for _, word := range args[:min(len(args), leadingWords)] {
			name, _, _ := strings.Cut(strings.TrimPrefix(filepath.Base(word), "--"), ":")
			isScript := strings.HasSuffix(name, ".sh") && strings.Contains(name, "test")
			if isAmong(name, testRunners) || isScript || (name == "test" && !strings.Contains(word, "/")) {
				return true
			}
		}
	}
	return false
}

// OnlyViews reports whether a command looks like one that only shows files, as cat and git log do.
func OnlyViews(args []string) bool { return everyCommand(args, isViewer) }

func isViewer(args []string) bool {
	plain := plainCommand(args)
	hasFlag := func(starts ...string) bool {
		return slices.ContainsFunc(args[1:], func(arg string) bool {
			return slices.ContainsFunc(starts, func(start string) bool { return strings.HasPrefix(arg, start) })
		})
	}
	switch plain[0] {
	case "git":
		listsBranches := slices.Equal(plain[1:], []string{"branch"}) || hasFlag("--show-current")
		return len(plain) > 1 && (isAmong(plain[1], gitViewers) || listsBranches) && !slices.Contains(args, "-c")
	case "sed":
		return !hasFlag("-i", "-Ei", "-ri", "-ni", "--in-place")
	case "find":
		return !hasFlag("-exec", "-ok", "-delete", "-fprint")
	case "sort":
		return !hasFlag("-o", "--output")
	}
	return isAmong(plain[0], viewers)
}
