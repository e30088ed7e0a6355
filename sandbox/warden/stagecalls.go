//go:build linux && (amd64 || arm64)

package warden

import (
	"bytes"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/sandbox"
)

// This file has the calls that are referred only in a copy of the project: one that is an overlay, or one that is
// sealed. The kernel still judges the writes and the sockets. They are looked at here so that the host can be told.

// filterStageCalls must come after the rules that refuse some calls.
func (c *cell) filterStageCalls(f *filter) {
	if seal := c.policy.Seal; seal != nil && len(seal.Trees) > 0 {
		filterWrites(f)
	}
	if c.policy.Seal != nil && c.warden.sharesClosedNetwork() {
		f.always(notify, unix.SYS_BIND)
	}
	if !c.warden.hasOverlay() || c.policy.Announce {
		return
	}
	for number, call := range writeCalls {
		if call.kind == sandbox.Rename {
			f.always(notify, number)
		}
	}
}

// lookAtWrite sees to a call that changes files, before it goes on.
func (k *call) lookAtWrite() {
	if k.policy.Seal == nil && !k.warden.hasOverlay() {
		return
	}
	write, err := k.describeWrite()
	if err != nil || k.stillWaiting() != nil {
		return
	}
	if k.breaksSeal(write) {
		k.tellOfSeal()
	}
	k.prepareRename(write, k.warden.setup, &k.warden.raising)
}

// breaksSeal reports whether a write is refused only because the policy is sealed.
func (k *call) breaksSeal(write sandbox.Write) bool {
	isWithheld := func(path string) bool {
		return grant.WithinAny(path, k.policy.Seal.Trees) && !k.policy.Regions.At(path).Writable()
	}
	return k.policy.Seal != nil && (isWithheld(write.Path) || isWithheld(write.From))
}

// lookAtSocket sees to a connection to a Unix socket, before it goes on.
func (k *call) lookAtSocket(address rawAddress) {
	path, _, _ := bytes.Cut(address.body(), []byte{0})
	if k.policy.Seal == nil || len(path) == 0 {
		return
	}
	file, err := k.open(unix.AT_FDCWD, string(path), true)
	if err != nil {
		return
	}
	defer unix.Close(int(file))
	real := file.realPath()
	isInTree := grant.WithinAny(real, k.policy.Seal.Trees) && !k.writable(real)
	if isInTree || slices.Contains(k.policy.Seal.Sockets, real) {
		k.tellOfSeal()
	}
}

// bind keeps a sealed program that shares the machine's loopback from taking a port that another may want.
func (k *call) bind() error {
	raw, err := k.readAddress()
	if err != nil {
		return errProceed
	}
	if address, ok := raw.internet(); !ok || address.Port() == 0 {
		return errProceed
	}
	k.tellOfSeal()
	return unix.EADDRINUSE
}

// tellOfSeal returns once the message is on its way, so the host has it before it hears that the program has ended.
func (k *call) tellOfSeal() { k.warden.link.send(message{Op: opSealed}) }
