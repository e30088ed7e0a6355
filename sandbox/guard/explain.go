package guard

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/internal/phrase"
	"github.com/exarch-go/exarch/sandbox"
	"github.com/exarch-go/exarch/sandbox/world"
)

// These bound the work of explaining one command.
const (
	maxExplainedPaths = 3 * maxNotes
	maxLineLength     = 2000
	maxWordsPerLine   = 40
)

const quotes = "'\"‘’`"

// The ways in which programs word the system's errors, in lower case.
var (
	writeComplaints = []string{"read-only file system", "erofs", "resource busy", "ebusy", "cross-device link"}
	complaints      = append(
		[]string{"permission denied", "eacces", "operation not permitted", "eperm"}, writeComplaints...)
	absences       = []string{"no such file", "nonexistent", "enoent"}
	lookupFailures = []string{
		"could not resolve host", "temporary failure in name resolution", "eai_again", "could not translate host name",
	}
)

// wordPattern matches a quoted text or a bare word, either of which may be a path.
var wordPattern = sync.OnceValue(func() *regexp.Regexp {
	quoted := `'([^']+)'|"([^"]+)"|‘([^’]+)’|` + "`([^`]+)`"
	bare := `([^\s'"‘’:,;()\[\]<>=` + "`" + `]+)`
	return regexp.MustCompile(quoted + "|" + bare)
})

