//go:build unix && !linux

package proctree

import (
	"fmt"
	"os/exec"
	"strconv"
	"strings"
)

// Census returns the live processes of each tree that has any. Here a tree is a process group.
func Census(trees []Tree) map[Mark][]Process {
	marks := map[int]Mark{}
	for _, tree := range trees {
		if tree.Root != 0 {
			marks[tree.Root] = tree.Mark
		}
	}
	census := map[Mark][]Process{}
	if len(marks) == 0 {
		return census
	}

	// Without C, only ps can tell the size of another process.
	lister := exec.Command("/bin/ps", "-A", "-o", "pid=", "-o", "pgid=", "-o", "rss=", "-o", "state=", "-o", "time=")
	lister.Env = []string{}
	listing, _ := lister.Output()
	for line := range strings.Lines(string(listing)) {
		var pid, group int
		var kibibytes int64
		var state, clock string
		fmt.Sscan(line, &pid, &group, &kibibytes, &state, &clock)
		mark, found := marks[group]
		if !found || strings.HasPrefix(state, "Z") {
			continue
		}
		ticks, _ := strconv.ParseInt(strings.NewReplacer(":", "", ".", "", "-", "").Replace(clock), 10, 64)
		process := Process{PID: pid, Memory: kibibytes << 10, Activity: ticks + int64(pid)}
		census[mark] = append(census[mark], process)
	}
	return census
}

// OwnMemory is a process's memory. Here there is no telling how much of it is shared.
func OwnMemory(process Process) int64 { return process.Memory }
