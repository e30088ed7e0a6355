package guard

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/sandbox/world"
)

const (
	// HostLayer names the exclusions that no flag lifts.
	HostLayer = "exarch's own exclusions"
	// runsLater is the rule behind a question that is asked each time.
	runsLater = "the protection of files that run later, outside the sandbox"
)

// A judge holds a world's grants. It decides on effects and words denials, but never asks the user.
type judge struct {
	options  *Options
	reporter reporter
	paths    *paths
	finder   *finder

	stack         grant.Stack
	regions       func() grant.Regions // the stack as a table, made on the first call
	excludedNames func() []string      // likewise; see unreadableNames
	offers        *offers
}

// Stack returns the grants that the world is under.
func (j *judge) Stack() grant.Stack { return j.stack }

// MayReadAll reports whether the grant lets a real path be read, and all that is below it.
func (j *judge) MayReadAll(tree string) bool {
	hides := func(region grant.Region) bool { return !region.Readable() && grant.MayBeWithin(region.Path, tree) }
	return j.stack.Verdict(grant.Read, tree) == grant.Allow && !slices.ContainsFunc(j.regions(), hides)
}

// Confined reports whether programs go to the sandbox.
func (j *judge) Confined() bool { return j.finder.confined }

// Permits reports why an effect would be refused, without having it or asking anyone.
func (j *judge) Permits(effect world.Effect) error {
	request, decision, err := j.Judge(effect)
	if err != nil {
		return err
	}
	if decision.Verdict == grant.Deny {
		return j.refusal(effect, request, decision).denial()
	}
	return nil
}

// Judge returns the decision on an effect, and the request that it was made on.
func (j *judge) Judge(effect world.Effect) (grant.Request, grant.Decision, error) {
	request := grant.Request{Kind: effect.Kind, Target: effect.Target}
	var err error
	switch effect.Kind {
	case grant.Read, grant.Write, grant.Chdir:
		if !j.paths.unrestricted && effect.Target != "" {
			request.Target = j.paths.real(effect.Target)
		}
	case grant.Exec:
		frame := &j.options.Frame
		_, request, err = j.finder.find(effect.Target, frame.Dir, frame.Getenv("PATH"))
	case grant.Connect:
		request.Target, err = grant.Destination(effect.Target)
	case grant.Outside:
		request.Args = strings.Fields(effect.Target)
		request.ByShell = true
	}
	if err != nil {
		return request, grant.Decision{}, err
	}
	return request, j.decide(request), nil
}

// decide returns the grant's decision, tightened in two ways that no list of places can express:
// the files of processes are closed, and writing a file that runs later needs a yes.
func (j *judge) decide(request grant.Request) grant.Decision {
	if j.offers.holds(request.Target) {
		return j.decideUnder(j.stack.Accepting(j.offers.accepted()...), request)
	}
	return j.decideUnder(j.stack, request)
}

// decideAsking is decide, after asking about the grant's offers if the request is for a path in one.
func (j *judge) decideAsking(ctx context.Context, request grant.Request) grant.Decision {
	decision := j.decide(request)
	if decision.Cause == grant.Closed && j.options.Opener != nil {
		j.options.Opener.BeforeRead(ctx, j.options.Approver, request.Target)
		return j.decide(request)
	}
	if decision.Cause != grant.Unlisted || !j.offers.holds(request.Target) {
		return decision
	}
	return j.decideUnder(j.stack.Accepting(j.offers.ask(ctx)...), request)
}

func (j *judge) decideUnder(stack grant.Stack, request grant.Request) grant.Decision {
	decision := stack.Decide(request)
	if j.paths.unrestricted || decision.Verdict == grant.Deny || !isFileAccess(request.Kind) {
		return decision
	}
	if isProcessFile(request.Target) {
		// A program has its own /proc. Here it would be exarch's, keys and all.
		return grant.Decision{
			Verdict: grant.Deny,
			Cause:   grant.Excluded,
			Rule:    "the privacy of processes",
			Layer:   HostLayer,
		}
	}
	if request.Kind == grant.Write && j.isWatched(request.Target) {
		return grant.Decision{Verdict: grant.Ask, Cause: grant.Listed, Rule: runsLater}
	}
	return decision
}

// isWatched reports whether writing a real path could change a file that runs later.
func (j *judge) isWatched(real string) bool {
	return j.options.Watch != nil && !j.options.stage.holds(real) && j.options.Watch.Covers(real)
}

func isFileAccess(kind grant.Kind) bool { return kind == grant.Read || kind == grant.Write }

// isProcessFile reports whether a path shows a process or, to root, the kernel's memory.
func isProcessFile(path string) bool {
	name, ok := strings.CutPrefix(path, "/proc/")
	if !ok || name == "" {
		return false
	}
	isPID := '0' <= name[0] && name[0] <= '9'
	return isPID || name == "kcore" || name == "kmsg"
}