// writingPattern matches the verbs in a complaint about a write.
var writingPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\b(creat|writ|mkdir|touch|remov|unlink|renam|mov|lock|chang|copy|tee\b)`)
})

// An explainer works out what the sandbox refused one command, and writes notes about it for the model.
//
// The kernel does not say whom it refused, so refusals are read from what the program complains of.
// A complaint counts only if the grant does refuse a path that it names.
type explainer struct {
	*programs
	policy  *sandbox.Policy
	command sandbox.Command
	notes   *notes
	seen    map[string]bool // the paths that have been looked into
}

// explain adds a note for each refusal that the program's output shows.
func (e *explainer) explain(output string, exit world.Exit) {
	lower := strings.ToLower(output)
	failed := exit.Code != 0
	if failed {
		e.explainMissingOutside(lower)
		e.explainFailedLookups(lower)
	}
	e.explainGit(output, lower)
	missesFile := phrase.Mentions(lower, absences...)
	missesTempFile := failed && missesFile && strings.Contains(lower, "/tmp/")
	if !phrase.Mentions(lower, complaints...) && !missesFile {
		return
	}

	e.seen = map[string]bool{}
	for line := range strings.Lines(output) {
		if len(e.seen) >= maxExplainedPaths || len(line) > maxLineLength {
			continue
		}
		lowerLine := strings.ToLower(line)
		if phrase.Mentions(lowerLine, complaints...) {
			e.explainComplaint(line)
		} else if phrase.Mentions(lowerLine, absences...) {
			e.explainEmptied(line)
			if missesTempFile {
				e.explainAbsence(line)
			}
		}
	}
	if len(e.seen) == 0 && failed && strings.Contains(lower, "read-only file system") {
		e.notes.add(`in the sandbox, "Read-only file system" means a path that the grant does not let programs ` +
			"write, or a protected file")
	}
}

// explainMissingOutside is for a script that has taken the shell's own command for a program.
func (e *explainer) explainMissingOutside(lowerOutput string) {
	misses := []string{"outside: not found", "outside: command not found", "outside': no such", "outside’: no such"}
	if e.options.User != nil && phrase.Mentions(lowerOutput, misses...) {
		e.notes.add("`outside` is ral's own, and no program can start it; write it first in a command of ral's")
	}
}

func (e *explainer) explainFailedLookups(lowerOutput string) {
	if e.policy.OpenNetwork || !phrase.Mentions(lowerOutput, lookupFailures...) {
		return
	}
	if e.judge.stack.Offline() {
		e.notes.add("no host can be reached: the grant is offline")
		return
	}
	e.notes.add("names do not resolve in the sandbox: hosts are reached only through the proxy in $HTTPS_PROXY, " +
		"which this program did not use")
}

// explainGit is for a command of git's that stopped at a denied path, perhaps halfway.
func (e *explainer) explainGit(output, lowerOutput string) {
	toStage := []string{"can only add regular files", "unsupported file type", "unable to index file"}
	toCheckOut := []string{"unable to unlink old", "unable to create file", "cannot create directory at"}
	if !phrase.Mentions(lowerOutput, toStage...) && !phrase.Mentions(lowerOutput, toCheckOut...) {
		return
	}
	for _, path := range DeniedIn(e.policy.Regions, e.options.Frame.Project) {
		name, _ := filepath.Rel(e.options.Frame.Project, path)
		switch {
		case !strings.Contains(output, filepath.ToSlash(name)):
		case phrase.Mentions(lowerOutput, toCheckOut...):
			e.notes.add("git cannot change the denied '" + name + "', and may have updated other files " +
				"without it; look at `git status` and `git stash list`, commit none of that, " +
				"and ask the user to run the command")
		default:
			e.notes.add("git cannot read the denied '" + name + "'; name your files, or add -- ':!" + name + "'")
		}
	}
}

// explainEmptied is for the files in a denied directory, which a mount shows as empty.
func (e *explainer) explainEmptied(line string) {
	for _, word := range wordPattern().FindAllString(line, maxWordsPerLine) {
		path := join(e.command.Dir, strings.Trim(word, quotes))
		if e.deniedDirAt(path) != "" && !e.seen[path] {
			e.seen[path] = true
			e.explainEffect(world.Effect{Kind: grant.Read, Target: path}, path)
		}
	}
}

// explainAbsence is for the machine's files in /tmp, which a private /tmp does not show at all.
func (e *explainer) explainAbsence(line string) {
	for _, word := range wordPattern().FindAllString(line, maxWordsPerLine) {
		path := filepath.Clean(strings.Trim(word, quotes))
		if !grant.Within(path, "/tmp") || e.seen[path] {
			continue
		}
		e.seen[path] = true
		kind := grant.Read
		if writingPattern().MatchString(strings.ToLower(line)) {
			kind = grant.Write
		}

		_, err := os.Lstat(path)
		onMachine := err == nil
		if isPrivate := e.paths.outside(path) != path; isPrivate {
			if onMachine {
				e.notes.add("/tmp is private to this session, so '" + path + "' is not the machine's file of that name")
			}
			continue
		}
		if onMachine || (kind == grant.Write && isDir(filepath.Dir(path))) {
			e.explainEffect(world.Effect{Kind: kind, Target: path}, grant.RealPath(path))
		}
	}
}

// A complaint is a word that may be a path, with what its line of output says about it.
type complaint struct {
	word            string
	rest            string // of the line, after the word
	mustBeWrite     bool   // only a write gets this error
	soundsLikeWrite bool   // the line has a verb such as "create"
}

// explainComplaint looks into each path on a line that speaks of a refusal.
func (e *explainer) explainComplaint(line string) {
	lower := strings.ToLower(line)
	c := complaint{
		mustBeWrite:     phrase.Mentions(lower, writeComplaints...),
		soundsLikeWrite: writingPattern().MatchString(lower),
	}
	for _, match := range wordPattern().FindAllStringIndex(line, maxWordsPerLine) {
		start, end := match[0], match[1]
		if start == 0 {
			continue // "/bin/sh: ..." names who complains
		}
		c.word = strings.Trim(line[start:end], quotes)
		c.rest = line[end:]
		wasQuoted := len(c.word) < end-start
		looksLikePath := strings.Contains(c.word, "/") || wasQuoted || strings.HasPrefix(c.rest, ":")
		isNumber := strings.Trim(c.word, "0123456789") == ""
		isCutShort := strings.HasSuffix(c.word, "...") || strings.HasSuffix(c.word, "…")
		isProse := !wasQuoted && (c.word == "failed" || c.word == "error") // as in "renaming 'a' failed: …"
		if !looksLikePath || isNumber || isCutShort || isProse {
			continue
		}
		effect, real, refused := e.refusedEffect(c)
		if e.seen[real] || e.explainScript(real) {
			e.seen[real] = true
		} else if refused {
			e.seen[real] = true
			e.explainEffect(effect, real)
		}
	}
}

// explainScript reports whether a file is a script that may run but for its interpreter, and notes that.
func (e *explainer) explainScript(real string) bool {
	info, err := e.paths.lstat(real)
	if err != nil || !isRunnable(info) || !e.policy.Regions.At(real).Runnable() {
		return false
	}
	denial := e.refusedInterpreter(real, e.command)
	if denial != nil {
		e.notes.add(denial.Message)
	}
	return denial != nil
}

// refusedEffect guesses what the program tried to do with a word, and reports whether the policy refuses that.
func (e *explainer) refusedEffect(c complaint) (effect world.Effect, real string, refused bool) {
	path := join(e.command.Dir, c.word)
	real = e.paths.real(path)
	if _, err := e.paths.lstat(real); err != nil && !strings.Contains(c.word, "/") {
		// A name that is no file here may be a program's, or no name at all.
		_, request, err := e.finder.find(c.word, e.command.Dir, grant.Getenv(e.command.Env, "PATH"))
		if err == nil {
			refused = e.policy.Regions.At(request.Target).Exec == grant.Deny
			return world.Effect{Kind: grant.Exec, Target: c.word}, request.Target, refused
		}
		nextWords := strings.ToLower(strings.TrimLeft(c.rest, ": "))
		if !strings.HasPrefix(nextWords, "permission") && !c.mustBeWrite {
			return world.Effect{}, "", false
		}
	}
	kind, refused := e.refusedKind(real, c)
	return world.Effect{Kind: kind, Target: path}, real, refused
}

// refusedKind guesses which use of a path was refused, if any would be.
func (e *explainer) refusedKind(real string, c complaint) (kind grant.Kind, refused bool) {
	region := e.policy.Regions.At(real)
	info, err := e.paths.lstat(real)
	exists := err == nil
	unwritable := region.Write != grant.Allow || e.judge.isWatched(real) || e.isBesideExclusion(e.policy, real)
	switch {
	case isProcessFile(real):
		return grant.Read, false
	case exists && info.Mode().Type() == fs.ModeSocket:
		return grant.Connect, !e.policy.AnySocket() && !slices.Contains(e.policy.Sockets, real)
	case !c.mustBeWrite && !c.soundsLikeWrite && e.deniedDirAt(real) != "":
		return grant.Read, true // the program may only have looked whether the file is there
	case c.mustBeWrite || !exists || (c.soundsLikeWrite && unwritable):
		return grant.Write, unwritable
	case region.Read == grant.Deny:
		return grant.Read, true
	case isRunnable(info) && region.Exec == grant.Deny:
		return grant.Exec, true
	}
	return grant.Write, unwritable && !isRunnable(info)
}

// deniedDirAt returns the denied directory in the project that a path is, or is in. It may be "".
func (e *explainer) deniedDirAt(real string) string {
	region := e.policy.Regions.At(real)
	if region.Read != grant.Deny || !grant.Within(region.Path, e.options.Frame.Project) || !isDir(region.Path) {
		return ""
	}
	return region.Path
}

// isBesideExclusion reports whether a path is in a directory that Landlock, without mounts, had to close
// to keep programs from something below it.
func (e *explainer) isBesideExclusion(policy *sandbox.Policy, real string) bool {
	if e.sandbox.hasMounts() {
		return false
	}
	isUnwritable := func(r grant.Region) bool { return r.Write != grant.Allow }
	return slices.ContainsFunc(policy.Regions.Below(filepath.Dir(real)), isUnwritable)
}

// explainEffect reports and notes why an effect on a real path was refused.
func (e *explainer) explainEffect(effect world.Effect, real string) {
	refuse := func(reason string, remedy remedy) {
		denial := e.reporter.refused(refusal{effect: effect, detail: ": " + reason, remedy: remedy})
		e.notes.add(denial.Message)
	}
	if effect.Kind == grant.Connect {
		refuse("it is a socket of the user's, outside the sandbox", flagRemedy("--allow-socket", real))
		return
	}

	request := grant.Request{Kind: effect.Kind, Target: real, Name: filepath.Base(effect.Target)}
	decision := e.judge.decide(request)
	switch {
	case decision.Rule == runsLater:
		refuse(whyProtected(real), remedy{text: "run the command yourself"})
	case decision.Verdict != grant.Allow:
		denial := e.judge.refuse(effect, request, decision)
		e.notes.add(denial.Message)
	case effect.Kind == grant.Write && e.isBesideExclusion(e.policies.usual(), real):
		reason := "in this sandbox, programs cannot add or remove entries in a directory that holds " +
			"an excluded path; a redirect can"
		if len(e.policy.Spares) > 0 {
			reason = "in this sandbox, a directory that holds an excluded path cannot be moved or removed, " +
				"and some entries that are new in one can be used only from the next command on"
		}
		refuse(reason, remedy{text: "the namespaces sandbox has no such limit; see `exarch doctor`"})
	}
}

func whyProtected(real string) string {
	if filepath.Base(real) == "config" {
		return "git's configuration can run programs later, outside the sandbox; " +
			"use `git -c key=value` or --no-track, or leave this command to the user"
	}
	return "it runs later, outside the sandbox, so no program may change it; " +
		"a redirect or an edit function can, with the user's yes"
}
