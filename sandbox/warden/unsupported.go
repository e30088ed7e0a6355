//go:build !linux || !(amd64 || arm64)

package warden

import (
	"errors"
	"os/exec"
	"runtime"

	"github.com/exarch-go/exarch/sandbox"
)

// Main does nothing on this system.
func Main() {}

// WithOwnMounts returns nil on this system.
func WithOwnMounts(*exec.Cmd) *exec.Cmd { return nil }

// CanMountForSelf is false on this system.
func CanMountForSelf() bool { return false }

// MountForSelf fails on this system.
func MountForSelf(*sandbox.Overlay) error { return errors.ErrUnsupported }

// Start returns a back end that refuses every command.
func Start(Options) sandbox.Backend {
	reason := "this sandbox needs Linux on x86-64 or arm64, not " + runtime.GOOS + "/" + runtime.GOARCH
	if runtime.GOOS == "windows" {
		reason = "on Windows, programs are confined through WSL 2: " +
			"run `wsl --install`, install exarch there, and start it with `wsl exarch`"
	}
	return sandbox.Unavailable{Reason: errors.New(reason)}
}
