//go:build linux && (amd64 || arm64)

package container

import (
	"errors"
	"fmt"
	"net"
	"os"

	"github.com/exarch-go/exarch/sandbox/warden"
)

// Where this binary and the socket are in the container.
const (
	entryPath  = "/.exarch/container"
	socketPath = "/.exarch/socket"
)

// statusAppArmor is the exit status by which a container's first process passes on [warden.ErrAppArmor].
// The runtime exits with its container's status, and uses others for its own failures.
const statusAppArmor = 77

// Main turns this process into a container's first if it was started as one, and
// then never returns. Call it first in main, or in TestMain.
func Main() {
	if len(os.Args) != 2 || os.Args[0] != entryPath {
		return
	}
	err := serve(os.Args[1] == hostNetwork)
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
	}
	os.Exit(statusOf(err))
}

func serve(openNetwork bool) error {
	conn, err := net.DialUnix("unix", nil, &net.UnixAddr{Name: socketPath})
	if err != nil {
		return err
	}
	return warden.Serve(conn, openNetwork)
}

func statusOf(err error) int {
	switch {
	case err == nil:
		return 0
	case errors.Is(err, warden.ErrAppArmor):
		return statusAppArmor
	}
	return 1
}
