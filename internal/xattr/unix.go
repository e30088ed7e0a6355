//go:build linux || darwin

package xattr

import (
	"bytes"
	"cmp"
	"os"
	"slices"

	"golang.org/x/sys/unix"
)

// MayHave is false only if a path is known to have no attributes. It is much quicker than opening the file.
func MayHave(path string) bool {
	size, err := unix.Llistxattr(path, nil)
	return size > 0 || err == unix.ENAMETOOLONG
}

// Get returns the attributes that can be read, in order of name.
func Get(file *os.File) (attributes []Attribute) {
	fd := int(file.Fd())
	names, _ := fetch(func(buffer []byte) (int, error) { return unix.Flistxattr(fd, buffer) })
	for name := range bytes.FieldsFuncSeq(names, func(r rune) bool { return r == 0 }) {
		if bytes.HasPrefix(name, []byte("trusted.SGI_ACL_")) {
			continue // XFS shows root each access list under a second name
		}
		value, err := fetch(func(buffer []byte) (int, error) { return unix.Fgetxattr(fd, string(name), buffer) })
		if err == nil {
			attributes = append(attributes, Attribute{Name: name, Value: value})
		}
	}
	slices.SortFunc(attributes, func(a, b Attribute) int { return bytes.Compare(a.Name, b.Name) })
	return attributes
}

// fetch makes a call twice: for the size of its answer, and for the answer.
func fetch(call func(buffer []byte) (int, error)) ([]byte, error) {
	size, err := call(nil)
	if err != nil || size == 0 {
		return nil, err
	}
	buffer := make([]byte, size)
	size, err = call(buffer)
	return buffer[:max(size, 0)], err
}

// Set gives a file these attributes and no others. It does all that it can, and returns the first failure.
func Set(file *os.File, wanted []Attribute) (err error) {
	fd := int(file.Fd())
	present := Get(file)
	for _, old := range present {
		isWanted := slices.ContainsFunc(wanted, func(a Attribute) bool { return bytes.Equal(a.Name, old.Name) })
		if !isWanted && !old.isTheSystems() {
			err = cmp.Or(err, unix.Fremovexattr(fd, string(old.Name)))
		}
	}
	for _, attribute := range wanted {
		if slices.ContainsFunc(present, attribute.equals) {
			continue
		}
		setErr := unix.Fsetxattr(fd, string(attribute.Name), attribute.Value, 0)
		if !attribute.isTheSystems() {
			err = cmp.Or(err, setErr)
		}
	}
	return err
}

func (a Attribute) equals(b Attribute) bool {
	return bytes.Equal(a.Name, b.Name) && bytes.Equal(a.Value, b.Value)
}

// isTheSystems reports whether the system gives the attribute to files itself, and may let nobody change it.
func (a Attribute) isTheSystems() bool {
	return bytes.HasPrefix(a.Name, []byte("security.")) || string(a.Name) == "com.apple.provenance"
}
