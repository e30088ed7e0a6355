package eval

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/exarch-go/exarch/sandbox/world"
)

// State is what outlives a unit, apart from its bindings.
type State struct {
	Dir string
	Env []string // KEY=value; never changed in place
}

// Getenv reads a variable, and reports whether it is set.
func (s State) Getenv(name string) (string, bool) {
	if i := s.find(name); i >= 0 {
		return s.Env[i][len(name)+1:], true
	}
	return "", false
}

func (s State) find(name string) int {
	return slices.IndexFunc(s.Env, func(entry string) bool {
		return len(entry) > len(name) && entry[len(name)] == '=' && entry[:len(name)] == name
	})
}

// Setenv sets a variable, or with set false removes it.
func (s *State) Setenv(name, text string, set bool) {
	i := s.find(name)
	s.Env = slices.Clone(s.Env)
	switch {
	case set && i >= 0:
		s.Env[i] = name + "=" + text
	case set:
		s.Env = append(s.Env, name+"="+text)
	case i >= 0:
		s.Env = slices.Delete(s.Env, i, i+1)
	}
}

// State returns the directory and the environment.
func (t *Thread) State() State { return t.state }

// Dir is the shell's working directory.
func (t *Thread) Dir() string { return t.state.Dir }

// Getenv reads the shell's environment.
func (t *Thread) Getenv(name string) (string, bool) { return t.state.Getenv(name) }

// Path makes a path absolute. It keeps `..`, whose meaning depends on symbolic links.
func (t *Thread) Path(path string) string {
	if !filepath.IsAbs(path) {
		path = t.state.Dir + string(filepath.Separator) + path
	}
	if slices.Contains(strings.Split(filepath.ToSlash(path), "/"), "..") {
		return path
	}
	return filepath.Clean(path)
}

// Chdir changes the shell's directory. As in sh, `..` undoes the last step even if that was a link.
func (t *Thread) Chdir(path string) error {
	dir := filepath.Clean(t.Path(path))
	if err := t.world.Permits(world.Effect{Kind: world.Chdir, Target: dir}); err != nil {
		return err
	}
	return t.enterDir(path)
}

// enterDir is Chdir without asking the grant, for `within`, which comes back by itself.
func (t *Thread) enterDir(path string) error {
	dir := filepath.Clean(t.Path(path))
	info, err := t.world.Stat(dir)
	if err != nil {
		return PathError("cannot enter", path, err)
	}
	if !info.IsDir() {
		return Errorf("cannot enter '%s': it is not a directory", path)
	}
	t.state.Setenv("OLDPWD", t.state.Dir, true)
	t.state.Setenv("PWD", dir, true)
	t.state.Dir = dir
	return nil
}
