package review

import (
	"context"
	"crypto/sha1"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"github.com/exarch-go/exarch/internal/derived"
	"github.com/exarch-go/exarch/internal/phrase"
	"github.com/exarch-go/exarch/internal/textfile"
	"github.com/exarch-go/exarch/internal/walk"
	"github.com/exarch-go/exarch/internal/worktree"
)

// maxFileSize is the most that is read of one file.
const maxFileSize = 4 << 20

var errNotText = errors.New("it is not a text file of at most 4 MiB")

// findChanges lists the files that differ from the base, untracked ones included.
func (r *Review) findChanges(ctx context.Context) error {
	listed, err := r.git.Since(ctx, r.opts.Root, r.Base)
	if err != nil {
		return err
	}
	r.changes = map[string]worktree.Older{}
	for _, older := range listed {
		if !derived.InCache(older.Path) && !r.isOnlyTouched(ctx, older) {
			r.changes[older.Path] = older
			r.Files = append(r.Files, older.Path)
		}
	}
	slices.SortFunc(r.Files, walk.Compare)
	return nil
}

// isOnlyTouched reports whether a file that git lists has the content and the mode that the base has.
func (r *Review) isOnlyTouched(ctx context.Context, older worktree.Older) bool {
	if older.Mode == 0 {
		return false
	}
	content, mode, err := r.read(ctx, older.Path)
	const executable = 0o100
	if err != nil || (mode.IsRegular() && uint32(mode)&executable != older.Mode&executable) {
		return false
	}
	return older.Object == fmt.Sprintf("%x", sha1.Sum(fmt.Appendf(nil, "blob %d\x00%s", len(content), content)))
}

// read returns a file's bytes as they are now, or a link's target.
func (r *Review) read(ctx context.Context, file string) (content []byte, mode fs.FileMode, err error) {
	name := filepath.Join(r.opts.Root, filepath.FromSlash(file))
	info, err := r.opts.World.Lstat(name)
	if err != nil {
		return nil, 0, err
	}
	if info.Mode().Type() == fs.ModeSymlink {
		target, err := r.opts.World.Readlink(name)
		return []byte(target), info.Mode(), err
	}
	if !info.Mode().IsRegular() || info.Size() > maxFileSize {
		return nil, info.Mode(), errNotText
	}
	opened, err := r.opts.World.Open(ctx, name)
	if err != nil {
		return nil, 0, err
	}
	defer opened.Close()
	content, err = io.ReadAll(io.LimitReader(opened, maxFileSize))
	return content, info.Mode(), err
}

func (r *Review) textNow(ctx context.Context, file string) (string, error) {
	content, _, err := r.read(ctx, file)
	if err != nil {
		return "", err
	}
	return asText(content)
}

// textBefore is "" for a file that is new.
func (r *Review) textBefore(ctx context.Context, older worktree.Older) (string, error) {
	switch older.Mode {
	case 0:
		return "", nil
	case worktree.SubmoduleMode:
		return "", errNotText
	}
	content, err := r.git.Content(ctx, r.opts.Root, older)
	if err != nil {
		return "", err
	}
	return asText([]byte(content))
}

func asText(content []byte) (string, error) {
	text := textfile.DecodeLossy(content)
	if len(content) > maxFileSize || strings.Contains(text, "\x00") {
		return "", errNotText
	}
	return text, nil
}

// diff returns one changed file's unified diff.
func (r *Review) diff(ctx context.Context, file string) (string, error) {
	older, isChanged := r.changes[file]
	if !isChanged {
		return "", errors.New("it is not among the changed files, which review-files lists from the project's root")
	}
	from, to := phrase.Name("a/"+file), phrase.Name("b/"+file)
	after, err := r.textNow(ctx, file)
	if errors.Is(err, fs.ErrNotExist) {
		to = "/dev/null"
	} else if err != nil {
		return "", err
	}
	before, err := r.textBefore(ctx, older)
	if err != nil {
		return "", err
	}
	if older.Mode == 0 {
		from = "/dev/null"
	}
	if before == after {
		return fmt.Sprintf("--- %s\n+++ %s\n(no line differs: it is empty, or its mode changed)\n", from, to), nil
	}
	return udiff.ToUnified(from, to, before, udiff.Lines(before, after), udiff.DefaultContextLines)
}

// isLockFile reports whether a file is one that a tool writes and that nobody reads line by line.
func isLockFile(file string) bool {
	name := path.Base(file)
	return name == "go.sum" || path.Ext(name) == ".lock" || strings.Contains(name, "-lock.")
}
