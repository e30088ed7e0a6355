package checkpoint

import (
	"cmp"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"slices"
)

const (
	ownerRead  fs.FileMode = 0o400
	ownerWrite fs.FileMode = 0o200
	ownerAll   fs.FileMode = 0o700
)

// A restorer carries out steps. Like a scan, it moves only through handles and follows no link.
type restorer struct {
	root  string
	blobs *blobs
	// finalModes has the modes to leave on directories: those that it made writable, and those that it restores.
	finalModes map[Path]fs.FileMode
}

func newRestorer(root string, blobs *blobs) *restorer {
	return &restorer{root: root, blobs: blobs, finalModes: map[Path]fs.FileMode{}}
}

// A target is a step's path, as a name in an open directory.
type target struct {
	dir     *os.Root
	name    string
	present fs.FileInfo // nil if nothing is there
}

// restore carries out a plan, and notes in its steps what could not be done.
func restore(steps []Step, root string, blobs *blobs) {
	r := newRestorer(root, blobs)
	defer r.setFinalModes()
	// Removals go from children to parents, and the rest from parents to children.
	for i, step := range slices.Backward(steps) {
		if step.needsRemoval() {
			r.atTarget(&steps[i], r.remove)
		}
	}
	for i, step := range steps {
		if step.After.Kind != "" {
			r.atTarget(&steps[i], r.put)
		}
	}
}

// needsRemoval reports whether what is there must go, because nothing or no rename can replace it.
func (s Step) needsRemoval() bool {
	if s.Before.Kind == "" {
		return false
	}
	wasDir := s.Before.Kind == Dir
	willBeDir := s.After.Kind == Dir
	return s.After.Kind == "" || wasDir != willBeDir
}

// saveLeftOut saves a file that checkpoints leave out, whatever its size, before a step replaces it.
func saveLeftOut(step *Step, root string, blobs *blobs) {
	if step.Before.Kind != File || !step.Before.LeftOut || step.After.LeftOut {
		return
	}
	r := newRestorer(root, blobs)
	defer r.setFinalModes()
	r.atTarget(step, r.save)
}

func (r *restorer) save(t target, step *Step) error {
	if t.present != nil && t.present.Mode()&ownerRead == 0 {
		t.dir.Chmod(t.name, step.Before.Mode|ownerRead)
		defer t.dir.Chmod(t.name, step.Before.Mode)
	}
	step.Before.LeftOut = false
	saveErr := r.blobs.saveFile(t.dir, t.name, t.present, &step.Before)
	flushErr := r.blobs.flush()
	if saveErr != nil || flushErr != nil {
		// One file that there is no room for must not hold up the rest.
		step.Left = "it could not be saved first, so remove it yourself if you want it gone"
	}
	return nil
}

// atTarget acts on a step's path, unless the step is left. If that fails, it says why in the step.
func (r *restorer) atTarget(step *Step, act func(target, *Step) error) {
	if step.Left != "" {
		return
	}
	err := r.tryAtTarget(step, act)
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	if err != nil {
		step.Left = err.Error()
		step.Failed = !errors.Is(err, errLost)
	}
}

// tryAtTarget makes a last check that what is at the path is of the kind expected.
func (r *restorer) tryAtTarget(step *Step, act func(target, *Step) error) error {
	parent, name := step.Path.split()
	dir, err := descend(r.root, parent, r.makeAccessible)
	if err != nil {
		return err
	}
	defer dir.Close()
	present, _ := dir.Lstat(name)
	if present == nil && step.After.Kind == "" {
		return nil
	}
	if present != nil && (step.Before.Kind == "" || kindOf(present) != step.Before.Kind) {
		step.Left = "something else is in its place"
		return nil
	}
	return act(target{dir: dir, name: name, present: present}, step)
}

// makeAccessible lets the restorer into a directory that its owner has closed, until setFinalModes.
func (r *restorer) makeAccessible(parent *os.Root, name string, path Path) {
	info, err := parent.Lstat(name)
	if err != nil || !info.IsDir() || info.Mode()&ownerAll == ownerAll {
		return
	}
	mode := info.Mode() & modeBits
	if err := parent.Chmod(name, mode|ownerAll); err != nil {
		return
	}
	if _, known := r.finalModes[path]; !known {
		r.finalModes[path] = mode
	}
}

