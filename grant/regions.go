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
		verdict := func(kind Kind) Verdict { return s.Decide(Request{Kind: kind, Target: path}).Verdict }
		region := Region{path, verdict(Read), verdict(Write), verdict(Exec)}
		if region.Exec == Deny && WithinAny(path, helpers) && !s.excludesProgram(path) {
			region.Exec = region.Read
		}
		if above := table.At(path); len(table) == 0 || region != (Region{path, above.Read, above.Write, above.Exec}) {
			table = append(table, region)
		}
	}
	return table
}

// Paths lists every real path that a rule names, scratch included.
func (s Stack) Paths() []string {
	paths := slices.Concat(s.Scratch, s.Inherited)
	for _, l := range s.layers {
		for _, r := range slices.Concat(l.read, l.protect, l.files.ask, l.files.deny, l.exec.allow, l.exec.ask, l.exec.deny) {
			paths = append(paths, r.paths...)
		}
	}
	return paths
}

func (s Stack) excludesProgram(path string) bool {
	return slices.ContainsFunc(s.layers, func(l *Layer) bool { return l.exec.decide(covering(path)).Cause == Excluded })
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
	return slices.DeleteFunc(slices.Clone(table), func(r Region) bool { return r.Path == path || !Within(r.Path, path) })
}

// NetworkKey is the same for two stacks only if they judge every host alike.
func (s Stack) NetworkKey() string {
	var key strings.Builder
	for _, l := range s.layers {
		if l.Spec.Net != nil {
			fmt.Fprintf(&key, "%#v", *l.Spec.Net)
		}
	}
	return cmp.Or(key.String(), "open")
}

// LocalPorts lists the ports of localhost that a rule names and every layer allows. One may be *, for all.
func (s Stack) LocalPorts() (ports []string) {
	everyPort := true
	for _, l := range s.layers {
		names := func(r rule) bool { return r.name == "localhost:*" }
		everyPort = everyPort && !l.offline && len(l.net.deny) == 0 && (!l.net.restricts() || slices.ContainsFunc(l.net.allow, names))
		for _, r := range l.net.allow {
			host, port, _ := net.SplitHostPort(r.name)
			if port == "*" || host != "localhost" && host != "127.0.0.1" {
				continue
			}
			if s.Decide(Request{Kind: Connect, Target: "localhost:" + port}).Verdict == Allow {
				ports = append(ports, port)
			}
		}
	}
	if everyPort {
		return []string{"*"}
	}
	return ports
}
