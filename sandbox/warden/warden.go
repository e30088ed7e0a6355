// Package warden has the two Linux back ends, namespaces and landlock.
//
// Both run this same binary again as a long-lived warden, which starts each
// command on request. Landlock, seccomp, capabilities and the mount namespace
// all belong to a thread, so the warden keeps one thread for each policy: a
// cell, confined once, whose children inherit its confinement. Starting a
// command then costs a message and a fork.
//
// The warden's other threads stay unconfined. They renew mounts, and answer the
// system calls that Landlock cannot judge, which seccomp refers to them.
// Programs cannot reach those threads: the warden is not dumpable, and they
// have no capability that would override that.
package warden

import (
	"errors"
	"net"

	"github.com/exarch-go/exarch/sandbox"
)

// The kinds of sandbox, as --sandbox spells them.
const (
	Namespaces = "namespaces"
	Landlock   = "landlock"
)

// ErrAppArmor is wrapped by the error of a back end that AppArmor keeps from making user namespaces.
var ErrAppArmor = errors.New("AppArmor withholds them; give exarch an AppArmor profile with the rule `userns,`")

// Options choose a back end.
type Options struct {
	sandbox.Hooks
	// Kind is Namespaces, Landlock, or empty for the first of those that works.
	Kind string
	// MaxLandlock, if not zero, is the newest version of Landlock to use, as on an older kernel.
	MaxLandlock int
	// Launch, if set, has the warden started by another process of this kernel's, which calls Serve
	// with the other end of conn. Wait returns when that has exited.
	Launch func(openNetwork bool) (conn *net.UnixConn, wait func() error, err error)
	// Guest says that this is a virtual machine: its files come over 9P, and Command.Dial leads to
	// the host, whose listeners cannot be seen from here.
	Guest bool
	// Over is the overlay that this process has had mounted by [MountForSelf], or nil.
	Over *sandbox.Overlay
}
