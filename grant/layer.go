package grant

import (
	"fmt"
	"path/filepath"
	"slices"
)

// A Layer is one grant, frozen. It never changes, unless it is made of [Rules].
type Layer struct {
	// Name says where the layer came from, as in "the profile reasonable". A grant block has none.
	Name string
	// Spec is the layer as it was written.
	Spec Spec
	// Notices tell the user of anything that freezing left out.
	Notices []string

	exec, net, mcp axis
	push, outside  axis
	files          axis // its allow list holds what may be written
	read, protect  []rule
	helpers        []string // the system's library directories, if the layer has a say about programs
	offline        bool
	runsScratch    bool // programs in scratch may run; it is no rule, because each agent has its own
	isRegistry     func(destination string) bool
	rules          Rules // if it is set, it stands in for all of those

	// These are set for a layer that is another one, as it holds in a copy.
	copy     *Copy
	original *Layer
}

// An axis is the rules for one kind of effect.
type axis struct {
	closed           bool // it refuses what it does not list
	allow, ask, deny []rule
}

func (a axis) restricts() bool { return a.closed || len(a.ask)+len(a.deny) > 0 }

// A rule is one entry of a list.
type rule struct {
	text         string   // as it was written
	paths        []string // real paths
	name         string   // of a program, an MCP server or a tool
	host         hostPattern
	isOneProgram bool // its paths are files, so nothing is below them
}

// Freeze fixes the meaning of a spec's places, so that no later change of
// directory, environment or symbolic link can move them.
func (f Frame) Freeze(name string, spec Spec) (*Layer, error) {
	if err := spec.Check(); err != nil {
		return nil, err
	}
	l := &Layer{Name: name, Spec: spec, isRegistry: f.IsRegistry}
	if spec.Exec != nil {
		l.freezeExec(f, spec.Exec)
	}
	if spec.FS != nil {
		l.freezeFiles(f, spec.FS)
	}
	if spec.NoGPU {
		if devices := gpuDevices(); len(devices) > 0 {
			l.files.deny = append(l.files.deny, rule{text: "gpu: `withheld", paths: devices})
		}
	}
	if spec.Net != nil {
		l.offline = spec.Net.Offline
		l.net = nameAxis(spec.Net.Hosts)
	}
	if spec.MCP != nil {
		l.mcp = nameAxis(*spec.MCP)
	}
	l.push = nameAxis(spec.lent(spec.Push))
	l.outside = nameAxis(spec.lent(spec.Outside))
	return l, nil
}

func (l *Layer) freezeExec(f Frame, spec *ExecSpec) {
	l.exec = axis{
		closed: spec.Allow != nil,
		allow:  l.targetRules(f, spec.Allow, Allow),
		ask:    l.targetRules(f, spec.Ask, Ask),
		deny:   l.targetRules(f, spec.Deny, Deny),
	}
	l.helpers = f.selectors()[helperDirs]
	l.runsScratch = slices.ContainsFunc(spec.Allow, func(t Target) bool {
		return t.Dir && t.Place.Anchor == "scratch" && filepath.Clean(t.Place.Path) == "."
	})
}

// freezeFiles comes after freezeExec, because what may run may also be read.
func (l *Layer) freezeFiles(f Frame, spec *FSSpec) {
	l.files = axis{
		closed: spec.Read != nil || spec.Write != nil,
		allow:  l.placeRules(f, spec.Write, Allow),
		ask:    l.placeRules(f, spec.Ask, Ask),
		deny:   l.placeRules(f, spec.Deny, Deny),
	}
	l.protect = l.placeRules(f, spec.Protect, Deny)
	if !l.files.closed {
		return
	}

	listed := l.placeRules(f, spec.Read, Allow)
	system := []rule{{text: "system files", paths: f.systemFiles()}}
	l.read = slices.Concat(l.files.allow, l.files.ask, listed, system, l.exec.allow, l.exec.ask)
	if !l.exec.closed {
		// Any program may run, which cannot mean that any file may be read.
		toolchains := rule{text: "installed programs"}
		for _, selector := range Selectors() {
			toolchains.paths = append(toolchains.paths, f.selectors()[selector]...)
		}
		l.read = append(l.read, toolchains)
	}
}

// placeRules freezes a list of places that have the given verdict.
func (l *Layer) placeRules(f Frame, places []Place, verdict Verdict) []rule {
	var rules []rule
	for _, place := range places {
		rules = append(rules, rule{text: place.String(), paths: l.realPaths(f, place, verdict)})
	}
	return rules
}

func (l *Layer) realPaths(f Frame, place Place, verdict Verdict) []string {
	var paths []string
	for _, path := range f.Paths(place) {
		real := f.Real(path)
		switch {
		case verdict == Deny:
			// If the path is a link, that is excluded too, or it could be replaced.
			link := filepath.Join(f.Real(filepath.Dir(path)), filepath.Base(path))
			paths = slices.Compact(append(paths, real, link))
		case Within(path, f.Project) && !Within(real, f.Project):
			l.notice("%s is not granted: it is a link that leaves the project, for %s", place, real)
		default:
			paths = append(paths, real)
		}
	}
	return paths
}

// targetRules freezes a list of programs that have the given verdict.
func (l *Layer) targetRules(f Frame, targets []Target, verdict Verdict) []rule {
	var rules []rule
	for _, target := range targets {
		r := rule{text: target.String(), name: target.Name, paths: l.programPaths(f, target, verdict)}
		r.isOneProgram = !target.Dir && target.Selector == "" && verdict == Allow
		if r.isOneProgram && slices.ContainsFunc(r.paths, isDir) {
			l.notice("%s is not granted: it is a directory; to allow the programs in it, write `dir %[1]s", target)
			continue
		}
		rules = append(rules, r)
		if target.Selector == "path" && verdict != Deny {
			_, dropped := f.searchPath()
			for _, dir := range dropped {
				l.notice("%s is on PATH but is not granted: it holds all of your home directory", dir)
			}
		}
	}
	return rules
}

func (l *Layer) programPaths(f Frame, target Target, verdict Verdict) []string {
	switch {
	case target.Name != "" && verdict == Deny:
		// Excluding rm must not exclude the rest of busybox.
		isAlsoOthers := func(path string) bool { return isMultiCall(path) && filepath.Base(path) != target.Name }
		return slices.DeleteFunc(f.programsNamed(target.Name), isAlsoOthers)
	case target.Name != "":
		return f.programsNamed(target.Name)
	case target.Selector != "":
		return f.selectors()[target.Selector]
	}
	return l.realPaths(f, target.Place, verdict)
}

func (l *Layer) notice(format string, args ...any) {
	l.Notices = append(l.Notices, fmt.Sprintf(format, args...))
}

// nameAxis freezes lists of names, such as hosts or MCP tools.
func nameAxis(spec NameSpec) axis {
	return axis{
		closed: spec.Allow != nil,
		allow:  nameRules(spec.Allow),
		ask:    nameRules(spec.Ask),
		deny:   nameRules(spec.Deny),
	}
}

func nameRuleText(name string) string { return "'" + name + "'" }

func nameRules(names []string) []rule {
	var rules []rule
	for _, name := range names {
		host, _ := parseHost(name) // a tool's name is no host, and is matched as it is
		rules = append(rules, rule{text: nameRuleText(name), name: name, host: host})
	}
	return rules
}
