//go:build linux

package proctree

import (
	"bytes"
	"os"
	"strconv"

	"golang.org/x/sys/unix"
)

// bearDuring gives this process the mark while start runs.
func (m Mark) bearDuring(start func()) {
	var usual unix.Rlimit
	if err := unix.Getrlimit(unix.RLIMIT_LOCKS, &usual); err == nil {
		unix.Setrlimit(unix.RLIMIT_LOCKS, &unix.Rlimit{Cur: uint64(m), Max: usual.Max})
		defer unix.Setrlimit(unix.RLIMIT_LOCKS, &usual)
	}
	start()
}

// isValid tells a mark from an ordinary limit.
func (m Mark) isValid() bool { return m >= leastMark && m < 2*leastMark }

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
		pid, err := strconv.Atoi(name)
		if err != nil || pid == os.Getpid() || !match(pid) {
			continue
		}
		if _, alive := Parent(pid); alive {
			pids = append(pids, pid)
		}
	}
	return pids
}

// Parent returns a process's parent, and whether the process still runs.
func Parent(pid int) (parent int, alive bool) {
	const stateField, parentField, threadsField = 0, 1, 17
	fields := statFields(pid)
	if len(fields) <= threadsField {
		return 0, false
	}
	parent, _ = strconv.Atoi(string(fields[parentField]))
	// A process whose first thread has ended shows as a zombie while its others still run.
	ended := string(fields[stateField]) == "Z" && string(fields[threadsField]) == "1"
	return parent, !ended
}

// statFields returns what follows the program's name, which is in parentheses and may hold any character.
func statFields(pid int) [][]byte {
	stat := procFile(pid, "stat")
	return bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:])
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
