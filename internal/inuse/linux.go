//go:build linux

package inuse

import (
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/exarch-go/exarch/internal/filestamp"
	"github.com/exarch-go/exarch/internal/proctree"
)

// HasWriter asks the kernel about a file that is open for reading. Only a file's owner may ask, and not on every
// file system, so the answer may not be known.
func HasWriter(file *os.File) (has, known bool) {
	// A read lease is refused while there is a writer.
	_, err := unix.FcntlInt(file.Fd(), unix.F_SETLEASE, unix.F_RDLCK)
	if err == nil {
		unix.FcntlInt(file.Fd(), unix.F_SETLEASE, unix.F_UNLCK)
		return false, true
	}
	if err != unix.EAGAIN {
		return false, false
	}
	// A network file system also refuses a lease that its server has not delegated.
	var system unix.Statfs_t
	unix.Fstatfs(int(file.Fd()), &system)
	switch uint32(system.Type) {
	case unix.NFS_SUPER_MAGIC, unix.CIFS_SUPER_MAGIC, unix.SMB2_SUPER_MAGIC:
		return false, false
	}
	return true, true
}

func writtenFiles(of Processes) map[filestamp.ID]bool {
	pids := proctree.Select(func(pid int) bool {
		return of == All || proctree.Descends(pid, os.Getpid()) == (of == Ours)
	})
	if of != Others {
		pids = append(pids, os.Getpid())
	}
	files := map[filestamp.ID]bool{}
	for _, pid := range pids {
		process := "/proc/" + strconv.Itoa(pid)
		addDescriptors(process, files)
		addMappings(process, files)
	}
	return files
}

func addDescriptors(process string, files map[filestamp.ID]bool) {
	descriptors, _ := os.ReadDir(process + "/fd")
	for _, descriptor := range descriptors {
		// The link's own mode shows how the file was opened.
		link, err := descriptor.Info()
		if err != nil || link.Mode()&0o200 == 0 {
			continue
		}
		if file, err := os.Stat(process + "/fd/" + descriptor.Name()); err == nil {
			files[filestamp.StatusOf(file).ID] = true
		}
	}
}

func addMappings(process string, files map[filestamp.ID]bool) {
	const permissionsAt, pathAt = 1, 5
	mappings, _ := os.ReadFile(process + "/maps")
	for line := range strings.Lines(string(mappings)) {
		fields := strings.SplitN(line, " ", pathAt+1)
		// Even a shared mapping that cannot be written now may be made writable.
		if len(fields) <= pathAt || !strings.HasSuffix(fields[permissionsAt], "s") {
			continue
		}
		if file, err := os.Stat(strings.TrimSpace(fields[pathAt])); err == nil {
			files[filestamp.StatusOf(file).ID] = true
		}
	}
}
