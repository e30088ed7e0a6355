package policy

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/internal/state"
	"github.com/exarch-go/exarch/sandbox/guard"
)

// restrict puts the world under the layers that the flags ask for and, if those restrict files, under exarch's own.
func (a *Authority) restrict(ctx context.Context) error {
	loader := &profileLoader{frame: a.frame}
	layers, err := a.layers(ctx, loader)
	if err != nil {
		return err
	}
	a.terms = Terms{Base: a.Base, Layers: layers}
	for _, layer := range layers {
		if err := a.addLayer(layer.Name, layer.Spec); err != nil {
			return fmt.Errorf("%s: %w", layer.Name, err)
		}
	}
	settings, err := a.addRules()
	if err != nil || !a.World.Stack().Restricts(grant.Write) {
		return err
	}
	a.watchedProfiles = append(a.watchedProfiles, settings...)

	if err := a.excludeOwnFiles(loader.files); err != nil {
		return err
	}
	if a.Project == "" && len(a.added.write) == 0 && a.options.Server == nil {
		a.notify(a.frame.Dir + " is not a project, since it is or holds your home directory, " +
			"so the agent has only its scratch directory; start in a project, or use --add-dir")
	}
	if cache := a.frame.BuildCache; cache != "" && a.writable(cache) {
		if err := os.MkdirAll(cache, 0o700); err != nil {
			a.notify("builds will start from nothing in each session: " + err.Error())
		}
	}
	a.World, err = a.World.WithPrivateTemp()
	return err
}

// layers evaluates the grants that the flags ask for, outermost first.
func (a *Authority) layers(ctx context.Context, loader *profileLoader) ([]Layer, error) {
	o := a.options
	profile, err := a.Profile(ctx, a.Base)
	if err != nil {
		return nil, err
	}
	name := "the profile " + a.Base
	var extension *grant.Spec
	if o.Extend != "" {
		spec, err := loader.load(ctx, "--extend", o.Extend)
		if err != nil {
			return nil, err
		}
		extension = &spec
		name += " as extended by " + o.Extend
	}
	widen := func(spec grant.Spec) grant.Spec {
		if extension != nil {
			spec = spec.Join(*extension)
		}
		spec = a.added.joinTo(spec)
		return additions{read: a.sockets}.joinTo(spec)
	}
	base := Layer{Name: name, Spec: widen(profile), Base: true}
	if o.Server != nil {
		base = a.serverLayer(o.Server)
	}

	narrowing, err := a.narrowingLayers(ctx, loader, base.Spec)
	if err != nil {
		return nil, err
	}
	return o.withResumedLayers(append([]Layer{base}, narrowing...), widen), nil
}

// WritingNothing is a grant under which only the scratch directory and the build cache can be written.
func WritingNothing() grant.Spec {
	return grant.Spec{FS: &grant.FSSpec{
		Read: []grant.Place{{Anchor: "absolute", Path: "/"}},
		// Builds still need their caches, which are outside the project.
		Write: []grant.Place{{Anchor: "build-cache", Path: "."}},
	}}
}

// narrowingLayers evaluates the grants that go under the base.
func (a *Authority) narrowingLayers(ctx context.Context, loader *profileLoader, base grant.Spec) ([]Layer, error) {
	o := a.options
	var layers []Layer
	if o.ReadOnly {
		ceiling, err := a.Profile(ctx, "read-only")
		if err != nil {
			return nil, err
		}
		toRead := additions{read: slices.Concat(a.added.read, a.added.write), hosts: a.added.hosts}
		layers = append(layers, Layer{Name: "the read-only trust that this project has", Spec: toRead.joinTo(ceiling)})
	}
	if o.NoWrites {
		layers = append(layers, Layer{Name: "the review, which may change nothing", Spec: WritingNothing()})
	}
	for _, file := range o.Restrict {
		spec, err := loader.load(ctx, "--restrict", file)
		if err != nil {
			return nil, err
		}
		layers = append(layers, Layer{Name: "--restrict " + file, Spec: spec})
	}
	if len(o.Ask) > 0 {
		layers = append(layers, Layer{Name: "--ask " + strings.Join(o.Ask, ","), Spec: o.askLayer(base)})
	}
	if o.Offline {
		offline := grant.Spec{Net: &grant.NetSpec{Offline: true}}
		layers = append(layers, Layer{Name: "the session (--offline)", Spec: offline})
	}
	return layers, nil
}

// addLayer freezes a spec and puts the world under it.
func (a *Authority) addLayer(name string, spec grant.Spec) error {
	frame := a.frame
	frame.Real = grant.RememberingRealPath()
	layer, err := frame.Freeze(name, spec)
	if err != nil {
		return err
	}
	layers := append(a.World.Stack().Layers(), layer)
	a.World = a.World.With(layers...)
	for _, notice := range layer.Notices {
		a.notify(notice)
	}
	return nil
}

// excludeOwnFiles keeps the agent from exarch's state and config, and from the profiles that make up its grant.
func (a *Authority) excludeOwnFiles(profiles []string) error {
	configDir := ownDir(a.frame, "xdg-config")
	denied := []string{ownDir(a.frame, "xdg-state"), configDir}
	if snapshots := Snapshots(ownDir(a.frame, "xdg-cache")); a.mustDeny(snapshots) {
		denied = append(denied, snapshots)
	}
	denied = append(denied, a.reachableCopies()...)
	for _, dir := range denied {
		if a.writable(dir) {
			os.MkdirAll(dir, 0o700) // the kernel can only keep programs from what exists
		}
	}
	denied = append(denied, rootsSecrets()...)

	if config := grant.RealPath(filepath.Join(configDir, "config.ral")); !grant.Within(config, configDir) {
		profiles = append(profiles, config) // it is a link, as to the user's other dotfiles
	}
	for _, file := range profiles {
		// Without mounts, denying a file would close the directory that it is in to new files.
		if a.writable(filepath.Dir(file)) && !a.hasMounts() {
			a.watchedProfiles = append(a.watchedProfiles, file)
		} else {
			denied = append(denied, file)
		}
	}
	files := &grant.FSSpec{Deny: absolute(denied...), Protect: a.writableOriginals()}
	return a.addLayer(guard.HostLayer, grant.Spec{FS: files}.Lending())
}

// mustDeny reports whether a directory with copies of projects needs an exclusion. Without mounts, that closes the
// directories above it to new entries, so there it is made only if there are any.
func (a *Authority) mustDeny(copies string) bool {
	if a.writable(copies) {
		return state.Exists(copies) || a.hasMounts()
	}
	return a.World.Stack().Verdict(grant.Read, copies) != grant.Deny
}

// rootsSecrets are the system's files that only their permissions would keep from a program, if exarch runs as root.
func rootsSecrets() []string {
	if os.Geteuid() != 0 {
		return nil
	}
	secrets, _ := filepath.Glob("/etc/ssh/ssh_host_*_key")
	others := []string{
		"/etc/shadow", "/etc/shadow-", "/etc/gshadow", "/etc/gshadow-", "/etc/ssl/private", "/etc/krb5.keytab",
	}
	for _, path := range others {
		if state.Exists(path) {
			secrets = append(secrets, path)
		}
	}
	return secrets
}

func (a *Authority) hasMounts() bool {
	if isBuiltToGrant(a.options.sandboxKind()) {
		return true // and it cannot be asked, since it waits for the grant
	}
	level, _ := a.World.Sandbox().Level()
	return level.Mounts
}

// writable reports whether the layers so far let a path be written, be it only with a yes.
func (a *Authority) writable(path string) bool {
	return a.World.Stack().Verdict(grant.Write, path) != grant.Deny
}
