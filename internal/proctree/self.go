package proctree

import (
	"os"
	"os/exec"
	"runtime"
)

// Self returns a command that runs this program again with some arguments, the first included, and outlives it.
func Self(args ...string) (*exec.Cmd, error) {
	program, err := os.Executable()
	if runtime.GOOS == "linux" {
		program, err = "/proc/self/exe", nil // which is there even after an upgrade
	}
	return &exec.Cmd{Path: program, Args: args, Dir: "/", SysProcAttr: Attributes(true)}, err
}

// SelfPath returns the path by which another program can start this one, or "" if there is none.
func SelfPath() string {
	path, err := os.Executable()
	if err != nil {
		return ""
	}
	if _, err := os.Stat(path); err != nil {
		return "" // it was removed while it ran
	}
	return path
}
