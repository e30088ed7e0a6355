package policy

import (
	"reflect"
	"slices"

	"github.com/exarch-go/exarch/grant"
)

// Terms are a grant as it was asked for, for a later run to be held to.
type Terms struct {
	Base   string
	Layers []Layer
}

// A Layer is one of the grants that must all allow an effect, before it is frozen.
type Layer struct {
	Name string
	Spec grant.Spec
	Base bool // --extend, --add-dir and the like add to it
}

// Terms returns what the grant was made from.
func (a *Authority) Terms() Terms { return a.terms }

// BuildCache is the project's directory that outlives the session, or "".
func (a *Authority) BuildCache() string { return a.frame.BuildCache }

// withResumedLayers adds a resumed session's layers, so that only this command line can make its grant wider.
func (o Options) withResumedLayers(layers []Layer, widen func(grant.Spec) grant.Spec) []Layer {
	if o.Base != "" {
		return layers
	}
	has := func(spec grant.Spec) bool {
		return slices.ContainsFunc(layers, func(l Layer) bool { return reflect.DeepEqual(l.Spec, spec) })
	}
	for _, old := range o.Before.Layers {
		if old.Base && !has(old.Spec) {
			old.Spec = widen(old.Spec)
		}
		restrictsNothing := reflect.DeepEqual(old.Spec, grant.Spec{})
		if !has(old.Spec) && !restrictsNothing {
			layers = append(layers, old)
		}
	}
	return layers
}
