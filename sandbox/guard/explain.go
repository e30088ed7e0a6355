package guard

import (
	"bytes"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/sandbox"
	"github.com/exarch-go/exarch/sandbox/world"
)

// The kernel does not say whom it refused, so refusals are read from what the
// program complains of. A complaint counts only if the grant does refuse a path
// that it names.

const (
	excerptSize = 8 << 10
	quotes      = "'\"‘’`"
)

// An excerpt passes output on, and keeps how it began and ended.
type excerpt struct {
	to         io.Writer
	mu         sync.Mutex
	head, tail []byte
}

func (e *excerpt) Write(p []byte) (int, error) {
	e.mu.Lock()
	n := min(len(p), excerptSize-len(e.head))
	e.head = append(e.head, p[:n]...)
	e.tail = append(e.tail, p[max(n, len(p)-excerptSize):]...)
	if len(e.tail) > 2*excerptSize {
		e.tail = e.tail[:copy(e.tail, e.tail[len(e.tail)-excerptSize:])]
	}
	e.mu.Unlock()
	return e.to.Write(p)
}

func (j *job) listen(command *sandbox.Command) {
	tap := func(to io.Writer) io.Writer {
		if _, handed := to.(*os.File); handed || to == nil {
			return to
		}
		e := &excerpt{to: to}
		j.outputs = append(j.outputs, e)
		return e
	}
	if sandbox.SameWriter(command.Stdout, command.Stderr) {
		command.Stdout = tap(command.Stdout)
		command.Stderr = command.Stdout
	} else {
		command.Stdout, command.Stderr = tap(command.Stdout), tap(command.Stderr)
	}
}

var (
	writeComplaints = []string{"read-only file system", "erofs", "resource busy", "ebusy", "cross-device link"}
	complaints      = append([]string{"permission denied", "eacces", "operation not permitted", "eperm"}, writeComplaints...)
	absences        = []string{"no such file", "nonexistent", "enoent"}
	lookupFailures  = []string{"could not resolve host", "temporary failure in name resolution", "eai_again", "could not translate host name"}

	pathLike = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`'([^']+)'|"([^"]+)"|‘([^’]+)’|` + "`([^`]+)`" + `|([^\s'"‘’:,;()\[\]<>=` + "`" + `]+)`)
	})
	writing = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`\b(creat|writ|mkdir|touch|remov|unlink|renam|mov|lock|chang|copy|tee\b)`)
	})
)

func mentions(text string, phrases []string) bool {
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(text, phrase) })
}

// explain adds a note for each refusal that the program's output shows.
func (j *job) explain(policy *sandbox.Policy, command sandbox.Command, exit world.Exit) {
	var output []byte
	for _, e := range j.outputs {
		e.mu.Lock()
		output = append(append(append(output, e.head...), e.tail...), '\n')
		e.mu.Unlock()
	}
	lower := string(bytes.ToLower(output))
	if exit.Code != 0 {
		j.explainFailure(policy, string(output), lower)
	}
	missesTemp := exit.Code != 0 && mentions(lower, absences) && strings.Contains(lower, "/tmp/")
	if !mentions(lower, complaints) && !missesTemp {
		return
	}
	seen := map[string]bool{}
	for line := range strings.Lines(string(output)) {
		switch lower := strings.ToLower(line); {
		case len(seen) >= 3*maxNotes || len(line) > 2000:
		case mentions(lower, complaints):
			j.explainLine(policy, command, line, seen)
		case missesTemp && mentions(lower, absences):
			j.explainAbsence(line, seen)
		}
	}
	if len(seen) == 0 && exit.Code != 0 && strings.Contains(lower, "read-only file system") {
		j.note("in the sandbox, \"Read-only file system\" means a path that the grant does not let programs write, or a protected file")
	}
}

// explainAbsence is for the machine's files in /tmp, which a private /tmp does not show at all.
func (j *job) explainAbsence(line string, seen map[string]bool) {
	for _, word := range pathLike().FindAllString(line, 40) {
		path := filepath.Clean(strings.Trim(word, quotes))
		if !grant.Within(path, "/tmp") || seen[path] {
			continue
		}
		kind := grant.Read
		if writing().MatchString(strings.ToLower(line)) {
			kind = grant.Write
		}
		_, err := os.Lstat(path)
		switch {
		case j.w.outside(path) != path && err == nil:
			j.note("/tmp is private to this session, so '" + path + "' is not the machine's file of that name")
		case j.w.outside(path) == path && (err == nil || kind == grant.Write && isDir(filepath.Dir(path))):
			j.explainPath(world.Effect{Kind: kind, Target: path}, grant.RealPath(path))
		}
		seen[path] = true
	}
}

