//go:build !linux && !darwin

package protect

import "io/fs"

const readSafely = 0

func stampOf(info fs.FileInfo) (_ stamp, links uint64) {
	return stamp{Size: info.Size(), Changed: info.ModTime().UnixNano()}, 1
}
