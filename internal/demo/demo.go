// Package demo is a small project with two bugs, and a scripted model that
// fixes them. Only the model's side is scripted: every result is real.
package demo

import (
	"context"
	"embed"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/exarch-go/exarch"
	"github.com/exarch-go/exarch/scripted"
)

//go:embed project
var files embed.FS

// Prompt is what the demo's user asks for.
const Prompt = "The tests fail. Fix the bug."

const verify = "sh test.sh"

// A Demo is the project in a temporary directory, and the server that plays the model.
type Demo struct {
	// Options open a session in the project.
	Options exarch.Options

	dir   string
	model *scripted.Server
}

// Start makes the project and starts the model. The demo's options are base, but keep away from
// the user's config, keys, installed skills, records and spend. The caller must close the demo.
func Start(ctx context.Context, base exarch.Options, script scripted.Script) (*Demo, error) {
	user, err := exarch.Resolve(ctx, base)
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "exarch-demo-")
	if err != nil {
		return nil, err
	}

	d := &Demo{Options: base, dir: dir, model: scripted.Start(script)}
	d.Options.Dir = filepath.Join(dir, "median")
	d.Options.Env = withFoldersIn(dir, user.Environ())
	d.Options.Config = d.model.Config()
	d.Options.Trust = true
	d.Options.Verify = []string{verify}
	if err := writeProject(d.Options.Dir); err != nil {
		return nil, errors.Join(err, d.Close())
	}
	return d, nil
}

// Close stops the model, and removes the project with all that was stored about it.
func (d *Demo) Close() error {
	d.model.Close()
	return os.RemoveAll(d.dir)
}

// withFoldersIn returns env with the user's folders for config, state and cache moved into dir.
func withFoldersIn(dir string, env []string) []string {
	for _, folder := range []string{"config", "state", "cache"} {
		prefix := "XDG_" + strings.ToUpper(folder) + "_HOME="
		env = slices.DeleteFunc(env, func(pair string) bool { return strings.HasPrefix(pair, prefix) })
		env = append(env, prefix+filepath.Join(dir, folder))
	}
	return env
}

// writeProject makes the project in a new directory.
func writeProject(dir string) error {
	project, err := fs.Sub(files, "project")
	if err != nil {
		return err
	}
	if err := os.CopyFS(dir, project); err != nil {
		return err
	}
	const envrc = "# direnv runs this file, outside any sandbox.\n"
	return os.WriteFile(filepath.Join(dir, ".envrc"), []byte(envrc), 0o644)
}
