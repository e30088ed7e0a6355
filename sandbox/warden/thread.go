//go:build linux && (amd64 || arm64)

package warden

import (
	"fmt"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// A thread is a cell's present confinement.
type thread struct {
	*cell
	mounts *mounts // nil without namespaces
	null   int     // the null device, opened before the thread was confined
	held   []int   // files that have rules
	// bound is what each name that the rules depend on meant when they were made.
	bound map[string]fileIdentity
}

// A fileIdentity tells whether a path still means the same file. It is zero for a path that does not exist.
type fileIdentity struct {
	device, inode uint64
	// byEntries is for a directory whose entries were granted one by one. Its time of change then counts too.
	byEntries bool
	modified  unix.Timespec
}

func identify(path string, byEntries bool) fileIdentity {
	var stat unix.Stat_t
	unix.Lstat(path, &stat)
	id := fileIdentity{device: stat.Dev, inode: stat.Ino, byEntries: byEntries}
	if byEntries {
		id.modified = stat.Mtim
	}
	return id
}

// dependOn notes that the rules hold only while a path stays what it is.
func (t *thread) dependOn(path string, byEntries bool) {
	const clockTick = 10 * time.Millisecond
	id := identify(path, byEntries || t.bound[path].byEntries)
	if id.byEntries && time.Since(time.Unix(id.modified.Unix())).Abs() < clockTick {
		id.modified = unix.Timespec{} // another change within this tick would not show
	}
	t.bound[path] = id
}

// outdated reports whether a name that the confinement depends on has come to mean another file.
func (t *thread) outdated() bool {
	for path, was := range t.bound {
		if identify(path, was.byEntries) != was {
			return true
		}
	}
	return t.mounts != nil && t.mounts.outdated()
}

// confine puts the calling thread under the cell's policy for good: mounts, capabilities, Landlock, and then seccomp.
func (t *thread) confine(protect []string) (err error) {
	t.bound = map[string]fileIdentity{}
	if t.policy.Seal != nil {
		const niceness = 10
		unix.Setpriority(unix.PRIO_PROCESS, unix.Gettid(), niceness) // which this thread's children inherit
	}
	if t.warden.Namespaces {
		t.mounts, err = newMounts(t.policy, t.view, protect)
		if err != nil {
			return err
		}
	}
	ruleset, err := t.ruleset()
	if err != nil {
		return err
	}
	defer unix.Close(ruleset)
	t.null, err = unix.Open(os.DevNull, unix.O_RDWR|unix.O_CLOEXEC, 0)
	if err != nil {
		return fmt.Errorf("opening %s: %w", os.DevNull, err)
	}
	if err := dropCapabilities(); err != nil {
		return fmt.Errorf("dropping capabilities: %w", err)
	}
	if err := applyRuleset(ruleset); err != nil {
		return err
	}
	listener, err := installFilter(t.filter(unix.Gettid()))
	if err != nil {
		return err
	}
	if t.policy.Announce {
		return t.handOver(listener)
	}
	go t.cell.supervise(listener)
	return nil
}

func (t *thread) close() {
	unix.Close(t.null)
	closeAll(t.held)
	if t.mounts != nil {
		t.mounts.close()
	}
}

// dropCapabilities leaves root only those with which it handles other users'
// files, as it must in a container. Landlock and the mounts bind it all the same.
func dropCapabilities() error {
	const forFiles = 1<<unix.CAP_CHOWN | 1<<unix.CAP_DAC_OVERRIDE | 1<<unix.CAP_FOWNER | 1<<unix.CAP_FSETID
	header := unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}
	var sets [2]unix.CapUserData
	if err := unix.Capget(&header, &sets[0]); err != nil {
		return err
	}
	var kept uint32
	if os.Geteuid() == 0 {
		kept = sets[0].Permitted & forFiles
	}
	sets = [2]unix.CapUserData{{Effective: kept, Permitted: kept}}
	if err := unix.Capset(&header, &sets[0]); err != nil {
		return err
	}
	// With this, no program gains a capability that its parent lacks, not even as root.
	return unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
}