// setFinalModes goes from children to parents, since a parent's mode may shut the restorer out.
func (r *restorer) setFinalModes() {
	for _, path := range slices.Backward(slices.Sorted(maps.Keys(r.finalModes))) {
		parent, name := path.split()
		dir, err := descend(r.root, parent, nil)
		if err != nil {
			continue
		}
		if info, err := dir.Lstat(name); err == nil && info.IsDir() {
			dir.Chmod(name, r.finalModes[path])
		}
		dir.Close()
	}
}

func (r *restorer) remove(t target, step *Step) error {
	err := t.dir.Remove(t.name)
	if step.Before.Kind == Dir && errors.Is(err, fs.ErrExist) { // it holds a pipe or a socket
		step.Left = leftNotEmpty
		return nil
	}
	if err == nil {
		delete(r.finalModes, step.Path)
	}
	return err
}

// put makes the target what the step says that it should be.
func (r *restorer) put(t target, step *Step) error {
	staysFile := t.present != nil && step.Before.Kind == File && step.After.Kind == File
	switch {
	case step.After.Kind == Dir:
		r.finalModes[step.Path] = step.After.Mode
		return makeDir(t)
	case staysFile && step.Before.Hash == step.After.Hash:
		return t.dir.Chmod(t.name, step.After.Mode)
	case staysFile && statusOf(t.present).links > 1:
		return r.overwrite(t, step.After)
	}

	temp := target{dir: t.dir, name: ".exarch-" + rand.Text()[:12], present: t.present}
	defer t.dir.Remove(temp.name)
	create := r.createFile
	if step.After.Kind == Link {
		create = r.createLink
	}
	if err := create(temp, step.After); err != nil {
		return err
	}
	return t.dir.Rename(temp.name, t.name)
}

func makeDir(t target) error {
	if t.present != nil {
		return nil
	}
	err := t.dir.Mkdir(t.name, ownerAll)
	keepOwner(t)
	return err
}

func (r *restorer) createLink(t target, want State) error {
	destination, err := r.blobs.read(want.Hash)
	if err != nil {
		return err
	}
	if err := t.dir.Symlink(string(destination), t.name); err != nil {
		return err
	}
	keepOwner(t)
	return nil
}

func (r *restorer) createFile(t target, want State) error {
	f, err := t.dir.OpenFile(t.name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	keepOwner(t) // before the mode is set, since a change of owner clears the set-id bits
	writeErr := r.blobs.writeTo(f, want.Hash)
	modeErr := f.Chmod(want.Mode)
	closeErr := f.Close()
	return cmp.Or(writeErr, modeErr, closeErr)
}

// overwrite writes in place, which keeps a file together with its other names.
// Both contents are in the store, so a failure loses neither.
func (r *restorer) overwrite(t target, want State) error {
	if err := r.blobs.writeTo(io.Discard, want.Hash); err != nil { // finds damage before anything is written
		return err
	}
	t.dir.Chmod(t.name, (t.present.Mode()&modeBits)|ownerWrite)
	f, err := openFile(t.dir, t.name, t.present, os.O_WRONLY)
	if err != nil {
		return err
	}
	writeErr := r.blobs.writeTo(f, want.Hash)
	sizeErr := f.Truncate(want.Size)
	modeErr := f.Chmod(want.Mode)
	closeErr := f.Close()
	return cmp.Or(writeErr, sizeErr, modeErr, closeErr)
}

// keepOwner gives a new entry the owner of the one that it replaces, or else of
// its directory, as far as this user may.
func keepOwner(t target) {
	model := t.present
	if model == nil && os.Geteuid() == 0 {
		model, _ = t.dir.Stat(".")
	}
	if model != nil {
		owner := statusOf(model)
		t.dir.Lchown(t.name, owner.user, owner.group)
	}
}
