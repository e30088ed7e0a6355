//go:build !unix

package builtin

import "io/fs"

// modeAllows goes by the read-only attribute, which is all that a mode says here.
func modeAllows(info fs.FileInfo, write bool) bool { return !write || info.Mode()&0o200 != 0 }
