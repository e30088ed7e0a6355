package grant

import (
	"cmp"
	"fmt"
	"net"
	"slices"
	"strings"
)

// A Region is a tree in which the verdicts are the same, but for the regions below it.
type Region struct {
	Path              string
	Read, Write, Exec Verdict
}

// Readable reports whether programs may read in the region.
func (r Region) Readable() bool { return r.Read == Allow }

// Writable reports whether programs may write in the region. They may not where that needs a yes: a kernel cannot ask.
func (r Region) Writable() bool { return r.Write == Allow }

// Runnable reports whether programs may run what is in the region. A question is asked only before the first starts.
func (r Region) Runnable() bool { return r.Exec != Deny }

// Regions is a table of regions, each before those below it. The first is the root.
type Regions []Region

// Regions tabulates [Stack.Decide] for files, which is the form that a kernel
// can enforce. A verdict changes only at a path that some rule names, so those
// are the only paths to ask about.
//
// The table differs from Decide in one way: the system's library directories
// may run unless they are excluded, since every program needs its loader.
func (s Stack) Regions() Regions {
	var helpers []string
	for _, l := range s.layers {
		if l.exec.closed {
			helpers = l.helpers
		}
	}
	paths := slices.Concat([]string{"/"}, s.Paths(), devices, helpers)
	slices.Sort(paths)

	var table Regions
	for _, path := range slices.Compact(paths) {
		region := Region{
			Path:  path,
			Read:  s.Verdict(Read, path),
			Write: s.Verdict(Write, path),
			Exec:  s.Verdict(Exec, path),
		}
		if region.Exec == Deny && WithinAny(path, helpers) && !s.excludesProgram(path) {
			region.Exec = region.Read
		}
		if len(table) == 0 || !region.hasVerdictsOf(table.At(path)) {
			table = append(table, region)
		}
	}
	return table
}

func (r Region) hasVerdictsOf(other Region) bool {
	return r.Read == other.Read && r.Write == other.Write && r.Exec == other.Exec
}

// Paths lists every real path that a rule names, scratch included.
func (s Stack) Paths() []string {
	paths := slices.Concat(s.Scratch, s.Inherited)
	for _, l := range s.layers {
		paths = append(paths, l.paths()...)
	}
	return paths
}

func (l *Layer) paths() (paths []string) {
	if l.copy != nil {
		return l.copy.paths(l.original.paths())
	}
	if l.rules != nil {
		return l.rules.Paths()
	}
	rules := slices.Concat(l.read, l.protect, l.files.ask, l.files.deny, l.exec.allow, l.exec.ask, l.exec.deny)
	for _, r := range rules {
		paths = append(paths, r.paths...)
	}
	for _, offer := range orZero(l.Spec.FS).Offers {
		paths = append(paths, offer.Path)
	}
	return paths
}

func (s Stack) excludesProgram(path string) bool {
	excludes := func(l *Layer) bool { return l.exec.decide(covering(path)).Cause == Excluded }
	return slices.ContainsFunc(s.layers, excludes)
}

// At returns the region that a real path lies in.
func (table Regions) At(path string) Region {
	for _, region := range slices.Backward(table) {
		if Within(path, region.Path) {
			return region
		}
	}
	return Region{}
}

// Above returns the region that encloses the one at an index. Above the root is the zero Region, which denies all.
func (table Regions) Above(index int) Region { return table[:index].At(table[index].Path) }

// Below returns the regions that lie strictly below a path.
func (table Regions) Below(path string) Regions {
	isElsewhere := func(r Region) bool { return r.Path == path || !Within(r.Path, path) }
	return slices.DeleteFunc(slices.Clone(table), isElsewhere)
}

// Moved returns the regions of the tree at from, as they are if that tree is shown at another path.
// The first is the tree's own.
func (table Regions) Moved(from, to string) Regions {
	top := table.At(from)
	top.Path = to
	moved := Regions{top}
	for _, region := range table.Below(from) {
		region.Path = to + region.Path[len(from):]
		moved = append(moved, region)
	}
	return moved
}

// AllWritable reports whether writing is allowed in every region.
func (table Regions) AllWritable() bool {
	return !slices.ContainsFunc(table, func(r Region) bool { return r.Write != Allow })
}

// NetworkKey returns a text that is the same for two stacks only if they judge every host alike.
func (s Stack) NetworkKey() string {
	var key strings.Builder
	for _, l := range s.layers {
		if l.Spec.Net != nil {
			fmt.Fprintf(&key, "%#v", *l.Spec.Net)
		}
	}
	return cmp.Or(key.String(), "open")
}

// LocalPorts lists the ports of localhost that a rule names and every layer allows. It is just "*" if all are allowed.
func (s Stack) LocalPorts() (ports []string) {
	if !slices.ContainsFunc(s.layers, (*Layer).limitsLocalPorts) {
		return []string{"*"}
	}
	for _, l := range s.layers {
		for _, r := range l.net.allow {
			host, port, _ := net.SplitHostPort(r.name)
			isLocal := host == "localhost" || host == "127.0.0.1"
			if isLocal && port != "*" && s.Verdict(Connect, "localhost:"+port) == Allow {
				ports = append(ports, port)
			}
		}
	}
	return ports
}

// limitsLocalPorts reports whether the layer may refuse some port of localhost.
func (l *Layer) limitsLocalPorts() bool {
	if l.offline || len(l.net.deny) > 0 {
		return true
	}
	allowsAll := slices.ContainsFunc(l.net.allow, func(r rule) bool { return r.name == "localhost:*" })
	return l.net.restricts() && !allowsAll
}
