package gitundo

import (
	"context"
	"encoding/hex"
	"fmt"
	"maps"
	"path"
	"slices"

	"github.com/exarch-go/exarch/internal/gitundo/index"
	"github.com/exarch-go/exarch/internal/gitundo/objects"
	"github.com/exarch-go/exarch/internal/gitundo/refs"
)

// keepPrefix starts the hidden refs. Each is named by the caller's name and then by the object that it keeps.
const keepPrefix = "refs/exarch/undo/"

// keepRefs returns the directory of the hidden refs for a name.
func keepRefs(keep string) (string, error) {
	if !refs.IsName(keepPrefix + keep) {
		return "", fmt.Errorf("git does not allow %q in the name of a ref", keep)
	}
	return keepPrefix + keep, nil
}

func (a *applier) isWhole(id string) bool { return a.whole[id].Type != "" }

// mentions are the objects on one side of some steps.
type mentions struct{ byRefs, byIndex []string }

func (m *mentions) addEntry(stages string, idSize int) {
	// A value that cannot be read fails its step later.
	entries, _ := index.ParseStages("", stages, idSize)
	for _, entry := range entries {
		if entry.NeedsObject() {
			m.byIndex = append(m.byIndex, hex.EncodeToString(entry.ID))
		}
	}
}

// mentioned returns the objects that the steps let go of, and those that they take up.
func (a *applier) mentioned() (from, to mentions) {
	for _, step := range a.pending() {
		switch {
		case step.Ref != nil:
			from.byRefs = append(from.byRefs, string(step.Ref.From))
			to.byRefs = append(to.byRefs, string(step.Ref.To))
		case step.Stash != nil:
			staying := step.Stash.To.ids()
			isStaying := func(id string) bool { return slices.Contains(staying, id) }
			from.byRefs = append(from.byRefs, slices.DeleteFunc(step.Stash.From.ids(), isStaying)...)
			to.byRefs = append(to.byRefs, staying...)
		case step.Index != nil:
			for _, entry := range step.Index.Entries {
				from.addEntry(entry.From, a.format.IDSize)
				to.addEntry(entry.To, a.format.IDSize)
			}
		}
	}
	return from, to
}

// keepObjects finds out which objects are there, and puts hidden refs on those that the steps let go of.
func (a *applier) keepObjects(ctx context.Context, prefix string) error {
	now, err := a.readRefs(a.common)
	if err != nil {
		return err
	}
	from, to := a.mentioned()
	ids := a.format.OnlyIDs(slices.Concat(from.byRefs, from.byIndex, to.byRefs, to.byIndex))
	inUse := a.format.OnlyIDs(slices.Collect(maps.Values(now.Values)))
	a.whole, err = a.objects().Whole(ctx, ids, inUse)
	if err != nil {
		return err
	}

	kept := a.pick(from.byRefs)
	if staged := a.pick(from.byIndex); len(staged) > 0 {
		// One tree holds what was staged, however much that is.
		tree, err := a.objects().WriteTree(staged)
		if err != nil {
			return err
		}
		kept = append(kept, objects.Object{ID: tree})
	}
	var updates []refs.Update
	for _, object := range kept {
		name := prefix + "/" + object.ID
		if now.Values[name] != object.ID {
			update := refs.Update{Name: name, Old: now.Values[name], New: object.ID, Peeled: object.Peeled}
			updates = append(updates, update)
		}
	}
	return anyError(a.format.Write(a.common, updates))
}

// pick returns each of the whole objects among ids once, in the order of their ids.
func (a *applier) pick(ids []string) []objects.Object {
	var picked []objects.Object
	for _, id := range a.format.OnlyIDs(ids) {
		if a.isWhole(id) {
			picked = append(picked, a.whole[id])
		}
	}
	return picked
}

func anyError(failures map[string]error) error {
	for _, err := range failures {
		return err
	}
	return nil
}

// Forget lets git collect the objects that Apply kept under a name. It deletes none itself.
func (g Git) Forget(ctx context.Context, gitDir, keep string) error {
	prefix, err := keepRefs(keep)
	if err != nil {
		return err
	}
	r := g.open(gitDir)
	now, err := r.readRefs(r.common)
	if err != nil {
		return err
	}
	var updates []refs.Update
	for name, value := range now.Values {
		if path.Dir(name) == prefix {
			updates = append(updates, refs.Update{Name: name, Old: value})
		}
	}
	if len(updates) == 0 || ctx.Err() != nil {
		return ctx.Err()
	}
	r.common.Tidy()
	defer r.common.Tidy()
	return anyError(r.format.Write(r.common, updates))
}
