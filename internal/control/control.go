// Package control carries calls between the user's processes, over a Unix socket in a private folder.
//
// Each call has a connection of its own. The caller sends one request, and the server answers with any number of
// items and then the end. Either side cancels a call by closing the connection. All are JSON values.
package control

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
)

// ErrGone is wrapped by the error for a call that nobody took, or whose server ended before it had answered.
var ErrGone = errors.New("the task's process is not there")

// ErrNotTaken is the kind of ErrGone that is sure to have had no effect, so that the call can be made again.
var ErrNotTaken = fmt.Errorf("%w", ErrGone)

// An Error is what a handler has failed with.
type Error struct {
	// Kind lets the caller tell some errors from others. A handler sets it by returning an *Error.
	Kind string `json:"kind,omitempty"`
	Text string `json:"text"`
}

// Error returns the text.
func (e *Error) Error() string { return e.Text }

type request struct {
	Method string          `json:"method"`
	Params json.RawMessage `json:"params"`
}

// A response has an item, or else is the last.
type response struct {
	Item  json.RawMessage `json:"item,omitempty"`
	Error *Error          `json:"error,omitempty"`
}

// withAddress calls use with a name for a socket's path that fits in an address, which has about 100 bytes.
func withAddress(path string, use func(address string) error) error {
	if runtime.GOOS != "linux" {
		return use(path)
	}
	dir, err := os.Open(filepath.Dir(path))
	if err != nil {
		return err
	}
	defer dir.Close()
	return use(fmt.Sprintf("/proc/self/fd/%d/%s", dir.Fd(), filepath.Base(path)))
}
