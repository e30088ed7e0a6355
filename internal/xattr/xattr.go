// Package xattr reads and writes all of a file's extended attributes at once. On Linux, access lists are among them.
package xattr

// An Attribute is one name and its value. Neither need be text.
type Attribute struct {
	Name  []byte `json:"name"`
	Value []byte `json:"value"`
}
