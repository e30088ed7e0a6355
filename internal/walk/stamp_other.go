//go:build !unix

package walk

// Stamp returns "", since files here have no time of change that can be relied on.
func Stamp(string) string { return "" }