// refusal words a decision that did not allow an effect. It leaves out the remedy, which looks at the disk.
func (j *judge) refusal(effect world.Effect, request grant.Request, decision grant.Decision) refusal {
	r := refusal{
		effect: effect,
		detail: " by active grant: " + decision.Reason(request),
		rule:   decision.Rule,
		layer:  decision.Layer,
	}
	switch {
	case decision.Verdict == grant.Ask || decision.Cause == grant.Closed:
		r.detail += ", and did not get it"
		r.help = "do without it, or tell the user what you need and why"
	case decision.Cause == grant.Excluded || decision.Cause == grant.Protected:
		r.help = "the exclusion belongs to the policy that imposes it; change that policy"
	case isFileAccess(effect.Kind) && j.isTemporary(request.Target):
		r.help = "temporary files belong in $EXARCH_SCRATCH, which is " + j.paths.tempDir
	default:
		r.help = "a grant only narrows: stay within it, or tell the user what you need and why"
	}
	return r
}

// isTemporary reports whether a path is among the machine's temporary files, and not in the project.
func (j *judge) isTemporary(path string) bool {
	inTemp := grant.Within(path, "/tmp") || grant.Within(path, "/var/tmp")
	return inTemp && !grant.Within(path, j.options.Frame.Project)
}

// refuse reports a denial and returns it.
func (j *judge) refuse(effect world.Effect, request grant.Request, decision grant.Decision) *world.Denial {
	r := j.refusal(effect, request, decision)
	if decision.Cause == grant.Local {
		request.Target = effect.Target // the name is what to allow, not the address that it had today
	}
	r.remedy = j.remedy(request, decision)
	return j.reporter.refused(r)
}

// Remedy tells the user how to allow a request that was not allowed, if they can.
func (j *judge) Remedy(request grant.Request, decision grant.Decision) string {
	return j.remedy(request, decision).text
}

func (j *judge) remedy(request grant.Request, decision grant.Decision) remedy {
	switch {
	case decision.Verdict == grant.Allow:
		return remedy{}
	case decision.Remedy != "":
		return remedy{text: decision.Remedy}
	case decision.Rule == runsLater:
		const text = "make this change yourself, or let exarch ask you in a terminal; --yes does not answer for it"
		return remedy{text: text}
	case decision.Layer == "" || decision.Layer == HostLayer:
		return remedy{}
	case decision.Layer != j.stack.Layers()[0].Name && decision.Verdict == grant.Deny:
		return innerRemedy(request, decision)
	case decision.Cause == grant.Excluded || decision.Cause == grant.Protected || decision.Cause == grant.Offline:
		return remedy{text: "choose another --base, or take the exclusion out of your own profile"}
	}
	return j.flagThatAllows(request, decision)
}

// innerRemedy is for a refusal by any layer but the outermost.
func innerRemedy(request grant.Request, decision grant.Decision) remedy {
	text := "it is refused by " + decision.Layer + ", which no flag widens"
	part, isLent := map[grant.Kind]string{grant.Push: "push", grant.Outside: "outside"}[request.Kind]
	if isLent && decision.Cause == grant.Unlisted {
		text += "; to leave this to the other layers, give it " + part + ": [allow: ['*']]"
	}
	return remedy{text: text}
}

// flagThatAllows returns the flag that widens the outermost layer enough for a request.
func (j *judge) flagThatAllows(request grant.Request, decision grant.Decision) remedy {
	// A change of directory that no rule of the shell's refused failed because the directory cannot be read.
	needsReading := request.Kind == grant.Read || (request.Kind == grant.Chdir && decision.Rule == "")
	extend := world.Flag{Name: "--extend"}
	switch {
	case request.Kind == grant.Connect:
		return hostRemedy(request.Target)
	case request.Kind == grant.Outside && decision.Verdict == grant.Ask:
		return remedy{text: "answer the question in a terminal, or list the command under `outside` in your config; " +
			"--yes does not answer for it"}
	case decision.Verdict == grant.Ask:
		return remedy{text: "--yes, or answer the question in a terminal", flag: world.Flag{Name: "--yes"}}
	case (needsReading || request.Kind == grant.Write) && j.holdsLogin(j.dirToAdd(request.Target)):
		return remedy{text: "a login of yours is kept there; let the command run outside, or run it yourself"}
	case needsReading:
		return flagRemedy("--add-dir", j.dirToAdd(request.Target)+":ro")
	case request.Kind == grant.Write:
		return flagRemedy("--add-dir", j.dirToAdd(request.Target))
	case request.Kind == grant.Exec:
		profile := "return [exec: [allow: [`absolute " + request.Target + "]]]"
		return remedy{text: "--extend with a profile that has: " + profile, flag: extend}
	}
	return remedy{text: "--extend with a profile that allows it", flag: extend}
}

// dirToAdd suggests a file's directory, unless that would be all of home.
func (j *judge) dirToAdd(path string) string {
	if dir := filepath.Dir(path); !isDir(path) && !grant.Within(j.options.Frame.Home, dir) {
		return dir
	}
	return path
}

// holdsLogin reports whether a path is one of [Options.Logins], or the directory that one is in.
func (j *judge) holdsLogin(path string) bool {
	return slices.ContainsFunc(j.options.Logins, func(login string) bool {
		_, err := os.Lstat(login)
		return err == nil && grant.Within(grant.RealPath(login), path)
	})
}
