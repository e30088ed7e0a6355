package state

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/natefinch/atomic"
)

var (
	// ErrNewer is wrapped by the error for a file in a format that this version does not know yet.
	ErrNewer = errors.New("was written by a newer exarch; upgrade this one")
	// ErrDamaged is wrapped by the error for a file that cannot be understood.
	ErrDamaged = errors.New("is damaged")
	// ErrUnchanged is what the function given to [File.Update] returns when there is nothing to write.
	ErrUnchanged = errors.New("nothing has changed")
)

// A File is a JSON object on disk that only the user can read. Its content is a struct of the caller's, which holds
// the format's version in a field named "version" or "format".
type File struct {
	Path    string
	Version int    // the newest that this program understands
	Remedy  string // what the user can do if the file is damaged

	// Editable is for a file that users may mend by hand. It is indented, and errors say what is wrong with it.
	Editable bool
	// Secret keeps errors from quoting the file even so.
	Secret bool
	// LockPath is the file that Lock locks, if that is not Path with ".lock" added.
	LockPath string
}

// Read decodes the file into content. The error wraps [fs.ErrNotExist], [ErrNewer] or [ErrDamaged] if one applies.
func (f File) Read(content any) error {
	data, err := os.ReadFile(f.Path)
	if err != nil {
		return err
	}
	return f.Decode(data, content)
}

// Decode is Read for a caller that has the file's bytes already.
func (f File) Decode(data []byte, content any) error {
	// The version comes first, because a newer file need not fit content at all.
	var header struct{ Version, Format int }
	if err := json.Unmarshal(data, &header); err != nil {
		return f.damagedBy(err)
	}
	if err := f.CheckVersion(max(header.Version, header.Format)); err != nil {
		return err
	}
	if err := json.Unmarshal(data, content); err != nil {
		return f.damagedBy(err)
	}
	return nil
}

// CheckVersion fails if the version found in the file is newer than f.Version.
func (f File) CheckVersion(found int) error {
	if found > f.Version {
		return fmt.Errorf("%s %w", f.Path, ErrNewer)
	}
	return nil
}

// Damaged returns the error for a file that is valid JSON but makes no sense.
func (f File) Damaged() error { return fmt.Errorf("%s %w; %s", f.Path, ErrDamaged, f.Remedy) }

func (f File) damagedBy(cause error) error {
	if !f.Editable || f.Secret {
		return f.Damaged()
	}
	return fmt.Errorf("%s %w (%v); %s", f.Path, ErrDamaged, cause, f.Remedy)
}

// Write replaces the file with content. A reader, or a crash, finds either the old file or the new one, whole.
func (f File) Write(content any) error {
	var data bytes.Buffer
	encoder := json.NewEncoder(&data)
	if f.Editable {
		encoder.SetIndent("", "  ")
	}
	if err := encoder.Encode(content); err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(f.Path), 0o700); err != nil {
		return err
	}
	// A new file is private, but a replacement takes the mode of the old one.
	os.Chmod(f.Path, 0o600)
	return atomic.WriteFile(f.Path, &data)
}

// Lock waits until no other caller, in any process, has the file locked. The caller releases the lease.
func (f File) Lock(ctx context.Context) (*Lease, error) {
	if err := os.MkdirAll(filepath.Dir(f.Path), 0o700); err != nil {
		return nil, err
	}
	return Await(ctx, cmp.Or(f.LockPath, f.Path+".lock"))
}

// Update locks the file, reads it into content, calls change, and writes content back. A missing file leaves content
// as it was given. If change fails, nothing is written; it can return [ErrUnchanged] to stop without an error.
func (f File) Update(ctx context.Context, content any, change func() error) error {
	lease, err := f.Lock(ctx)
	if err != nil {
		return err
	}
	defer lease.Release()

	if err := f.Read(content); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	err = change()
	if errors.Is(err, ErrUnchanged) {
		return nil
	}
	if err != nil {
		return err
	}
	return f.Write(content)
}

// IsDiskFull reports whether an error says that there was no room.
func IsDiskFull(err error) bool {
	return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT)
}
