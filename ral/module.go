package ral

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/exarch-go/exarch/internal/state"
	"github.com/exarch-go/exarch/ral/diag"
	"github.com/exarch-go/exarch/ral/internal/eval"
	"github.com/exarch-go/exarch/ral/internal/syntax"
)

// A module is a file that a unit uses, as it was when the unit was checked.
type module struct{ File, Source string }

// Module reads a module once, and keeps it among the unit's inputs.
func (u *unitContext) Module(importer *diag.Source, path string) (*diag.Source, error) {
	key := importer.Name + "\n" + path
	m, known := u.Modules[key]
	if !known {
		source, err := u.readModule(u.modulePath(importer, path))
		if err != nil {
			return nil, err
		}
		m = module{File: source.Name, Source: source.Text}
		u.Modules[key] = m
	}
	return diag.NewSource(m.File, m.Source), nil
}

// readModule reads a file under the shell's grant. Its errors leave out the path, which the diagnostic gives.
func (u *unitContext) readModule(path string) (*diag.Source, error) {
	w := u.shell.options.World
	path, err := w.RealPath(path)
	if err != nil {
		return nil, eval.WithoutPath(err)
	}
	if info, err := w.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, errors.New("it is not a regular file")
	}
	file, err := w.Open(u.ctx, path)
	if err != nil {
		return nil, eval.WithoutPath(err)
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(file, syntax.MaxSource+1))
	if err != nil {
		return nil, fmt.Errorf("reading it: %w", err)
	}
	return diag.NewSource(path, string(text)), nil
}

// modulePath resolves the path after `use`. A relative one starts at the importer's file, or else the directory.
func (u *unitContext) modulePath(importer *diag.Source, path string) string {
	current := u.shell.currentState()
	getenv := func(name string) string {
		text, _ := current.Getenv(name)
		return text
	}
	home := getenv("HOME")
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		return filepath.Join(home, rest)
	}
	if rest, ok := strings.CutPrefix(path, "xdg:"); ok {
		kind, rest, _ := strings.Cut(rest, "/")
		base := cmp.Or(state.BaseDir(kind, home, getenv), filepath.Join(home, kind))
		return filepath.Join(base, rest)
	}
	if filepath.IsAbs(path) {
		return path
	}
	if script := u.Script(importer); script != "" {
		return filepath.Join(filepath.Dir(script), path)
	}
	return filepath.Join(current.Dir, path)
}
