package checkpoint

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"slices"

	"github.com/aymanbagabas/go-udiff"
)

// plan works out how to take changes back from the tree as it is now.
func (t *Tracker) plan(changes []Change) *Outcome {
	out := &Outcome{}
	byPath := runs(changes)
	final := map[Path]State{}
	will := func(path Path) State {
		if state, planned := final[path]; planned {
			return state
		}
		return t.tree.find(path).state()
	}
	// Parents come first.
	for _, path := range slices.Sorted(maps.Keys(byPath)) {
		now := t.tree.find(path).state()
		step := Step{Change: Change{Path: path, Before: now, After: now}}
		for _, c := range slices.Backward(byPath[path]) {
			if step.Left == "" {
				t.takeBack(c, &step)
			}
		}
		if dir, _ := path.split(); step.Left == "" && now.Kind == "" && step.After.Kind != "" && will(dir).Kind != Dir {
			step.Left = "its directory has gone since"
		}
		if step.Left == "" {
			final[path] = step.After
		}
		if step.Left != "" || step.After != now {
			out.Steps = append(out.Steps, step)
		}
	}
	// A directory goes only if everything in it does, so here children come first.
	for i, step := range slices.Backward(out.Steps) {
		if step.Left != "" || step.Before.Kind != Dir || step.After.Kind == Dir {
			continue
		}
		for name := range t.tree.find(step.Path).children {
			if will(step.Path.join(name)).Kind != "" {
				out.Steps[i].Left = "it holds other files"
				delete(final, step.Path)
			}
		}
	}
	t.blobs.flush() // merged contents; if they are lost, writing them fails
	return out
}

// takeBack removes one change from what a step is going to leave.
func (t *Tracker) takeBack(c Change, step *Step) {
	now := step.After
	switch {
	case now == c.Before:
	case c.Before.LeftOut && now.LeftOut && now.Kind == c.Before.Kind && now.Hash == c.Before.Hash: // only its mode
		if now.Mode == c.After.Mode {
			step.After.Mode = c.Before.Mode
		}
	case c.Before.LeftOut || now.LeftOut && now.Kind == Dir:
		step.Left = "checkpoints leave out what is in it"
	case now == c.After:
		step.After = c.Before
	case now.Kind == Dir && c.After.Kind == Dir && c.Before.Kind == Dir: // its mode has been set since
	case now.Kind == "":
		step.Left = "it has been removed since"
	case now.Kind != File || c.Before.Kind != File || c.After.Kind != File:
		step.Left = "it has been changed since"
	default:
		step.Merged = true
		if now.Mode == c.After.Mode {
			step.After.Mode = c.Before.Mode
		}
		if now.Hash == c.After.Hash {
			step.After.Hash = c.Before.Hash
			step.After.Size = c.Before.Size
			step.After.LeftOut = false
		} else if c.Before.Hash != c.After.Hash && c.Before.Hash != now.Hash && !t.mergeInto(&step.After, c) {
			step.Left = "it has been changed since, in the same place"
		}
	}
}

func (t *Tracker) mergeInto(now *State, c Change) bool {
	t.blobs.flush() // it may itself be the result of a merge
	var texts [3]string
	for i, s := range []State{c.After, *now, c.Before} {
		content, err := t.blobs.read(s.Hash)
		if err != nil || bytes.IndexByte(content, 0) >= 0 {
			return false
		}
		texts[i] = string(content)
	}
	merged, ok := merge(texts[0], texts[1], texts[2])
	if ok {
		now.Hash = t.blobs.put([]byte(merged))
		now.Size = int64(len(merged))
	}
	return ok
}

// merge combines two changes to base, if they are to different lines.
func merge(base, one, other string) (string, bool) {
	type sided struct {
		udiff.Edit
		side int
	}
	var all []sided
	for side, text := range []string{one, other} {
		for _, e := range udiff.Lines(base, text) {
			all = append(all, sided{e, side})
		}
	}
	slices.SortStableFunc(all, func(a, b sided) int { return cmp.Or(a.Start-b.Start, a.End-b.End) })
	var merged []byte
	last := sided{Edit: udiff.Edit{Start: -1, End: -1}}
	for _, e := range all {
		switch {
		case e.Edit == last.Edit:
			continue
		case e.Start < last.End:
			return "", false
		case e.Start == last.End && e.side != last.side && e.Start == e.End && last.Start == last.End:
			return "", false // two insertions, in no order
		}
		merged = append(merged, base[max(last.End, 0):e.Start]...)
		if n := len(merged); n > 0 && merged[n-1] != '\n' && e.New != "" {
			return "", false // one ends the file within a line that the other goes on from
		}
		merged, last = append(merged, e.New...), e
	}
	return string(merged) + base[max(last.End, 0):], true
}

// saveLeftOut saves a file that checkpoints leave out, whatever its size, before a step replaces it.
func (t *Tracker) saveLeftOut(step *Step) {
	if step.Before.Kind != File || !step.Before.LeftOut || step.After.LeftOut {
		return
	}
	r := restorer{Tracker: t, opened: map[Path]fs.FileMode{}}
	defer r.closeUp()
	r.do(step, func(dir *os.Root, name string, info fs.FileInfo) error {
		if info != nil && info.Mode()&0o400 == 0 {
			dir.Chmod(name, step.Before.Mode|0o400)
			defer dir.Chmod(name, step.Before.Mode)
		}
		step.Before.LeftOut = false
		if err := cmp.Or(t.save(dir, name, info, &step.Before), t.blobs.flush()); err != nil {
			// One file that there is no room for must not hold up the rest.
			step.Left = "it could not be saved first, so remove it yourself if you want it gone"
		}
		return nil
	})
}

