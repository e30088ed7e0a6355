//go:build linux && (amd64 || arm64)

package warden

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/exarch-go/exarch/sandbox"
)

// The versions of Landlock that brought what is used here.
const (
	landlockRefer    = 2
	landlockTruncate = 3
	landlockTCP      = 4
	landlockIoctl    = 5
	landlockScopes   = 6
	landlockSockets  = 9
)

func landlockVersion() (int, error) {
	version, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, 0, 0, unix.LANDLOCK_CREATE_RULESET_VERSION)
	switch errno {
	case 0:
		return int(version), nil
	case unix.EOPNOTSUPP:
		return 0, errors.New("this kernel has Landlock, but switched off; add landlock to lsm= on its command line")
	}
	return 0, errors.New("this kernel offers no Landlock; " +
		"exarch needs Linux 5.13 or later, and in a container a seccomp profile that allows it")
}

// readSetting returns the text of a file in /proc, or "".
func readSetting(path string) string {
	text, _ := os.ReadFile(path)
	return strings.TrimSpace(string(text))
}

// explainNamespaces names the likely reason why a warden could not set itself up, and the cure.
func explainNamespaces(err error) error {
	return fmt.Errorf("user namespaces are not available (%w): %w", err, whyNoNamespaces(readSetting))
}

func whyNoNamespaces(read func(path string) string) error {
	switch {
	case read("/proc/sys/kernel/apparmor_restrict_unprivileged_userns") == "1":
		return ErrAppArmor
	case read("/proc/sys/kernel/unprivileged_userns_clone") == "0":
		return errors.New("set the sysctl kernel.unprivileged_userns_clone to 1")
	case read("/proc/sys/user/max_user_namespaces") == "0":
		return errors.New("raise the sysctl user.max_user_namespaces")
	case strings.Contains(read("/proc/self/status"), "Seccomp:\t2"):
		return errors.New("a seccomp filter, such as a container's, forbids them")
	}
	return errors.New("the system does not let this user have them")
}

// describe tells the user what a setup enforces. NoNamespaces, if not nil, is why it is not a stronger one.
func describe(s setup, noNamespaces error) sandbox.Level {
	level := sandbox.Level{Name: Landlock, Summary: fmt.Sprintf("Landlock %d and seccomp", s.Landlock), Gaps: s.gaps()}
	if s.Namespaces {
		level.Name = Namespaces
		level.Mounts = true
		level.OwnPorts = true
		level.Summary = "private files, processes and network, with " + level.Summary
	} else if noNamespaces != nil {
		level.Summary += "; " + noNamespaces.Error()
	}
	return level
}

// gaps lists what a setup cannot enforce.
func (s setup) gaps() []string {
	var gaps []string
	if !s.Namespaces {
		gaps = append(gaps,
			"a change to a file that runs later is undone after each command, not prevented",
			"programs see your processes' names and arguments, the names in a denied directory, and /dev/shm",
			"programs share your loopback ports, and have no UDP and no /tmp")
	}
	if os.Geteuid() == 0 && !(s.Namespaces && hasOwnPIDLimit()) {
		gaps = append(gaps, "as root, the number of processes has no cap")
	}
	if s.Landlock < landlockRefer {
		gaps = append(gaps, "before Linux 5.19, programs cannot rename or link across directories")
	}
	if s.Landlock < landlockIoctl {
		gaps = append(gaps, "before Linux 6.10, programs may control a device that they may open")
	}
	if s.Landlock < landlockScopes && !s.Namespaces {
		gaps = append(gaps, "before Linux 6.12, a program can have the kernel signal your processes (F_SETOWN)")
	}
	if s.Landlock < landlockSockets {
		gaps = append(gaps, "before Landlock 9, a socket of yours that appears in a writable directory "+
			"during the session can be reached, and Unix datagram sockets are refused")
	}
	return gaps
}

// hasOwnPIDLimit reports whether pid_max belongs to a PID namespace. Before Linux 6.14 it is the whole machine's.
func hasOwnPIDLimit() bool { return isLinuxAtLeast(6, 14) }

func isLinuxAtLeast(wantedMajor, wantedMinor int) bool {
	var name unix.Utsname
	unix.Uname(&name)
	var major, minor int
	fmt.Sscanf(unix.ByteSliceToString(name.Release[:]), "%d.%d", &major, &minor)
	return major > wantedMajor || (major == wantedMajor && minor >= wantedMinor)
}
