package policy

import (
	"context"
	"slices"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/sandbox/guard"
)

// HookWorld returns the world in which the user's hooks run. It has the session's limits on files and hosts.
// The limits on programs are meant for the model, and several profiles deny every shell, so hooks
// may start what the default profile may.
func (a *Authority) HookWorld(ctx context.Context) (*guard.World, error) {
	if a.Base == DefaultProfile && !slices.ContainsFunc(a.terms.Layers, holdsBackPrograms) {
		return a.World, nil
	}
	usual, err := a.Profile(ctx, DefaultProfile)
	if err != nil {
		return nil, err
	}
	layers := slices.Clone(a.World.Stack().Layers())
	for i, layer := range layers[:len(a.terms.Layers)] {
		spec := layer.Spec
		if spec.Exec == nil {
			continue
		}
		spec.Exec = &grant.ExecSpec{Allow: spec.Exec.Allow}
		layers[i], err = a.frame.Freeze(layer.Name, spec.Join(grant.Spec{Exec: usual.Exec}))
		if err != nil {
			return nil, err
		}
	}
	return a.World.With(layers...), nil
}

// holdsBackPrograms reports whether a layer may refuse a program that the default profile allows.
func holdsBackPrograms(layer Layer) bool {
	exec := layer.Spec.Exec
	return exec != nil && (!layer.Base || len(exec.Ask)+len(exec.Deny) > 0)
}
