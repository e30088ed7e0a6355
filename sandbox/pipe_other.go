//go:build !linux

package sandbox

import "os"

// outputPipe returns a pipe for a program to write to.
func outputPipe() (r, w *os.File, err error) {
	r, w, err = os.Pipe()
	return r, blocking(w), err
}
