package toolchain

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/internal/state"
	"github.com/exarch-go/exarch/sandbox/guard"
	"github.com/exarch-go/exarch/sandbox/world"
)

// Advise tells of the user's settings that a program went without, each once in a session,
// and explains the failures in which a tool names no path.
func (t *Toolchains) Advise(stack grant.Stack, ended guard.Ended) (advice []guard.Advice) {
	if allows(stack, grant.Write, t.frame.Home) {
		return nil
	}
	for _, tool := range toolsIn(ended.Argv) {
		for _, path := range t.hiddenByTool()[tool] {
			if t.isHidden(path, stack) {
				advice = append(advice, t.adviseOnce(tool, path, stack)...)
			}
		}
	}
	if ended.Failed {
		t.lookAgain()
		advice = append(advice, explainFailure(ended.Output)...)
		advice = append(advice, explainMissingLogin(ended.Output, stack)...)
		advice = append(advice, t.explainSeparateGitDir(ended, stack)...)
		advice = append(advice, t.explainMissingModule(ended.Output, stack)...)
	}
	return advice
}

// isHidden reports whether programs go without one of the user's files, for want of a rule that allows it.
func (t *Toolchains) isHidden(path string, stack grant.Stack) bool {
	real := grant.RealPath(path)
	decision := stack.Decide(grant.Request{Kind: grant.Read, Target: real})
	if decision.Verdict != grant.Allow {
		return decision.Cause == grant.Unlisted
	}
	// A wider rule does not bring it into the stand-in for ~/.config.
	return filepath.Dir(path) == t.config("") && !slices.Contains(stack.Paths(), real)
}

func (t *Toolchains) adviseOnce(tool, path string, stack grant.Stack) []guard.Advice {
	if _, told := t.advised.LoadOrStore(path, true); told {
		return nil
	}
	files := fileOrFilesIn(path)
	if len(files) == 0 || len(files) > maxSettingsInDir/2 {
		return nil // so many are a program's data, as a browser's profile is
	}
	note := fmt.Sprintf("%s ran without the user's settings in '%s'", tool, path)
	hasSecret := func(file string) bool { return holdsSecret(readSmall(file)) }
	if slices.ContainsFunc(files, hasSecret) {
		note += ", which are kept from programs because there is a credential among them"
		return []guard.Advice{{
			Note: note + outsideHint(tool, stack),
			Remedy: "if the command needs the login, let it run outside, or run it yourself; " +
				"if it needs only the other settings, move the credential to a file or a variable of its own",
		}}
	}
	flag := world.Flag{Name: "--add-dir", Value: path + ":ro"}
	return []guard.Advice{{Note: note + ", which the grant does not let be read", Flag: flag}}
}

// unconfigured are programs that make no use of their namesakes when a script runs them.
var unconfigured = strings.Fields("sh bash zsh fish ksh csh tcsh nu env exarch git yarn less screen tmux vim nvim " +
	"nano code chromium google-chrome firefox")

// findHidden lists the user's settings that programs may lack, by the tool that they are named after.
func (t *Toolchains) findHidden() map[string][]string {
	var paths []string
	for _, name := range namesIn(t.config("")) {
		if !t.hasStandIn(t.config(name)) {
			paths = append(paths, t.config(name))
		}
	}
	for _, name := range namesIn(t.frame.Home) {
		isSettings := strings.HasSuffix(name, "rc") || withoutFormat(name) != name
		if strings.HasPrefix(name, ".") && isSettings {
			paths = append(paths, t.home(name))
		}
	}
	paths = append(paths, t.preferences().withheld...)

	copied := slices.Concat(t.withheldFromYarn(), slices.Concat(slices.Collect(maps.Values(t.settings()))...))
	byTool := map[string][]string{}
	for _, path := range paths {
		name, isInConfig := strings.CutPrefix(path, t.config("")+string(filepath.Separator))
		if !isInConfig {
			name = filepath.Base(path)
		}
		name, _, _ = strings.Cut(filepath.ToSlash(name), "/")
		tool := strings.TrimSuffix(strings.TrimPrefix(withoutFormat(name), "."), "rc")
		if !slices.Contains(unconfigured, tool) && !slices.Contains(copied, path) {
			byTool[tool] = append(byTool[tool], path)
		}
	}
	return byTool
}

