//go:build !linux && !darwin

package checkpoint

import "io/fs"

const noWait = 0

func statusOf(info fs.FileInfo) status {
	return status{links: 1, changed: info.ModTime().UnixNano(), user: -1, group: -1}
}
