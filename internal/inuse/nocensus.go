//go:build !linux

package inuse

import "io/fs"

func idOf(fs.FileInfo) fileID { return fileID{} }

func writtenFiles(Processes) map[fileID]bool { return nil }
