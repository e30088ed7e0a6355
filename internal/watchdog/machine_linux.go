package watchdog

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
)

// machineMemory is the machine's, or less if this process is in a cgroup that has a limit.
func machineMemory() int64 {
	var info unix.Sysinfo_t
	unix.Sysinfo(&info)
	memory := int64(info.Totalram) * int64(info.Unit)

	lowerTo := func(root, group, file string) {
		for {
			var limit int64
			if _, err := fmt.Sscan(readText(filepath.Join(root, group, file)), &limit); err == nil {
				memory = min(memory, limit)
			}
			if group == "/" {
				return
			}
			group = filepath.Dir(group)
		}
	}
	lowerTo(cgroupRoot, ownCgroup(""), "memory.max")
	lowerTo(filepath.Join(cgroupRoot, "memory"), ownCgroup("memory"), "memory.limit_in_bytes")
	return memory
}

// availableMemory is how much more the machine could give out, with swap.
func availableMemory() (bytes int64, known bool) {
	for line := range strings.Lines(readText("/proc/meminfo")) {
		var name string
		var kibibytes int64
		fmt.Sscan(line, &name, &kibibytes)
		if name == "MemAvailable:" || name == "SwapFree:" {
			bytes += kibibytes << 10
			known = true
		}
	}
	return bytes, known
}

// Allocate takes room on the disk for a file to be so long.
func Allocate(file *os.File, size int64) error { return unix.Fallocate(int(file.Fd()), 0, 0, size) }

// readText returns the text of one of the kernel's files, or "".
func readText(path string) string {
	text, _ := os.ReadFile(path)
	return strings.TrimSpace(string(text))
}
