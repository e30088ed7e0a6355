package proctree

import (
	"bytes"
	"os"
	"slices"
	"strconv"
)

// Census returns the live processes of each tree that has any.
func Census(trees []Tree) map[Mark][]Process {
	wanted := map[Mark]bool{}
	for _, tree := range trees {
		wanted[tree.Mark] = true
	}
	owners := map[int]Mark{}
	pids := Select(func(pid int) bool {
		mark, found := ownerOf(pid, wanted)
		if found {
			owners[pid] = mark
		}
		return found
	})

	census := map[Mark][]Process{}
	for _, pid := range pids {
		census[owners[pid]] = append(census[owners[pid]], measure(pid))
	}
	return census
}

// ownerOf finds the wanted mark that a process bears. A command may itself give marks, as exarch does when
// it is run by exarch, so one that bears another belongs to whatever its ancestors do.
func ownerOf(pid int, wanted map[Mark]bool) (mark Mark, found bool) {
	for pid > 1 && pid != os.Getpid() {
		mark = MarkOf(pid)
		if wanted[mark] || !mark.isValid() {
			return mark, wanted[mark]
		}
		pid, _ = Parent(pid)
	}
	return 0, false
}

func measure(pid int) Process {
	process := Process{PID: pid}
	process.Memory = residentMemory(pid)
	// The first misses what goes through a mapping, and the second all that goes to a file system in memory.
	io := procFile(pid, "io")
	process.Written = max(sumFields(io, "wchar"), sumFields(io, "write_bytes"))

	// These are its page faults and processor time, and those of the children that it has waited for.
	const firstCounter, lastCounter = 7, 14
	if fields := statFields(pid); len(fields) > lastCounter {
		for _, field := range fields[firstCounter : lastCounter+1] {
			count, _ := strconv.ParseInt(string(field), 10, 64)
			process.Activity += count
		}
	}
	return process
}

// OwnMemory is a process's memory, with each shared page divided among those that share it.
// It takes milliseconds for each gigabyte.
func OwnMemory(process Process) int64 {
	rollup := procFile(process.PID, "smaps_rollup")
	if !bytes.Contains(rollup, []byte("Pss_Anon:")) {
		return residentMemory(process.PID) // the process keeps its mappings private, or has ended since the census
	}
	return sumFields(rollup, "Pss_Anon", "Pss_Shmem", "SwapPss") << 10
}

// residentMemory counts each shared page whole.
func residentMemory(pid int) int64 {
	return sumFields(procFile(pid, "status"), "RssAnon", "RssShmem", "VmSwap", "VmPTE") << 10
}

func procFile(pid int, name string) []byte {
	content, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/" + name)
	return content
}

// sumFields adds up some of the numbers in a file whose lines have the form "name: number unit".
func sumFields(content []byte, names ...string) (sum int64) {
	for line := range bytes.Lines(content) {
		name, rest, _ := bytes.Cut(line, []byte(":"))
		if !slices.Contains(names, string(name)) {
			continue
		}
		digits, _, _ := bytes.Cut(bytes.TrimSpace(rest), []byte(" "))
		number, _ := strconv.ParseInt(string(digits), 10, 64)
		sum += number
	}
	return sum
}
