//go:build linux

package proctree

import (
	"bytes"
	"os"
	"strconv"
	"sync"

	"golang.org/x/sys/unix"
)

// marking is global because the limit that it guards belongs to the whole process.
var marking sync.Mutex

// Apply marks the processes that start creates.
func (m Mark) Apply(start func()) {
	marking.Lock()
	defer marking.Unlock()
	var usual unix.Rlimit
	if unix.Getrlimit(unix.RLIMIT_LOCKS, &usual) == nil {
		unix.Setrlimit(unix.RLIMIT_LOCKS, &unix.Rlimit{Cur: uint64(m), Max: usual.Max})
		defer unix.Setrlimit(unix.RLIMIT_LOCKS, &usual)
	}
	start()
}

// MarkOf returns the mark that a process bears.
func MarkOf(pid int) Mark {
	var limit unix.Rlimit
	unix.Prlimit(pid, unix.RLIMIT_LOCKS, nil, &limit)
	return Mark(limit.Cur)
}

// bearers lists the live processes of the command whose first process is root.
func (m Mark) bearers(root int) []int {
	return Select(func(pid int) bool { return pid == root || MarkOf(pid) == m })
}

// Select lists the live processes, other than this one, that match.
func Select(match func(pid int) bool) (pids []int) {
	proc, err := os.Open("/proc")
	if err != nil {
		return nil
	}
	defer proc.Close()
	names, _ := proc.Readdirnames(-1)
	for _, name := range names {
		if pid, err := strconv.Atoi(name); err == nil && pid != os.Getpid() && match(pid) {
			if _, alive := Parent(pid); alive {
				pids = append(pids, pid)
			}
		}
	}
	return pids
}

// Parent returns a process's parent, and whether the process still runs.
func Parent(pid int) (parent int, alive bool) {
	stat, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
	fields := bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:])
	const state, ppid, threads = 0, 1, 17
	if len(fields) <= threads {
		return 0, false
	}
	parent, _ = strconv.Atoi(string(fields[ppid]))
	return parent, string(fields[state]) != "Z" || string(fields[threads]) != "1"
}

// Descends reports whether a process or thread descends from ancestor.
func Descends(pid, ancestor int) bool {
	for pid > 1 {
		pid, _ = Parent(pid)
		if pid == ancestor {
			return true
		}
	}
	return false
}
