//go:build linux

package guard

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"testing"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/sandbox/warden"
	"github.com/exarch-go/exarch/sandbox/world"
)

func TestMain(m *testing.M) {
	warden.Main()
	os.Exit(m.Run())
}

var testEnv = []string{"PATH=/usr/bin:/bin"}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func here(paths ...string) []grant.Place {
	places := []grant.Place{}
	for _, path := range paths {
		places = append(places, grant.Place{Anchor: "cwd", Path: path})
	}
	return places
}

// setUp returns an unrestricted world, and a directory with the files given as path and content.
func setUp(t testing.TB, options Options, files ...string) (*World, string) {
	dir := grant.RealPath(t.TempDir())
	for i := 0; i < len(files); i += 2 {
		path := filepath.Join(dir, files[i])
		must(t, os.MkdirAll(filepath.Dir(path), 0o755))
		must(t, os.WriteFile(path, []byte(files[i+1]), 0o644))
	}
	options.Frame = grant.NewFrame(dir, append(testEnv, "HOME="+t.TempDir()))
	w := New(options)
	t.Cleanup(func() { w.Close() })
	return w, dir
}

func under(t testing.TB, w *World, dir string, spec grant.Spec) *World {
	narrowed, err := w.Under("", spec, dir)
	must(t, err)
	return narrowed
}

// eachWorld runs a test with the user's own authority, and under a grant that writes only its directory.
func eachWorld(t *testing.T, test func(t *testing.T, w *World, dir string), files ...string) {
	t.Run("own", func(t *testing.T) {
		w, dir := setUp(t, Options{}, files...)
		test(t, w, dir)
	})
	t.Run("restricted", func(t *testing.T) {
		w, dir := setUp(t, Options{}, files...)
		test(t, under(t, w, dir, grant.Spec{FS: &grant.FSSpec{Write: here(".")}}), dir)
	})
}

func put(ctx context.Context, w world.World, path string, mode world.WriteMode, content string) error {
	draft, err := w.Create(ctx, path, mode)
	if err != nil {
		return err
	}
	if _, err := draft.File().WriteString(content); err != nil {
		draft.Abort()
		return err
	}
	return draft.Commit(ctx)
}

func content(path string) string {
	data, _ := os.ReadFile(path)
	return string(data)
}

func shell(ctx context.Context, w world.World, dir, script string) (world.Exit, string, error) {
	var output bytes.Buffer
	exit, err := w.Run(ctx, world.Command{
		Argv:   []string{"sh", "-c", script},
		Dir:    dir,
		Env:    testEnv,
		Stdout: &output,
		Stderr: &output,
	})
	return exit, output.String(), err
}
