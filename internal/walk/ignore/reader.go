package ignore

import (
	"context"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/exarch-go/exarch/internal/gitfile"
	"github.com/exarch-go/exarch/sandbox/world"
)

const (
	maxFileSize     = 100 << 20 // git itself skips larger ignore files
	maxIncludeDepth = 3
)

// A Reader finds the rules that apply to directories.
type Reader struct {
	World world.World
	// Home and ConfigHome locate the user's own git settings.
	Home, ConfigHome string
}

// Inherited returns the rules that root has from the repository around it.
// A root that they ignore was asked for by name, and inherits none.
func (r Reader) Inherited(ctx context.Context, root string) Scope {
	if real, err := r.World.RealPath(root); err == nil {
		root = real
	}
	var names []string // from root up to the top of the repository
	dir := root
	for !r.isRepository(dir) {
		if filepath.Dir(dir) == dir {
			return Scope{}
		}
		names = append(names, filepath.Base(dir))
		dir = filepath.Dir(dir)
	}
	if dir == root {
		return Scope{}
	}

	scope := r.Repository(ctx, dir)
	for _, name := range slices.Backward(names) {
		scope = r.AddIgnoreFile(ctx, scope, dir)
		if scope.Ignores(name, true) {
			return Scope{}
		}
		scope = scope.Below(name)
		dir = filepath.Join(dir, name)
	}
	return scope
}

// Repository returns the rules that start at the top of a repository: the user's excludes, then the repository's.
// A nested repository inherits nothing from the one around it.
func (r Reader) Repository(ctx context.Context, top string) Scope {
	common := r.gitDirs(ctx, top).Common
	settings := slices.Concat(
		r.readConfig(ctx, filepath.Join(r.ConfigHome, "git", "config"), 0),
		r.readConfig(ctx, filepath.Join(r.Home, ".gitconfig"), 0),
		r.readConfig(ctx, filepath.Join(common, "config"), 0),
	)
	excludes := filepath.Join(r.ConfigHome, "git", "ignore")
	scope := Scope{rules: &rules{}}
	for _, setting := range settings {
		switch setting.Key() {
		case "core.excludesfile":
			excludes = gitfile.Path(setting.Value, top, r.Home)
		case "core.ignorecase":
			off := slices.Contains([]string{"false", "no", "off", "0"}, strings.ToLower(setting.Value))
			scope.rules.anyCase = !off
		}
	}
	scope = scope.With(r.read(ctx, excludes))
	return scope.With(r.read(ctx, filepath.Join(common, "info", "exclude")))
}

// readConfig returns the settings in a git config file, with those of the files that it includes in their places.
func (r Reader) readConfig(ctx context.Context, path string, depth int) (settings []gitfile.Entry) {
	entries, _ := gitfile.ParseConfig(string(r.read(ctx, path)))
	for _, entry := range entries {
		settings = append(settings, entry)
		if entry.Key() == "include.path" && depth < maxIncludeDepth {
			included := gitfile.Path(entry.Value, filepath.Dir(path), r.Home)
			settings = append(settings, r.readConfig(ctx, included, depth+1)...)
		}
	}
	return settings
}

func (r Reader) gitDirs(ctx context.Context, top string) gitfile.Dirs {
	return gitfile.Locate(top, func(path string) []byte { return r.read(ctx, path) })
}

// AddIgnoreFile adds the .gitignore in dir to that directory's scope, unless it is a link, which git does not follow.
func (r Reader) AddIgnoreFile(ctx context.Context, scope Scope, dir string) Scope {
	path := filepath.Join(dir, ".gitignore")
	if !r.readable(path) {
		return scope
	}
	if info, err := r.World.Lstat(path); err != nil || !info.Mode().IsRegular() {
		return scope
	}
	return scope.With(r.read(ctx, path))
}

func (r Reader) isRepository(dir string) bool {
	path := filepath.Join(dir, ".git")
	if !r.readable(path) {
		return false
	}
	_, err := r.World.Lstat(path)
	return err == nil
}

// readable asks first, so that looking for optional files is never reported as a denial.
func (r Reader) readable(path string) bool {
	return filepath.IsAbs(path) && r.World.Permits(world.Effect{Kind: world.Read, Target: path}) == nil
}

// read returns an optional file's content, or nothing.
func (r Reader) read(ctx context.Context, path string) []byte {
	if !r.readable(path) {
		return nil
	}
	if info, err := r.World.Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() > maxFileSize {
		return nil
	}
	f, err := r.World.Open(ctx, path)
	if err != nil {
		return nil
	}
	defer f.Close()
	text, _ := io.ReadAll(f)
	return text
}
