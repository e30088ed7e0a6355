package watchdog

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"
)

const (
	cgroupRoot   = "/sys/fs/cgroup"
	cgroupPrefix = "exarch-programs-"
	// keepEmpty is how long another session is given to put a process in the cgroup that it has made.
	keepEmpty = time.Minute
)

// A cgroup has the kernel enforce a memory limit, between the watchdog's looks and on memory that no process
// shows. A nil one does nothing.
type cgroup struct {
	dir   string
	kills atomic.Int64 // those that have been accounted for
}

// newCgroup returns nil unless the system has version 2 of cgroups, and leaves a part of it to this user.
func newCgroup(limit int64) *cgroup {
	parent := cgroupParent()
	if parent == "" {
		return nil
	}
	removeAbandoned(parent)
	dir, err := os.MkdirTemp(parent, cgroupPrefix)
	if err != nil {
		return nil
	}
	c := &cgroup{dir: dir}
	if err := c.set("memory.max", strconv.FormatInt(limit, 10)); err != nil {
		c.remove()
		return nil
	}
	return c
}

// ownCgroup returns this process's cgroup for a controller of version 1, or for "" that of version 2.
func ownCgroup(controller string) string {
	for line := range strings.Lines(readText("/proc/self/cgroup")) {
		fields := strings.SplitN(strings.TrimSpace(line), ":", 3)
		if len(fields) == 3 && fields[1] == controller {
			return filepath.Join("/", fields[2])
		}
	}
	return "/"
}

// cgroupParent returns where a cgroup may be made, or "". One that has processes can have no children, unless it
// is the root. So the place is usually beside ours, in the tree that systemd gives each user. That is passed
// over if programs would then escape a limit of ours, and for root, who can write where it has not been invited.
func cgroupParent() string {
	own := filepath.Join(cgroupRoot, ownCgroup(""))
	if offersMemory(own) {
		return own
	}
	if os.Geteuid() == 0 || own == cgroupRoot || hasLimits(own) || !offersMemory(filepath.Dir(own)) {
		return ""
	}
	return filepath.Dir(own)
}

func offersMemory(dir string) bool {
	controllers := strings.Fields(readText(filepath.Join(dir, "cgroup.subtree_control")))
	return slices.Contains(controllers, "memory") && unix.Access(dir, unix.W_OK) == nil
}

func hasLimits(dir string) bool {
	files := []string{"memory.max", "memory.high", "memory.swap.max", "cpu.max", "cpuset.cpus", "io.max"}
	return slices.ContainsFunc(files, func(file string) bool {
		setting := readText(filepath.Join(dir, file))
		return setting != "" && !strings.HasPrefix(setting, "max")
	})
}

// removeAbandoned clears up after earlier sessions. The kernel refuses to remove a cgroup that is in use.
func removeAbandoned(parent string) {
	entries, _ := os.ReadDir(parent)
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), cgroupPrefix) {
			continue
		}
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > keepEmpty {
			os.Remove(filepath.Join(parent, entry.Name()))
		}
	}
}

func (c *cgroup) set(file, value string) error {
	return os.WriteFile(filepath.Join(c.dir, file), []byte(value), 0)
}

// add ignores a failure, which leaves the process to the watchdog alone.
func (c *cgroup) add(pid int) {
	if c != nil {
		c.set("cgroup.procs", strconv.Itoa(pid))
	}
}

// takeKills reports whether the kernel has ended a process for want of memory since the last call.
func (c *cgroup) takeKills() bool {
	if c == nil {
		return false
	}
	_, rest, _ := strings.Cut(readText(filepath.Join(c.dir, "memory.events")), "oom_kill ")
	var kills int64
	fmt.Sscan(rest, &kills)
	return kills > 0 && c.kills.Swap(kills) < kills
}

// remove fails if the sandbox is still exiting. That is not worth waiting for, since the next session clears up.
func (c *cgroup) remove() {
	if c != nil {
		os.Remove(c.dir)
	}
}
