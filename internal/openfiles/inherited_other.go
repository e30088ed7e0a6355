//go:build !unix

package openfiles

// CloseInherited does nothing here, where a process gets only the files that it is given.
func CloseInherited() {}
