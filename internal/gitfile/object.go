package gitfile

import (
	"crypto/sha1"
	"crypto/sha256"
	"fmt"
	"io"
)

// ObjectID returns an object's id in a repository whose ids have idSize bytes.
// Content that is shorter than its size gives an id that nothing has.
func ObjectID(idSize int, kind string, content io.Reader, size int64) []byte {
	hash := sha1.New()
	if idSize == sha256.Size {
		hash = sha256.New()
	}
	fmt.Fprintf(hash, "%s %d\x00", kind, size)
	io.CopyN(hash, content, size)
	return hash.Sum(nil)
}