func (j *job) explainFailure(policy *sandbox.Policy, output, lower string) {
	for _, name := range j.w.Withheld {
		if strings.Contains(output, name) {
			message := "the variable " + name + " is withheld from programs, because it looks like a credential"
			j.note(message)
			j.w.report(world.Event{Kind: world.Notice, Message: message, Remedy: "--pass-env " + name})
		}
	}
	switch {
	case policy.OpenNetwork || !mentions(lower, lookupFailures):
	case j.w.stack.Offline():
		j.note("no host can be reached: the grant is offline")
	default:
		j.note("names do not resolve in the sandbox: hosts are reached only through the proxy in $HTTPS_PROXY, which this program did not use")
	}
}

func (j *job) explainLine(policy *sandbox.Policy, command sandbox.Command, line string, seen map[string]bool) {
	lower := strings.ToLower(line)
	mustBeWrite := mentions(lower, writeComplaints)
	for _, match := range pathLike().FindAllStringSubmatchIndex(line, 40) {
		word := strings.Trim(line[match[0]:match[1]], quotes)
		// "/bin/sh: ..." names who complains, and a bare word is a path only if it is quoted or a colon follows.
		looksLikePath := strings.Contains(word, "/") || len(word) < match[1]-match[0] || strings.HasPrefix(line[match[1]:], ":")
		if match[0] == 0 || !looksLikePath || strings.Trim(word, "0123456789") == "" {
			continue
		}
		path := join(command.Dir, word)
		real := j.w.outside(j.w.resolve(path))
		kind, refused := j.refusedKind(policy, real, mustBeWrite, writing().MatchString(lower))
		if _, err := os.Lstat(real); err != nil && !strings.Contains(word, "/") {
			// A name that is no file here may be a program's, or no name at all.
			if _, request, err := j.w.findProgram(word, command.Dir, grant.Getenv(command.Env, "PATH")); err == nil {
				path = word
				real = request.Target
				kind = grant.Exec
				refused = policy.Regions.At(request.Target).Exec == grant.Deny
			} else if !strings.HasPrefix(strings.ToLower(strings.TrimLeft(line[match[1]:], ": ")), "permission") && !mustBeWrite {
				continue
			}
		}
		if !refused || seen[real] {
			continue
		}
		seen[real] = true
		j.explainPath(world.Effect{Kind: kind, Target: path}, real)
	}
}

// refusedKind guesses which use of a path was refused, if any would be.
func (j *job) refusedKind(policy *sandbox.Policy, real string, mustBeWrite, soundsLikeWrite bool) (grant.Kind, bool) {
	region := policy.Regions.At(real)
	info, err := os.Lstat(real)
	unwritable := region.Write != grant.Allow || j.w.Watch != nil && j.w.Watch.Covers(real) || j.besideExclusion(policy, real)
	switch {
	case isProcessFile(real):
		return grant.Read, false
	case err == nil && info.Mode().Type() == fs.ModeSocket:
		return grant.Connect, !policy.AnySocket() && !slices.Contains(policy.Sockets, real)
	case mustBeWrite || err != nil || soundsLikeWrite && unwritable:
		return grant.Write, unwritable
	case region.Read == grant.Deny:
		return grant.Read, true
	case isRunnable(info) && region.Exec == grant.Deny:
		return grant.Exec, true
	}
	return grant.Write, unwritable && !isRunnable(info)
}

// besideExclusion reports whether a path is in a directory that Landlock alone had to close, to keep programs from something below it.
func (j *job) besideExclusion(policy *sandbox.Policy, real string) bool {
	level, _ := j.w.Sandbox().Level()
	return !level.Mounts && slices.ContainsFunc(policy.Regions.Below(filepath.Dir(real)), func(r grant.Region) bool { return r.Write != grant.Allow })
}

func (j *job) explainPath(effect world.Effect, real string) {
	if effect.Kind == grant.Connect {
		j.note(j.w.block(effect, "it is a socket of the user's, outside the sandbox", "", "--allow-socket "+real).Error())
		return
	}
	request := grant.Request{Kind: effect.Kind, Target: real, Name: filepath.Base(effect.Target)}
	switch decision := j.w.decide(request); {
	case decision.Rule == runsLater:
		reason := "it runs later, outside the sandbox, so no program may change it; a redirect or an edit function can, with the user's yes"
		if filepath.Base(real) == "config" {
			reason = "git's configuration can run programs later, outside the sandbox; use `git -c key=value` or --no-track, or leave this command to the user"
		}
		j.note(j.w.block(effect, reason, "", "run the command yourself").Error())
	case decision.Verdict != grant.Allow:
		j.note(j.w.refuse(effect, request, decision).Message)
	case effect.Kind == grant.Write && j.besideExclusion(j.w.policy(), real):
		j.note(j.w.block(effect, "in this sandbox, programs cannot add or remove entries in a directory that holds an excluded path; a redirect can", "",
			"the namespaces sandbox has no such limit; see `exarch doctor`").Error())
	}
}
