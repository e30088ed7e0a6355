//go:build !unix

package openfiles

func systemLimit() (limit uint64, known bool) { return 0, false }
