package guard

import (
	"fmt"
	"net"
	"path/filepath"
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

// decide is the grant's decision, less two things that no list of places can say.
func (w *World) decide(request grant.Request) grant.Decision {
	decision := w.stack.Decide(request)
	switch {
	case w.open || decision.Verdict == grant.Deny || request.Kind > grant.Write:
	case isProcessFile(request.Target):
		// A program has its own /proc. Here it would be exarch's, keys and all.
		return grant.Decision{
			Verdict: grant.Deny,
			Cause:   grant.Excluded,
			Rule:    "the privacy of processes",
			Layer:   HostLayer,
		}
	case request.Kind == grant.Write && w.Watch != nil && w.Watch.Covers(request.Target):
		return grant.Decision{Verdict: grant.Ask, Cause: grant.Listed, Rule: runsLater}
	}
	return decision
}

// isProcessFile reports whether a path shows a process, or to root the kernel's memory.
func isProcessFile(path string) bool {
	rest, ok := strings.CutPrefix(path, "/proc/")
	return ok && rest != "" && ('0' <= rest[0] && rest[0] <= '9' || rest == "kcore" || rest == "kmsg")
}

func subject(effect world.Effect) string {
	return fmt.Sprintf([...]string{"reading '%s'", "writing '%s'", "command '%s'", "changing directory to '%s'",
		"connecting to '%s'", "calling '%s'", "detaching '%s'"}[effect.Kind], effect.Target)
}

func (w *World) denial(effect world.Effect, request grant.Request, decision grant.Decision) *world.Denial {
	d := &world.Denial{
		Effect:  effect,
		Message: subject(effect) + " denied by active grant: " + decision.Reason(request),
	}
	switch {
	case decision.Verdict == grant.Ask:
		d.Message += ", and did not get it"
		d.Help = "do without it, or tell the user what you need and why"
	case decision.Cause == grant.Excluded || decision.Cause == grant.Protected:
		d.Help = "the exclusion belongs to the policy that imposes it; change that policy"
	case effect.Kind <= grant.Write && isTemporary(request.Target) && !grant.Within(request.Target, w.Frame.Project):
		d.Help = "temporary files belong in $EXARCH_SCRATCH, which is " + w.TempDir()
	default:
		d.Help = "a grant only narrows: stay within it, or tell the user what you need and why"
	}
	return d
}

func isTemporary(path string) bool {
	return grant.Within(path, "/tmp") || grant.Within(path, "/var/tmp")
}

// refuse reports a denial and returns it.
func (w *World) refuse(effect world.Effect, request grant.Request, decision grant.Decision) *world.Denial {
	d := w.denial(effect, request, decision)
	if decision.Cause == grant.Local {
		request.Target = effect.Target // the name is what to allow, not the address that it had today
	}
	w.report(world.Event{
		Kind:    world.Denied,
		Effect:  effect,
		Message: d.Message,
		Rule:    decision.Rule,
		Layer:   decision.Layer,
		Remedy:  w.Remedy(request, decision),
	})
	return d
}

// Remedy tells the user how to allow a request that was not allowed, if they can.
func (w *World) Remedy(request grant.Request, decision grant.Decision) string {
	layers := w.stack.Layers()
	switch {
	case decision.Verdict == grant.Allow:
		return ""
	case decision.Rule == runsLater:
		return "make this change yourself, or let exarch ask you in a terminal; --yes does not answer for it"
	case decision.Layer == "" || decision.Layer == HostLayer:
		return ""
	case decision.Layer != layers[0].Name && decision.Verdict == grant.Deny:
		return "it is refused by " + decision.Layer + ", which no flag widens"
	case decision.Cause == grant.Excluded || decision.Cause == grant.Protected || decision.Cause == grant.Offline:
		return "choose another --base, or take the exclusion out of your own profile"
	case request.Kind == grant.Connect:
		name, port, _ := net.SplitHostPort(request.Target)
		if port != "80" && port != "443" {
			name = request.Target
		}
		return "--allow-host " + name
	case decision.Verdict == grant.Ask:
		return "--yes, or answer the question in a terminal"
	case request.Kind == grant.Read || request.Kind == grant.Chdir && decision.Rule == "":
		return "--add-dir " + w.widestUseful(request.Target) + ":ro"
	case request.Kind == grant.Write:
		return "--add-dir " + w.widestUseful(request.Target)
	case request.Kind == grant.Exec:
		return "--extend with a profile that has: return [exec: [allow: [`absolute " + request.Target + "]]]"
	}
	return "--extend with a profile that allows it"
}

// widestUseful suggests a file's directory, unless that would be all of home.
func (w *World) widestUseful(path string) string {
	if dir := filepath.Dir(path); !isDir(path) && !grant.Within(w.Frame.Home, dir) {
		return dir
	}
	return path
}
