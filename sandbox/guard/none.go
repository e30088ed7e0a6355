package guard

import (
	"context"
	"io/fs"
	"net/http"
	"os"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/sandbox/world"
)

// None returns a world with no authority at all, in which to evaluate configuration and profiles.
func None() world.World { return none{} }

type none struct{}

func (none) Permits(effect world.Effect) error {
	return refusal{
		effect: effect,
		detail: ": this file is evaluated with no authority",
		help:   "it may compute a value and return it, but not touch files or start programs",
	}.denial()
}

func (n none) Use(_ context.Context, effect world.Effect) error { return n.Permits(effect) }

func (n none) deny(kind grant.Kind, target string) error {
	return n.Permits(world.Effect{Kind: kind, Target: target})
}

func (n none) Open(_ context.Context, path string) (*os.File, error) {
	return nil, n.deny(grant.Read, path)
}

func (n none) Create(_ context.Context, path string, _ world.WriteMode) (world.Draft, error) {
	return nil, n.deny(grant.Write, path)
}

func (n none) Stat(path string) (fs.FileInfo, error) { return nil, n.deny(grant.Read, path) }

func (n none) Lstat(path string) (fs.FileInfo, error) { return nil, n.deny(grant.Read, path) }

func (n none) Readlink(path string) (string, error) { return "", n.deny(grant.Read, path) }

func (n none) RealPath(path string) (string, error) { return "", n.deny(grant.Read, path) }

func (none) TempDir() string { return os.TempDir() }

func (none) Announce(context.Context, []world.Effect) {}

func (n none) Mkdir(_ context.Context, path string, _ fs.FileMode) error {
	return n.deny(grant.Write, path)
}

func (n none) RemoveAll(_ context.Context, path string) error { return n.deny(grant.Write, path) }

func (n none) Run(_ context.Context, cmd world.Command) (world.Exit, error) {
	return world.Exit{}, n.deny(grant.Exec, cmd.Argv[0])
}

func (n none) Detach(_ context.Context, cmd world.Command) (int, error) {
	return 0, n.deny(grant.Exec, cmd.Argv[0])
}

func (n none) Transport(context.Context) http.RoundTripper { return n }

func (n none) RoundTrip(r *http.Request) (*http.Response, error) {
	return nil, n.deny(grant.Connect, r.URL.Host)
}

func (n none) Narrow(layer grant.Spec, _ string) (world.World, error) { return n, layer.Check() }
