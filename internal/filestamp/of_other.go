//go:build !linux && !darwin

package filestamp

import "io/fs"

// ReadSafely has flags for opening a file. This system has none that help.
const ReadSafely = 0

// Of returns a file's stamp.
func Of(info fs.FileInfo) Stamp { return Stamp{Size: info.Size(), Changed: info.ModTime().UnixNano()} }

// Links returns how many names a file has, which this system does not tell.
func Links(fs.FileInfo) uint64 { return 1 }
