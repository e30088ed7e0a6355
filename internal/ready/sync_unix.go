//go:build unix

package ready

import "syscall"

// syncFile does not use File.Sync, which on macOS empties the drive's own cache each time.
// Writing the layout does that once.
func syncFile(real string) error {
	file, err := open(real)
	if err != nil {
		return nil // its mode is the user's choice
	}
	defer file.Close()
	return syscall.Fsync(int(file.Fd()))
}
