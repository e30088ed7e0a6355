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
	return 0, errors.New("this kernel offers no Landlock; exarch needs Linux 5.13 or later, and in a container a seccomp profile that allows it")
}

func setting(path string) string {
	text, _ := os.ReadFile(path)
	return strings.TrimSpace(string(text))
}

// explainNamespaces names the likely reason why a warden could not set itself up, and the cure.
func explainNamespaces(err error) error {
	cure := "the system does not let this user have them"
	switch {
	case setting("/proc/sys/kernel/apparmor_restrict_unprivileged_userns") == "1":
		cure = "AppArmor withholds them; give exarch an AppArmor profile with the rule `userns,`"
	case setting("/proc/sys/kernel/unprivileged_userns_clone") == "0":
		cure = "set the sysctl kernel.unprivileged_userns_clone to 1"
	case setting("/proc/sys/user/max_user_namespaces") == "0":
		cure = "raise the sysctl user.max_user_namespaces"
	case strings.Contains(setting("/proc/self/status"), "Seccomp:\t2"):
		cure = "a seccomp filter, such as a container's, forbids them"
	}
	return fmt.Errorf("user namespaces are not available (%w): %s", err, cure)
}

func describe(s setup, noNamespaces error) sandbox.Level {
	level := sandbox.Level{Name: Landlock, Summary: fmt.Sprintf("Landlock %d and seccomp", s.Landlock)}
	gap := func(applies bool, text string) {
		if applies {
			level.Gaps = append(level.Gaps, text)
		}
	}
	if s.Namespaces {
		level.Name = Namespaces
		level.Mounts = true
		level.OwnPorts = true
		level.Summary = "private files, processes and network, with " + level.Summary
	} else if noNamespaces != nil {
		level.Summary += "; " + noNamespaces.Error()
	}
	gap(!s.Namespaces, "a change to a file that runs later is undone after each command, not prevented")
	gap(!s.Namespaces, "programs see your processes' names and arguments, the names in a denied directory, and /dev/shm")
	gap(!s.Namespaces, "programs share your loopback ports, and have no UDP and no /tmp")
	gap(os.Geteuid() == 0 && !(s.Namespaces && hasOwnPIDLimit()), "as root, the number of processes has no cap")
	gap(s.Landlock < landlockRefer, "before Linux 5.19, programs cannot rename or link across directories")
	gap(s.Landlock < landlockIoctl, "before Linux 6.10, programs may control a device that they may open")
	gap(s.Landlock < landlockScopes && !s.Namespaces, "before Linux 6.12, a program can have the kernel signal your processes (F_SETOWN)")
	gap(s.Landlock < landlockSockets, "before Landlock 9, a socket of yours that appears in a writable directory during the session can be reached, and Unix datagram sockets are refused")
	return level
}

// hasOwnPIDLimit reports whether pid_max belongs to a PID namespace. Before Linux 6.14 it is the whole machine's.
func hasOwnPIDLimit() bool {
	var name unix.Utsname
	var major, minor int
	unix.Uname(&name)
	fmt.Sscanf(unix.ByteSliceToString(name.Release[:]), "%d.%d", &major, &minor)
	return major > 6 || major == 6 && minor >= 14
}