// launchers are the words that a program's name may follow.
var launchers = strings.Fields("-c -lc -ec -m -- npx bunx uvx dlx exec run tool env time xargs nice then do")

// toolsIn returns the names of the programs that a command, or the script in its arguments, seems to start.
func toolsIn(argv []string) (tools []string) {
	const maxScript = 4 << 10
	script := strings.Join(argv, " ")
	isSeparator := func(r rune) bool { return strings.ContainsRune(";&|(\n", r) }
	for command := range strings.FieldsFuncSeq(script[:min(len(script), maxScript)], isSeparator) {
		expectsName := true
		for word := range strings.FieldsSeq(command) {
			if expectsName && strings.Contains(word, "=") {
				continue // it sets a variable
			}
			if expectsName {
				tools = append(tools, filepath.Base(word))
			}
			expectsName = slices.Contains(launchers, word)
		}
	}
	return tools
}

// knownFailures gives the note for each of some complaints.
var knownFailures = []struct{ sign, note string }{
	{"No usable sandbox", chromiumNote},
	{"Failed to move to new namespace", chromiumNote},
	{"The SUID sandbox helper binary was found", chromiumNote},
	{
		"Could not self-attach to current VM",
		"attaching to a JVM goes through /tmp, which programs have only in the namespaces sandbox; " +
			"give the tests' JVM Mockito's jar with -javaagent",
	},
	{
		"ERR_PNPM_UNEXPECTED_STORE",
		"pnpm has a store of its own in the sandbox, so that the user's cannot be changed; " +
			"`pnpm install` moves node_modules to it",
	},
}

const chromiumNote = "Chromium cannot make its own sandbox inside exarch's; start it with --no-sandbox"

func explainFailure(output string) (advice []guard.Advice) {
	for _, known := range knownFailures {
		if strings.Contains(output, known.sign) {
			advice = append(advice, guard.Advice{Note: known.note})
		}
	}
	return advice
}

// explainSeparateGitDir is for a .git file whose target does not point back, as after `git init --separate-git-dir`.
// A repository can ship such a file, so only the user can say that it is theirs.
func (t *Toolchains) explainSeparateGitDir(ended guard.Ended, stack grant.Stack) []guard.Advice {
	usedGit := slices.Contains(toolsIn(ended.Argv), "git") || strings.Contains(ended.Output, "not a git repository")
	if len(t.frame.GitDirs) > 0 || !usedGit {
		return nil
	}
	dir := grant.Pointer(filepath.Join(t.frame.Project, ".git"))
	if dir == "" || allows(stack, grant.Read, dir) || !state.Exists(filepath.Join(dir, "HEAD")) {
		return nil
	}
	return []guard.Advice{{
		Note:   "the project's .git leads to '" + dir + "', which is not granted, since nothing there leads back",
		Remedy: `if it is yours, run git config core.worktree "$PWD" at the project's root, and start exarch again`,
	}}
}

// outsideHint is the end of a note. It tells the model how a tool gets the user's login, if the grant has a way.
func outsideHint(tool string, stack grant.Stack) string {
	if stack.Decide(grant.Request{Kind: grant.Outside, Target: tool, Args: []string{tool}}).Verdict == grant.Deny {
		return ""
	}
	return "; to ask the user to run it with their login, write `" + guard.OutsideCommand + " " + tool + " …`"
}

// missingLogins gives the tool for each of some complaints that nobody is logged in.
var missingLogins = []struct{ sign, tool string }{
	{"ENEEDAUTH", "npm"},
	{"please run `cargo login`", "cargo"},
	{"ssh: Could not resolve hostname", "ssh"},
	{"gh auth login", "gh"},
	{"glab auth login", "glab"},
	{"Unable to locate credentials", "aws"},
	{"gcloud auth login", "gcloud"},
	{"run 'az login'", "az"},
}

func explainMissingLogin(output string, stack grant.Stack) []guard.Advice {
	for _, missing := range missingLogins {
		if strings.Contains(output, missing.sign) {
			note := "programs in the sandbox do not have the user's logins, and cannot log in"
			return []guard.Advice{{Note: note + outsideHint(missing.tool, stack)}}
		}
	}
	return nil
}
