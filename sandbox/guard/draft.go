package guard

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/internal/nolinks"
	"github.com/exarch-go/exarch/sandbox"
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

func newDraft(write *write, appending bool) (world.Draft, error) {
	real := write.request.Target
	mount := write.files.paths.mount
	if err := checkWritable(mount.Path(real)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	dir, err := mount.OpenDir(filepath.Dir(real))
	if err != nil {
		return nil, err
	}
	d := &draft{write: write, dir: dir, name: filepath.Base(real)}
	d.temp, err = d.newTemp()
	if err != nil {
		d.Abort()
		return nil, err
	}
	if appending {
		if err := d.copyPresent(d.temp); err != nil && !errors.Is(err, fs.ErrNotExist) {
			d.Abort()
			return nil, err
		}
	}
	return d, nil
}

// newTemp makes a temporary file beside the target, or in scratch if only the target itself is writable.
func (d *draft) newTemp() (*temp, error) {
	info, err := d.dir.Lstat(d.name)
	if err != nil {
		return tempIn(d.dir, 0o666) // the target is new
	}
	t, err := tempIn(d.dir, info.Mode().Perm()|0o600)
	dirIsReadOnly := errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.EROFS)
	if !dirIsReadOnly {
		return t, err
	}

	scratch, err := os.OpenRoot(d.files.paths.tempDir)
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

// copyPresent copies the target's present content.
func (d *draft) copyPresent(to *temp) error {
	present, err := d.files.paths.mount.Open(d.request.Target, os.O_RDONLY|nolinks.NoWait, 0)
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
	mustAsk := d.decision.Verdict == grant.Ask
	if mustAsk {
		if err := d.seal(); err != nil {
			return pathError("write", d.path, err)
		}
	}
	if mustAsk || d.files.options.Vet != nil {
		after, err := io.ReadAll(io.LimitReader(d.temp.reader(), maxReviewed))
		if err != nil {
			return pathError("write", d.path, err)
		}
		if err := d.review(ctx, after); err != nil {
			return err
		}
	}
	err := d.apply(func() error { return d.install(ctx) })
	return pathError("write", d.path, err)
}

// seal moves the content to a new temporary file. A program may still hold the old one,
// and must not change what the user is shown.
func (d *draft) seal() error {
	sealed, err := d.newTemp()
	if err != nil {
		return err
	}
	_, err = io.Copy(sealed, d.temp.reader())
	d.temp.discard()
	d.temp = sealed
	return err
}

// install puts the draft in the target's place.
func (d *draft) install(ctx context.Context) error {
	// Some file systems report a full disk only on close.
	if err := flush(d.temp.File); err != nil {
		return err
	}
	present, err := d.dir.Lstat(d.name)
	switch {
	case errors.Is(err, fs.ErrNotExist) && !d.temp.elsewhere:
		return d.takePlace(ctx)
	case err != nil:
		return err
	case !present.Mode().IsRegular():
		return errors.New("it was replaced by something that is not a file")
	case d.temp.elsewhere || !d.copyMetadata(present):
		return d.overwrite(ctx, present)
	}
	// A file that is mounted by itself, as in a container, cannot be renamed over.
	err = d.takePlace(ctx)
	if err == nil || isDenial(err) {
		return err
	}
	if errors.Is(err, syscall.EBUSY) || errors.Is(err, fs.ErrPermission) {
		return d.overwrite(ctx, present)
	}
	return err
}

func (d *draft) takePlace(ctx context.Context) error {
	done, err := d.files.announce(ctx, sandbox.Remove, d.request.Target)
	if err != nil {
		return err
	}
	defer done()
	return d.temp.rename(d.name)
}

// overwrite writes the draft into the target itself. If that fails, it puts the old content back.
func (d *draft) overwrite(ctx context.Context, present fs.FileInfo) error {
	done, err := d.files.announce(ctx, sandbox.Modify, d.request.Target)
	if err != nil {
		return err
	}
	defer done()
	target, err := d.files.paths.mount.Open(d.request.Target, os.O_WRONLY|nolinks.NoWait, 0)
	if err != nil {
		return err
	}
	defer target.Close()
	if present.Mode()&(fs.ModeSetuid|fs.ModeSetgid) != 0 {
		defer target.Chmod(present.Mode()) // writing clears them
	}

	// The backup gets a name, so that it survives a crash.
	backup, err := d.newTemp()
	if err != nil {
		return err
	}
	defer backup.discard()
	const longestStem = 200 // leaves room for the suffix in a name of 255 bytes
	backupName := d.name[:min(len(d.name), longestStem)] + ".before" + tempName()
	if err := d.copyPresent(backup); err != nil {
		return err
	}
	if err := backup.rename(backupName); err != nil {
		return err
	}

	err = d.copyInto(target)
	if err != nil && restore(target, backup, present.Size()) != nil {
		return fmt.Errorf("%v; the old content is in %s", err, filepath.Join(backup.dir.Name(), backupName))
	}
	backup.name = backupName // so that discard removes it
	return err
}

func (d *draft) copyInto(target *os.File) error {
	size, err := io.Copy(io.NewOffsetWriter(target, 0), d.temp.reader())
	if err != nil {
		return err
	}
	return errors.Join(target.Truncate(size), flush(target))
}

func restore(target *os.File, backup *temp, size int64) error {
	// Truncating first frees what the failed write took.
	if err := target.Truncate(size); err != nil {
		return err
	}
	_, err := io.Copy(io.NewOffsetWriter(target, 0), backup.reader())
	return err
}
