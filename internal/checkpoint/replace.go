package checkpoint

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/exarch-go/exarch/internal/nolinks"
	"github.com/exarch-go/exarch/internal/xattr"
)

// replaceWith has create make an entry under a temporary name, and renames that to path.
func replaceWith(temp, path Path, create func() error) error {
	err := create()
	if os.IsExist(err) && removeEntry(temp) == nil { // a process that was killed left it
		err = create()
	}
	if err == nil {
		err = nolinks.Rename(temp.native(), path.native())
	}
	if err != nil {
		removeEntry(temp)
	}
	return err
}

// replaceFile puts a new file at a path, whole or not at all.
func replaceFile(temp, path Path, want State, blobs *blobs, fill func(io.Writer) error) error {
	return replaceWith(temp, path, func() error {
		file, err := nolinks.Open(temp.native(), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
		if err != nil {
			return err
		}
		content := &sparseWriter{file: file}
		fillErr := fill(content)
		sizeErr := file.Truncate(content.offset)
		info, statErr := file.Stat()
		closeErr := file.Close()
		if err := cmp.Or(fillErr, sizeErr, statErr, closeErr); err != nil {
			return err
		}
		made := sighting{State: stateOf(info), path: temp, info: info}
		made.readAttributes(blobs) // its directory may have given it an access list
		return setMetadata(made, want, blobs)
	})
}

// copyFile is replaceFile with another file's content.
func copyFile(from sighting, temp, path Path, want State, blobs *blobs) error {
	return from.read(func(original *os.File) error {
		return replaceFile(temp, path, want, blobs, func(w io.Writer) error {
			_, err := io.Copy(w, original)
			return err
		})
	})
}

// setMetadata gives what is present the owner, the attributes, the mode and the time of a state, in that order, since
// each can alter the next. It leaves a directory open to its owner.
func setMetadata(present sighting, want State, blobs *blobs) error {
	if present.Kind != Dir && present.sameMetadata(want) && want.Owner != "" && present.Time == want.Time {
		return nil
	}
	return inParent(present.path, func(dir *os.Root, name string) error {
		setOwner(dir, name, present, want)
		if present.Kind == Link {
			return nil
		}
		if want.Owner != "" && (present.Kind == Dir || present.Attributes != want.Attributes) {
			if err := setAttributes(present, want, blobs); err != nil {
				return err
			}
		}
		if present.Kind == Dir {
			return nil
		}
		if err := dir.Chmod(name, want.Mode); err != nil || want.Time == 0 {
			return err
		}
		return dir.Chtimes(name, time.Time{}, time.Unix(0, want.Time))
	})
}

// setOwner does as much as this user may. Where no owner is known, root gives that of the directory.
func setOwner(dir *os.Root, name string, present sighting, want State) {
	owner := want.Owner
	if owner == "" && os.Geteuid() == 0 {
		owner = glance(present.path.parent()).Owner
	}
	var user, group int
	if _, err := fmt.Sscanf(owner, "%d:%d", &user, &group); err == nil && owner != present.Owner {
		dir.Lchown(name, user, group)
	}
}

func setAttributes(present sighting, want State, blobs *blobs) error {
	var attributes []xattr.Attribute
	if want.Attributes != (Hash{}) {
		list, err := blobs.read(want.Attributes)
		if err != nil {
			return err
		}
		if err := json.Unmarshal(list, &attributes); err != nil {
			return err
		}
	}
	if present.Kind == File && present.Mode&ownerWrite == 0 {
		setMode(present.path, present.Mode|ownerWrite)
	}
	return present.read(func(file *os.File) error { return xattr.Set(file, attributes) })
}
