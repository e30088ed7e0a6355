// Package sandbox declares how programs are confined to a grant. Packages warden,
// container, vm and seatbelt have the back ends, and package guard is what calls them.
package sandbox

import (
	"context"
	"io"
	"net"
	"strings"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/sandbox/world"
)

// A Backend starts programs that cannot exceed a policy. Everything that crosses
// it is data or a stream, so the far side may be a container or a virtual machine.
// It is safe for concurrent use.
type Backend interface {
	// Level says what is enforced, or why nothing can be. It waits for the back end to start.
	Level() (Level, error)
	// Run starts a program and waits for it. When ctx ends, so do the program
	// and its descendants. The error is for a program that did not start.
	Run(ctx context.Context, policy *Policy, cmd Command) (world.Exit, error)
	// Lingering reports whether a program that Run started, or any descendant, may still be running.
	Lingering() bool
	// Dial connects to a port that a confined program listens on.
	Dial(ctx context.Context, port int) (net.Conn, error)
	// Close ends every program.
	Close() error
}

// A Level describes a back end as it is on this machine.
type Level struct {
	Name    string   `json:"name"` // as --sandbox spells it
	Summary string   `json:"summary"`
	Gaps    []string `json:"gaps,omitempty"` // what it does not enforce here
	// Mounts says that programs have their own view of the file system, so that
	// Policy.Private and Command.Protect take effect.
	Mounts bool `json:"-"`
	// OwnPorts says that programs have a loopback interface of their own.
	OwnPorts bool `json:"-"`
	// Announces says that Policy.Announce takes effect.
	Announces bool `json:"-"`
	// Image is not nil if programs have another system than the machine's.
	Image *Image `json:"-"`
}

// Hooks are how a back end calls on the session. Any may be nil.
type Hooks struct {
	// Proxy serves the egress proxy on a listener that programs can reach, until that closes.
	Proxy func(net.Listener)
	// Listening tells of a port that a program has kept open.
	Listening func(port int)
	// Launched tells of a process that will start the programs, before it starts any.
	Launched func(pid int)
	// Missed tells of a connection to a loopback port on which no program listens. It must not block.
	Missed func(port int)
	// Sealed tells that a program has tried something that a [Seal] withholds. It must not block.
	Sealed func()
}

// A Policy is a grant in the form that a kernel can enforce. It never changes.
type Policy struct {
	// Key is the same for two policies only if they allow the same.
	Key string
	// Regions decide about files. A program may write only where the verdict is
	// Allow, and may run whatever is not denied.
	Regions grant.Regions
	// Project is the tree that programs are likely to go through whole. A back end with mounts lets them look into a
	// denied directory there, and shows it as empty.
	Project string
	// Tracked are the denied paths there that git tracks, or tracks something in. Such a back end shows their real
	// names and attributes instead, from which git sees that they have not changed.
	Tracked []string
	// Private lists directories to put in place of shared ones.
	Private []Private
	// Sockets are the user's Unix sockets that programs may connect to.
	Sockets []string
	// OpenNetwork gives programs the machine's network as it is.
	OpenNetwork bool
	// LocalPorts are the loopback ports that are allowed by name, or "*" for all.
	// They are for a back end that cannot ask Command.Dial.
	LocalPorts []string
	// ListAll lets programs list any directory, as QEMU must be able to if it is to open the root.
	ListAll bool
	// Announce has each write of a program's told to Command.BeforeWrite. It needs Level.Announces.
	Announce bool
	// Spares are directories that a back end without mounts may make, on different disks if possible. With one on the
	// right disk, programs can add entries beside an excluded path. It needs Announce.
	Spares []string
	// Seal is set for work in the background. Only the namespaces and landlock back ends know of it.
	Seal *Seal
}

// A Seal lists what a policy withholds only because its programs run in the background. They get a low priority,
// and where they share the machine's loopback, no fixed port.
type Seal struct {
	// Trees could otherwise be written, and Sockets be connected to.
	Trees, Sockets []string
}

// AnySocket reports whether the policy limits neither files nor network, and so not sockets either.
func (p *Policy) AnySocket() bool { return p.OpenNetwork && p.Regions.AllWritable() }

// A Private directory stands in for a shared one, such as /tmp.
type Private struct {
	At  string // the path that programs use
	Dir string // where its files are on the machine
	// Kept are the entries of At that still mean the machine's own, because something below them is granted.
	Kept []string
}

// Outside returns the machine's path for one that a program would use, and whether that is in the private directory.
func (p Private) Outside(path string) (string, bool) {
	if !grant.Within(path, p.At) || grant.WithinAny(path, p.Kept) {
		return path, false
	}
	return p.Dir + strings.TrimPrefix(path, p.At), true
}

// A Command is a program to start, already found.
type Command struct {
	Path      string
	Argv, Env []string
	Dir       string

	Stdin          io.Reader // as in world.Command
	Stdout, Stderr io.Writer
	NoSurvivors    bool
	// Grouped, if set, has Direct give the program a session of its own, and is told its process group.
	Grouped func(group int)
	// Started, if set, is told the process that Direct has started.
	Started func(pid int)
	// Mark, if not zero, is the number by which the host knows the program's processes on Linux.
	// They inherit it as their soft limit on file locks.
	Mark uint64

	// Protect lists files and trees to keep from writing, if the back end can.
	Protect []string
	// Yielding lists protected paths that git, or an installer of its hooks, may replace. It needs Policy.Announce.
	Yielding []string
	// Yield is called before a program of some name writes to a path in Yielding.
	// It returns the paths to stop protecting.
	Yield func(path, program string) []string
	// Replace, which may be nil, hears of a rename before BeforeWrite does. It may refuse it, or carry it out
	// where a mount would be in the way.
	Replace func(from, to string) (done bool, err error)
	// BeforeWrite hears of the writes of the program and its descendants, if the policy says so.
	BeforeWrite WriteFunc
	// Credential, if not empty, is the program's password for the egress proxy.
	Credential string
	// Dial decides on, and makes, a connection that the program asks for without the proxy.
	Dial func(ctx context.Context, address string) (net.Conn, error)
}
