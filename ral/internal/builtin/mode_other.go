//go:build !unix

package builtin

import "io/fs"

func modeAllows(info fs.FileInfo, write bool) bool { return !write || info.Mode()&0o200 != 0 }
