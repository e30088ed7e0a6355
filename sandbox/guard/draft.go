package guard

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/sandbox/world"
)

// A draft is a file's next content, kept aside until it is whole.
//
// It normally takes the file's place by a rename, which cannot half happen. A
// rename would part a file from its other hard links and may change its owner,
// so such a file is overwritten, with a copy of the old content beside it until
// that has succeeded.
type draft struct {
	*write
	dir  *os.Root
	name string
	temp *temp
}

// A temp is a file that nobody else looks at. Where the system allows, it has no
// name, so that a listing does not show it and a kill leaves nothing behind.
type temp struct {
	*os.File
	dir       *os.Root
	name      string // empty while it has none
	elsewhere bool   // it is not in the directory of the file that it is for
}

func newDraft(wr *write, appending bool) (world.Draft, error) {
	real := wr.request.Target
	if err := checkWritable(real); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	dir, err := openParent(real)
	if err != nil {
		return nil, err
	}
	d := &draft{write: wr, dir: dir, name: filepath.Base(real)}
	d.temp, err = d.newTemp()
	if err == nil && appending {
		err = d.copyPresent(d.temp)
		if errors.Is(err, fs.ErrNotExist) {
			err = nil
		}
	}
	if err != nil {
		d.Abort()
		return nil, err
	}
	return d, nil
}

// newTemp makes a temporary file beside the target, or in scratch if only the target itself is writable.
func (d *draft) newTemp() (*temp, error) {
	info, absent := d.dir.Lstat(d.name)
	perm := fs.FileMode(0o666)
	if absent == nil {
		perm = info.Mode().Perm() | 0o600
	}
	t, err := tempIn(d.dir, perm)
	if absent != nil || !errors.Is(err, fs.ErrPermission) && !errors.Is(err, syscall.EROFS) {
		return t, err
	}
	scratch, err := os.OpenRoot(d.w.TempDir())
	if err != nil {
		return nil, err
	}
	t, err = tempIn(scratch, 0o600)
	if err != nil {
		scratch.Close()
		return nil, err
	}
	t.elsewhere = true
	return t, nil
}

func tempIn(dir *os.Root, perm fs.FileMode) (*temp, error) {
	if file, err := openUnnamed(dir, perm); err == nil {
		return &temp{File: file, dir: dir}, nil
	}
	name := tempName()
	file, err := dir.OpenFile(name, os.O_RDWR|os.O_CREATE|os.O_EXCL, perm)
	if err != nil {
		return nil, err
	}
	return &temp{File: file, dir: dir, name: name}, nil
}

func tempName() string { return ".exarch-" + rand.Text()[:12] }

// rename gives the file a name in its directory, in place of whatever has it.
func (t *temp) rename(name string) error {
	if t.name == "" {
		interim := tempName()
		if err := linkUnnamed(t.File, t.dir, interim); err != nil {
			return err
		}
		t.name = interim
	}
	if err := t.dir.Rename(t.name, name); err != nil {
		return err
	}
	t.name = ""
	return nil
}

func (t *temp) discard() {
	t.Close()
	if t.name != "" {
		t.dir.Remove(t.name)
	}
	if t.elsewhere {
		t.dir.Close()
	}
}

func (t *temp) reader() io.Reader { return io.NewSectionReader(t, 0, 1<<62) }

func (d *draft) copyPresent(to *temp) error {
	present, err := openReal(d.request.Target, os.O_RDONLY|noWait, 0)
	if err != nil {
		return err
	}
	defer present.Close()
	_, err = io.Copy(to.File, present)
	return err
}

func (d *draft) File() *os.File { return d.temp.File }

func (d *draft) Abort() bool {
	if d.temp != nil {
		d.temp.discard()
	}
	d.dir.Close()
	return true
}

func (d *draft) Commit(ctx context.Context) error {
	defer d.Abort()
	if d.decision.Verdict == grant.Ask {
		// A program may still hold the draft, and must not change it once it has been shown.
		sealed, err := d.newTemp()
		if err != nil {
			return failure("write", d.path, err)
		}
		_, err = io.Copy(sealed, d.temp.reader())
		d.temp.discard()
		d.temp = sealed
		if err != nil {
			return failure("write", d.path, err)
		}
	}
	if d.decision.Verdict == grant.Ask || d.w.Vet != nil {
		after, err := io.ReadAll(io.LimitReader(d.temp.reader(), maxReviewed))
		if err != nil {
			return failure("write", d.path, err)
		}
		if err := d.review(ctx, after); err != nil {
			return err
		}
	}
	return failure("write", d.path, d.w.approved(d.request.Target, d.decision, d.install))
}

func (d *draft) install() error {
	// Some file systems report a full disk only on close.
	if err := flush(d.temp.File); err != nil {
		return err
	}
	present, err := d.dir.Lstat(d.name)
	switch {
	case errors.Is(err, fs.ErrNotExist) && !d.temp.elsewhere:
		return d.temp.rename(d.name)
	case err != nil:
		return err
	case !present.Mode().IsRegular():
		return errors.New("it was replaced by something that is not a file")
	case d.temp.elsewhere || !resemble(d.temp.File, d.request.Target, present):
		return d.overwrite(present)
	}
	// A file that is mounted by itself, as in a container, cannot be renamed over.
	err = d.temp.rename(d.name)
	if errors.Is(err, syscall.EBUSY) || errors.Is(err, fs.ErrPermission) {
		return d.overwrite(present)
	}
	return err
}

func (d *draft) overwrite(present fs.FileInfo) error {
	target, err := openReal(d.request.Target, os.O_WRONLY|noWait, 0)
	if err != nil {
		return err
	}
	defer target.Close()
	if present.Mode()&(fs.ModeSetuid|fs.ModeSetgid) != 0 {
		defer target.Chmod(present.Mode()) // writing clears them
	}
	backup, err := d.newTemp()
	if err != nil {
		return err
	}
	defer backup.discard()
	kept := d.name[:min(len(d.name), 200)] + ".before" + tempName()
	if err := d.copyPresent(backup); err != nil {
		return err
	}
	if err := backup.rename(kept); err != nil {
		return err
	}
	size, err := io.Copy(io.NewOffsetWriter(target, 0), d.temp.reader())
	if err == nil {
		err = errors.Join(target.Truncate(size), flush(target))
	}
	if err != nil {
		// Truncating first frees what the failed write took.
		undo := target.Truncate(present.Size())
		if undo == nil {
			_, undo = io.Copy(io.NewOffsetWriter(target, 0), backup.reader())
		}
		if undo != nil {
			return fmt.Errorf("%v; the old content is in %s", err, filepath.Join(backup.dir.Name(), kept))
		}
	}
	backup.name = kept
	return err
}
