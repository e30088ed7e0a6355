package guard

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/sandbox"
	"github.com/exarch-go/exarch/sandbox/world"
)

// Env returns an environment with EXARCH_SCRATCH, and where files are
// restricted TMPDIR, naming this world's scratch.
func (w *World) Env(env []string) []string {
	if w.agent.scratch == nil {
		return env
	}
	env = Setenv(env, "EXARCH_SCRATCH", w.TempDir())
	if w.paths.unrestricted {
		return env
	}
	return Setenv(env, "TMPDIR", w.TempDir())
}

// programEnv points a confined program at this world's scratch, unless it was given another that it may write.
func (w *World) programEnv(env []string) ([]string, error) {
	if w.paths.unrestricted {
		return env, nil
	}
	if w.agent.scratch == nil {
		return nil, w.scratchRoot.lastError()
	}
	mayWrite := func(dir string) bool {
		return filepath.IsAbs(dir) && w.Permits(world.Effect{Kind: grant.Write, Target: dir}) == nil
	}
	for _, name := range []string{"TMPDIR", "EXARCH_SCRATCH"} {
		if dir := grant.Getenv(env, name); dir != w.TempDir() && !mayWrite(dir) {
			env = Setenv(env, name, w.TempDir())
		}
	}
	if w.Environ != nil {
		env = w.Environ(w, env)
	}
	return env, nil
}

// Setenv returns a list of KEY=value pairs in which name has the value, or with an empty value is unset.
// It does not change env.
func Setenv(env []string, name, value string) []string {
	if value != "" && grant.Getenv(env, name) == value {
		return env
	}
	env = slices.DeleteFunc(slices.Clone(env), func(pair string) bool { return strings.HasPrefix(pair, name+"=") })
	if value == "" {
		return env
	}
	return append(env, name+"="+value)
}

// ImageEnv returns the variables that a container's image gives to programs for which they are not set.
func (w *World) ImageEnv() []string {
	if !w.programs.judge.Confined() {
		return nil
	}
	level, err := w.Sandbox().Level()
	if err != nil || level.Image == nil {
		return nil
	}
	return level.Image.Env
}

// withImageEnv adds an image's variables, where env does not set them. Its PATH goes after env's.
func withImageEnv(image *sandbox.Image, env []string) []string {
	if image == nil {
		return env
	}
	for _, pair := range image.Env {
		name, value, _ := strings.Cut(pair, "=")
		if own := grant.Getenv(env, name); own == "" {
			env = Setenv(env, name, value)
		} else if name == "PATH" {
			env = Setenv(env, name, own+":"+value)
		}
	}
	return env
}
