package checkpoint

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"syscall"

	"github.com/exarch-go/exarch/internal/nolinks"
)

// A restorer carries out steps. It can be given a step again that it may have done, or begun, before it was killed.
type restorer struct {
	tools
	temp string // the name of its temporary files
	// keepsSaved says that the files in the store will be needed again, so that it must not move them out.
	keepsSaved bool
	// joined has a restored name of each file that has several.
	joined map[sharedFile]Path
}

type sharedFile struct {
	inode uint64
	hash  Hash
}

func newRestorer(t tools, temp string) *restorer {
	return &restorer{tools: t, temp: temp, joined: map[sharedFile]Path{}}
}

// recall is for steps that need not be done, or not again.
func (r *restorer) recall(steps []Step) {
	for _, step := range steps {
		if step.Left == "" && step.After.Shared != 0 && step.From == "" && !step.SameContent {
			r.joined[sharedFile{inode: step.After.Shared, hash: step.After.Hash}] = step.Path
		}
	}
}

var errChanged = errors.New("it changed while undo was at work")

// failure words an error for a step.
func failure(err error) verdict {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return verdict{Left: err.Error(), Failed: !errors.Is(err, errLost)}
}

// do carries out a step, or notes in it why not.
func (r *restorer) do(step *Step) {
	if step.Left != "" {
		return
	}
	err := r.store.withRoom(func() error { return r.try(step.Change) })
	switch {
	case step.After.Kind == "" && errors.Is(err, fs.ErrExist):
		step.verdict = leftNotEmpty
	case err != nil:
		step.verdict = failure(err)
	}
}

func (r *restorer) try(change Change) error {
	r.doors.open(change.Path.parent(), ownerWrite|ownerSearch)
	present, err := r.doors.observe(change.Path)
	switch {
	case err != nil:
		return err
	case change.From != "":
		return r.move(change, present)
	case change.After.Kind == "":
		return r.remove(change, present)
	case change.SameContent && present.Kind == change.After.Kind:
		return r.setMetadata(present, change.After)
	}
	return r.put(change, present)
}

// isStill reports whether a path has not been written since it was in a state.
func (s sighting) isStill(earlier State) bool {
	if s.Kind != File {
		return s.sameContent(earlier)
	}
	return earlier.Kind == File && s.Size == earlier.Size && s.Time == earlier.Time
}

func (r *restorer) move(change Change, present sighting) error {
	r.doors.open(change.From.parent(), ownerWrite|ownerSearch)
	source := glance(change.From)
	if source.Kind == "" && present.Kind == change.After.Kind {
		return nil
	}
	if source.Kind != change.After.Kind || present.Kind != "" {
		return errChanged
	}
	r.doors.open(change.From, ownerWrite)
	r.doors.beforeMove(change.From, change.Path)
	if err := nolinks.Rename(change.From.native(), change.Path.native()); err != nil {
		r.doors.forget(change.Path)
		return err
	}
	r.doors.forget(change.From)
	return nil
}

func (r *restorer) remove(change Change, present sighting) error {
	if present.Kind == "" {
		return nil
	}
	if !present.isStill(change.Before) {
		return errChanged
	}
	err := removeEntry(change.Path)
	if err == nil && present.Kind == Dir {
		r.doors.forget(change.Path)
	}
	return err
}

func removeEntry(path Path) error {
	return inParent(path, func(dir *os.Root, name string) error { return dir.Remove(name) })
}

func (r *restorer) put(change Change, present sighting) error {
	want := change.After
	temp := change.Path.parent().join(r.temp)
	if !present.isStill(change.Before) {
		if !r.isAlready(present, want) {
			return errChanged
		}
		return r.setMetadata(present, want)
	}

	var err error
	switch want.Kind {
	case File:
		return r.putFile(temp, change.Path, want)
	case Dir:
		err = inParent(change.Path, func(dir *os.Root, name string) error { return dir.Mkdir(name, ownerAll) })
	case Pipe:
		err = putPipe(change.Path)
	case Link:
		err = r.putLink(temp, change.Path, want)
	}
	if err != nil {
		return err
	}
	return r.setMetadata(glance(change.Path), want)
}

func (r *restorer) isAlready(present sighting, want State) bool {
	if present.Kind == File && want.hasBlob() && present.Size == want.Size {
		r.saver.copy(&present)
	}
	return present.sameContent(want)
}

func putPipe(path Path) error {
	dir, err := nolinks.Open(path.parent().native(), os.O_RDONLY|nolinks.NoWait, 0)
	if err != nil {
		return err
	}
	defer dir.Close()
	_, name := path.split()
	return makePipe(dir, name)
}

func (r *restorer) putLink(temp, path Path, want State) error {
	destination, err := r.store.blobs.read(want.Hash)
	if err != nil {
		return err
	}
	return replaceWith(temp, path, func() error {
		return inParent(temp, func(dir *os.Root, name string) error { return dir.Symlink(string(destination), name) })
	})
}

func (r *restorer) putFile(temp, path Path, want State) error {
	shared := sharedFile{inode: want.Shared, hash: want.Hash}
	if r.store.isKept(want) {
		return r.putKept(temp, path, want)
	}
	if other, found := r.joined[shared]; found && want.hasBlob() && linkInPlace(other, temp, path) == nil {
		return nil
	}
	err := replaceFile(temp, path, want, r.store.blobs, func(w io.Writer) error {
		return r.store.blobs.writeTo(w, want.Hash)
	})
	if err == nil && want.Shared != 0 {
		r.joined[shared] = path
	}
	return err
}

func (r *restorer) putKept(temp, path Path, want State) error {
	kept := pathOf(r.store.keptPath(want.Kept))
	file, err := observe(kept, r.store.blobs)
	if err != nil {
		return err
	}
	// A clone has none of the metadata. A link has all of it, and any newer time is that of a newer content.
	if file.Size != want.Size {
		want.Time = 0
	}
	if err := r.setMetadata(file, want); err != nil {
		return err
	}
	if r.keepsSaved {
		err = linkInPlace(kept, temp, path)
	} else {
		err = nolinks.Rename(kept.native(), path.native())
	}
	// A clone can cross from one subvolume or mount to another, as a link cannot.
	if errors.Is(err, syscall.EXDEV) {
		return copyFile(glance(kept), temp, path, want, r.store.blobs)
	}
	return err
}

func linkInPlace(other, temp, path Path) error {
	return replaceWith(temp, path, func() error { return nolinks.Link(other.native(), temp.native()) })
}

func (r *restorer) setMetadata(present sighting, want State) error {
	if present.Kind == Dir {
		if err := r.doors.setMode(present.path, want.Mode); err != nil {
			return err
		}
		present = glance(present.path)
	}
	if err := setMetadata(present, want, r.store.blobs); err != nil || present.Kind != Dir {
		return err
	}
	return r.doors.setMode(present.path, want.Mode) // an access list sets the mode too
}
