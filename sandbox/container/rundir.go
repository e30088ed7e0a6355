//go:build linux && (amd64 || arm64)

package container

import (
	"fmt"
	"net"
	"os"
	"path/filepath"

	"github.com/exarch-go/exarch/internal/state"
)

// A runDir is the temporary directory of one container. It has the socket, and a lease that shows its session lives.
type runDir struct {
	path     string
	lease    *state.Lease
	listener *net.UnixListener
}

func newRunDir(temp string) (*runDir, error) {
	path, err := os.MkdirTemp(temp, namePrefix)
	if err != nil {
		return nil, err
	}
	d := &runDir{path: path}
	// The lock gets its name only once it is held, so that no other session takes this one for dead.
	// Without a lease, the container is merely not cleared up after a kill.
	d.lease, err = state.Acquire(filepath.Join(path, "new"))
	if err == nil {
		d.lease.Rename(filepath.Join(path, "lock"))
	}
	d.listener, err = net.ListenUnix("unix", &net.UnixAddr{Name: d.socket()})
	if err != nil {
		d.remove()
		return nil, fmt.Errorf("%w; set TMPDIR to a shorter path", err)
	}
	return d, nil
}

func (d *runDir) containerName() string { return filepath.Base(d.path) }

// socket has a short name, because a socket's whole path may have only about 100 bytes.
func (d *runDir) socket() string { return filepath.Join(d.path, "s") }

func (d *runDir) remove() {
	if d.listener != nil {
		d.listener.Close()
	}
	os.RemoveAll(d.path)
	d.lease.Release()
}
