//go:build unix

package guard

import (
	"io/fs"
	"os"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/exarch-go/exarch/internal/nolinks"
	"github.com/exarch-go/exarch/internal/xattr"
)

// awaitWriter waits until a FIFO has had a writer. Until then it would read as empty.
func awaitWriter(file *os.File) error {
	if info, err := file.Stat(); err != nil || info.Mode().Type() != fs.ModeNamedPipe {
		return err
	}
	raw, err := file.SyscallConn()
	if err != nil {
		return err
	}
	return raw.Read(func(fd uintptr) bool {
		ready, _ := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, 0)
		return ready > 0
	})
}

// checkWritable returns the error that opening a file to write it would give.
func checkWritable(real string) error { return unix.Access(real, unix.W_OK) }

func isRunnable(info fs.FileInfo) bool { return info.Mode().IsRegular() && info.Mode()&0o111 != 0 }

// programSuffixes lists the endings to try on a program's name.
func programSuffixes(string) []string { return []string{""} }

func isMine(info fs.FileInfo) bool { return int(info.Sys().(*syscall.Stat_t).Uid) == os.Geteuid() }

// flush makes the file system report a failed write now, by closing a copy of the descriptor.
func flush(file *os.File) error {
	fd, err := unix.FcntlInt(file.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return err
	}
	return unix.Close(fd)
}

// copyMetadata gives the new file all that the present one has but its content,
// and reports whether it can then take the present one's place.
func (d *draft) copyMetadata(present fs.FileInfo) bool {
	file := d.temp.File
	want := present.Sys().(*syscall.Stat_t)
	if want.Nlink > 1 {
		return false
	}
	if err := file.Chown(int(want.Uid), int(want.Gid)); err != nil {
		return false
	}
	d.copyAttributes()
	return file.Chmod(present.Mode()) == nil
}

// copyAttributes gives the new file the present one's extended attributes, as far as it can.
func (d *draft) copyAttributes() {
	original, err := d.files.paths.mount.Open(d.request.Target, os.O_RDONLY|nolinks.NoWait, 0)
	if err != nil {
		return
	}
	defer original.Close()
	// Writing to a file takes its capabilities away, so those are not carried over.
	isCapability := func(a xattr.Attribute) bool { return string(a.Name) == "security.capability" }
	xattr.Set(d.temp.File, slices.DeleteFunc(xattr.Get(original), isCapability))
}
