//go:build !linux && !darwin

package filestamp

import "io/fs"

// IsReliable is false, since a program can set the time of modification.
const IsReliable = false

// StatusOf makes do with the time of modification, since this system tells no more.
func StatusOf(info fs.FileInfo) Status {
	return Status{Links: 1, Changed: info.ModTime().UnixNano(), User: -1, Group: -1}
}
