package hook

import (
	"context"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/sandbox/world"
)

// Open is w.Open, as the hooks watch it. They see only the files that the model asks for by name.
func (a *Agent) Open(ctx context.Context, w world.World, path string) (*os.File, error) {
	if a == nil || world.IntentOf(ctx) != world.Viewing || isScratch(w, path) {
		return w.Open(ctx, path)
	}
	use := fileUse(toolRead, filepath.Clean(path), map[string]any{})
	if err := a.allowFile(ctx, w, use); err != nil {
		return nil, err
	}
	file, err := w.Open(ctx, path)
	a.Done(use, fileResponse(use.file()), err)
	return file, err
}

// isScratch reports whether a path leads to the agent's own directory, where exarch also keeps long output.
func isScratch(w world.World, path string) bool {
	return grant.Within(realPath(w, path), w.TempDir())
}

// realPath resolves the links in a path, whose last part need not exist.
func realPath(w world.World, path string) string {
	if real, err := w.RealPath(path); err == nil {
		return real
	}
	if _, err := w.Readlink(path); err == nil {
		return grant.RealPath(path) // it leads to a file that is yet to be made
	}
	if dir, err := w.RealPath(filepath.Dir(path)); err == nil {
		return filepath.Join(dir, filepath.Base(path))
	}
	return filepath.Clean(path)
}

// allowFile asks the guards about a file under the name that was used, and under its real one if a link leads there.
func (a *Agent) allowFile(ctx context.Context, w world.World, use Use) error {
	if !a.set.has(PreToolUse, use.Tool) {
		return nil
	}
	if err := a.Allow(ctx, use); err != nil {
		return err
	}
	if real := realPath(w, use.file()); real != use.file() {
		return a.Allow(ctx, use.at(real))
	}
	return nil
}

// Create is w.Create, as the hooks watch it.
func (a *Agent) Create(ctx context.Context, w world.World, path string, mode world.WriteMode) (world.Draft, error) {
	if a == nil || isScratch(w, path) {
		return w.Create(ctx, path, mode)
	}
	info, err := w.Stat(path)
	if err == nil && !info.Mode().IsRegular() {
		return w.Create(ctx, path, mode)
	}
	d := &watchedDraft{agent: a, world: w, path: filepath.Clean(path), mode: mode, before: info}
	d.isEdit = info != nil && (mode == world.Append || world.IntentOf(ctx) == world.Editing)
	if mode != world.Replace {
		// The file itself is about to be opened, so the guards are asked now, and again once there is content.
		if err := a.allowFile(ctx, w, d.use("", "")); err != nil {
			return nil, err
		}
	}
	if mode == world.Truncate && info != nil && a.set.has(PreToolUse, toolWrite) {
		d.lost = contentOf(ctx, w, path, 0)
	}
	d.Draft, err = w.Create(ctx, path, mode)
	if err != nil {
		return nil, err
	}
	return d, nil
}

// A watchedDraft shows the hooks what was written to it.
type watchedDraft struct {
	world.Draft
	agent  *Agent
	world  world.World
	path   string
	mode   world.WriteMode
	isEdit bool
	before fs.FileInfo // nil if the file is new
	lost   string      // the content that opening the file threw away
}

func (d *watchedDraft) use(old, new string) Use {
	if d.isEdit {
		return editUse(d.path, old, new)
	}
	return writeUse(d.path, new)
}

// Commit takes back what was written if a guard refuses it.
func (d *watchedDraft) Commit(ctx context.Context) error {
	// A log must still be closed when its command has been interrupted.
	if ctx.Err() != nil && d.mode != world.Replace {
		return d.Draft.Commit(ctx)
	}
	use := d.describe(ctx)
	if err := d.agent.allowFile(ctx, d.world, use); err != nil {
		d.takeBack(ctx)
		return err
	}
	err := d.Draft.Commit(ctx)
	d.agent.Done(use, fileResponse(d.path), err)
	return err
}

// kept is how many bytes of the file were there before this draft's, and still are.
func (d *watchedDraft) kept() int64 {
	if d.mode == world.Append && d.before != nil {
		return d.before.Size()
	}
	return 0
}

func (d *watchedDraft) describe(ctx context.Context) Use {
	tool := d.use("", "").Tool
	if !d.agent.set.has(PreToolUse, tool) && !d.agent.set.has(PostToolUse, tool) {
		return d.use("", "")
	}
	if d.isEdit && d.mode == world.Replace {
		return d.use(d.editedLines(ctx))
	}
	written, err := io.ReadAll(io.NewSectionReader(d.File(), d.kept(), maxContent))
	if err != nil {
		// This is the file itself, open only for writing.
		return d.use("", contentOf(ctx, d.world, d.path, d.kept()))
	}
	return d.use("", string(written))
}

// editedLines compares the whole files, since an edit may be anywhere. The edit has just held both in memory.
func (d *watchedDraft) editedLines(ctx context.Context) (old, new string) {
	var before []byte
	if file, err := d.world.Open(ctx, d.path); err == nil {
		defer file.Close()
		before, _ = io.ReadAll(file)
	}
	after, _ := io.ReadAll(io.NewSectionReader(d.File(), 0, math.MaxInt64))
	old, new = changedLines(string(before), string(after))
	return old[:min(len(old), maxContent)], new[:min(len(new), maxContent)]
}

func (d *watchedDraft) takeBack(ctx context.Context) {
	if d.mode != world.Replace {
		d.File().Truncate(d.kept())
		// Half of a file would pass for the whole, so one that was too large to keep is left to undo.
		if d.before != nil && int64(len(d.lost)) == d.before.Size() {
			d.File().WriteAt([]byte(d.lost), 0)
		}
	}
	if discarded := d.Draft.Abort(); !discarded && d.before == nil {
		d.world.RemoveAll(ctx, realPath(d.world, d.path))
	}
}

// contentOf returns a file's content from an offset, or "" if it cannot be read.
func contentOf(ctx context.Context, w world.World, path string, offset int64) string {
	if w.Permits(world.Effect{Kind: world.Read, Target: path}) != nil {
		return ""
	}
	file, err := w.Open(ctx, path)
	if err != nil {
		return ""
	}
	defer file.Close()
	content, _ := io.ReadAll(io.NewSectionReader(file, offset, maxContent))
	return string(content)
}
