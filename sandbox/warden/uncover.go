//go:build linux && (amd64 || arm64)

package warden

import (
	"errors"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/sandbox"
)

// Git cannot check out a file that is covered, and would leave the work tree half switched. So the host has the cover
// taken off while git's call waits. Any program can pass for git, which gains it only what it has without mounts:
// from then on, the host checks the file after each command.

// uncoverForGit makes way for a write, if the command lets that program have it.
func (r *remote) uncoverForGit(k *call, command *remoteCommand, path string) {
	if !grant.WithinAny(path, command.yielding) {
		return
	}
	program, _ := os.Readlink(k.proc("exe"))
	paths := command.yield(path, filepath.Base(program))
	if len(paths) == 0 {
		return
	}
	_, answered := r.link.request(message{Op: opUncover, Cell: k.serial, Paths: paths})
	<-answered
}

// errCarriedOut says that the host has done what a call asked for.
var errCarriedOut = errors.New("carried out")

// offerRename lets the host refuse a rename, or carry it out. It returns nil if the call is to go on.
func (c *remoteCommand) offerRename(write sandbox.Write) error {
	if write.Kind != sandbox.Rename || c.replace == nil {
		return nil
	}
	done, err := c.replace(write.From, write.Path)
	if err != nil {
		return unix.EPERM
	}
	if done {
		return errCarriedOut
	}
	return nil
}

// uncover answers the host's request. After a failure the cover is still on, and git reports that it cannot write.
func (w *warden) uncover(c *cell, request message) {
	if c != nil {
		if m := c.latestMounts.Load(); m != nil {
			m.uncover(request.Paths)
		}
	}
	w.link.send(message{ID: request.ID})
}

// uncover takes the covers off protected paths. It never bares what the policy itself keeps from being written.
func (m *mounts) uncover(paths []string) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	paths = slices.DeleteFunc(paths, func(path string) bool {
		isInside := func(c cover) bool { return grant.Within(c.path, path) }
		return !m.covered[path] || slices.ContainsFunc(m.covers, isInside)
	})
	if len(paths) == 0 {
		return nil
	}
	slices.Sort(paths)
	return m.inNamespace(func() (err error) {
		for _, path := range slices.Backward(paths) { // each before those above it
			m.covered[path] = false
			err = errors.Join(err, unix.Unmount(path, unix.MNT_DETACH|unix.UMOUNT_NOFOLLOW))
		}
		return err
	})
}
