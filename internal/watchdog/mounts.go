package watchdog

import (
	"path/filepath"
	"slices"

	"github.com/moby/sys/mountinfo"
)

// A Disk is a file system, known by a directory or a file that is on it.
type Disk struct {
	path   string
	device uint64
}

// DisksOf returns the disks that hold some paths, and those that are mounted where writable says yes.
func DisksOf(paths []string, writable func(path string) bool) (disks []Disk) {
	for _, path := range paths {
		disks = addDisk(disks, path)
	}
	mounts, _ := mountinfo.GetMounts(nil)
	for _, mount := range mounts {
		if isLocal(mount.FSType) && writable(mount.Mountpoint) {
			disks = addDisk(disks, mount.Mountpoint)
		}
	}
	return disks
}

// isLocal leaves out the kernel's own file systems, and any that could keep us waiting for a server.
func isLocal(fileSystem string) bool {
	return slices.Contains([]string{
		"ext2", "ext3", "ext4", "xfs", "btrfs", "zfs", "f2fs", "bcachefs", "jfs", "tmpfs", "overlay", "virtiofs",
		"vfat", "exfat", "ntfs", "ntfs3", "fuseblk", "apfs", "hfs", "msdos", "ufs",
	}, fileSystem)
}

// addDisk adds the disk that holds a path, or would if it existed, unless it is listed or cannot fill.
func addDisk(disks []Disk, path string) []Disk {
	device, canFill, err := deviceOf(path)
	if parent := filepath.Dir(path); err != nil && parent != path {
		return addDisk(disks, parent)
	}
	isListed := slices.ContainsFunc(disks, func(disk Disk) bool { return disk.device == device })
	if !canFill || isListed {
		return disks
	}
	return append(disks, Disk{path: path, device: device})
}