// A restorer carries out steps, with the care of a scan.
type restorer struct {
	*Tracker
	// opened has the modes to leave on directories: those that it made writable, and those that it restores.
	opened map[Path]fs.FileMode
}

// apply carries out a plan, and notes in it what could not be done.
func (t *Tracker) apply(out *Outcome) {
	r := restorer{Tracker: t, opened: map[Path]fs.FileMode{}}
	defer r.closeUp()
	for i, step := range slices.Backward(out.Steps) {
		if step.Before.Kind != "" && (step.After.Kind == "" || (step.After.Kind == Dir) != (step.Before.Kind == Dir)) {
			r.do(&out.Steps[i], func(dir *os.Root, name string, _ fs.FileInfo) error {
				err := dir.Remove(name)
				if err != nil && step.Before.Kind == Dir && errors.Is(err, fs.ErrExist) { // a pipe or a socket
					out.Steps[i].Left = "it holds other files"
					err = nil
				} else if err == nil {
					delete(r.opened, step.Path)
				}
				return err
			})
		}
	}
	for i, step := range out.Steps {
		if step.After.Kind != "" {
			r.do(&out.Steps[i], func(dir *os.Root, name string, info fs.FileInfo) error { return r.put(dir, name, info, step.Change) })
		}
	}
}

// do acts on a step's path, after a last check that what is there is of the kind expected.
func (r *restorer) do(step *Step, act func(dir *os.Root, name string, info fs.FileInfo) error) {
	if step.Left != "" {
		return
	}
	parent, name := step.Path.split()
	dir, err := descend(r.opts.Root, parent, r.open)
	if err == nil {
		defer dir.Close()
		info, _ := dir.Lstat(name)
		if info != nil && (step.Before.Kind == "" || kindOf(info) != step.Before.Kind) {
			step.Left = "something else is in its place"
			return
		}
		if info == nil && step.After.Kind == "" {
			return
		}
		err = act(dir, name, info)
	}
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		err = cause.Err
	}
	if err != nil {
		step.Left = err.Error()
		step.Failed = !errors.Is(err, errLost)
	}
}

// open lets the restorer into a directory that its owner has closed.
func (r *restorer) open(parent *os.Root, name string, path Path) {
	info, err := parent.Lstat(name)
	if err == nil && info.IsDir() && info.Mode()&0o700 != 0o700 && parent.Chmod(name, info.Mode()&modeBits|0o700) == nil {
		if _, known := r.opened[path]; !known {
			r.opened[path] = info.Mode() & modeBits
		}
	}
}

func (r *restorer) closeUp() {
	for _, path := range slices.Backward(slices.Sorted(maps.Keys(r.opened))) {
		parent, name := path.split()
		if dir, err := descend(r.opts.Root, parent, nil); err == nil {
			if info, err := dir.Lstat(name); err == nil && info.IsDir() {
				dir.Chmod(name, r.opened[path])
			}
			dir.Close()
		}
	}
}

func (r *restorer) put(dir *os.Root, name string, present fs.FileInfo, c Change) error {
	switch {
	case c.After.Kind == Dir:
		r.opened[c.Path] = c.After.Mode
		if present != nil {
			return nil
		}
		err := dir.Mkdir(name, 0o700)
		keepOwner(dir, name, nil)
		return err
	case present != nil && c.After.Kind == File && c.Before.Kind == File && c.Before.Hash == c.After.Hash:
		return dir.Chmod(name, c.After.Mode)
	case present != nil && c.After.Kind == File && c.Before.Kind == File && statusOf(present).links > 1:
		return r.overwrite(dir, name, present, c.After)
	}
	temp := ".exarch-" + rand.Text()[:12]
	defer dir.Remove(temp)
	if c.After.Kind == Link {
		target, err := r.blobs.read(c.After.Hash)
		if err != nil {
			return err
		}
		if err := dir.Symlink(string(target), temp); err != nil {
			return err
		}
		keepOwner(dir, temp, present)
		return dir.Rename(temp, name)
	}
	f, err := dir.OpenFile(temp, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	keepOwner(dir, temp, present) // first, since it clears the set-id bits
	if err := cmp.Or(r.blobs.writeTo(f, c.After.Hash), f.Chmod(c.After.Mode), f.Close()); err != nil {
		return err
	}
	return dir.Rename(temp, name)
}

// overwrite keeps a file together with its other names. Both contents are in the store, so a failure loses neither.
func (r *restorer) overwrite(dir *os.Root, name string, present fs.FileInfo, to State) error {
	if err := r.blobs.writeTo(io.Discard, to.Hash); err != nil {
		return err
	}
	dir.Chmod(name, present.Mode()&modeBits|0o200)
	f, err := openFile(dir, name, present, os.O_WRONLY)
	if err != nil {
		return err
	}
	return cmp.Or(r.blobs.writeTo(f, to.Hash), f.Truncate(to.Size), f.Chmod(to.Mode), f.Close())
}

// keepOwner gives a new entry the owner of the one that it replaces, or else of
// its directory, as far as this user may.
func keepOwner(dir *os.Root, name string, replaced fs.FileInfo) {
	if replaced == nil {
		if os.Geteuid() != 0 {
			return
		}
		replaced, _ = dir.Stat(".")
		if replaced == nil {
			return
		}
	}
	owner := statusOf(replaced)
	dir.Lchown(name, owner.user, owner.group)
}
