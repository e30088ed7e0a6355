package ral

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/exarch-go/exarch/ral/diag"
	"github.com/exarch-go/exarch/ral/internal/eval"
	"github.com/exarch-go/exarch/ral/internal/types"
)

// Restore replaces the shell's bindings, directory and environment with those
// of a snapshot, and runs nothing. Define the host's functions first. lost
// says, for each binding that could not be brought back, why. If there is an
// error, the shell is as it was.
func (s *Shell) Restore(ctx context.Context, store Store, id string) (lost []string, err error) {
	s.running.Lock()
	defer s.running.Unlock()
	newest, ids, deltas, err := readSnapshots(store, id)
	if err != nil {
		return nil, err
	}
	r := &restorer{
		ctx:      ctx,
		shell:    s,
		store:    store,
		bindings: map[string]*binding{},
		programs: map[string]*eval.Program{},
	}
	r.archive = eval.NewArchiveReader(store, r)
	bindings := map[string]*binding{}
	for _, name := range slices.Sorted(maps.Keys(ids)) {
		if b, err := r.binding(ids[name]); err != nil {
			lost = append(lost, fmt.Sprintf("$%s: %v", name, err))
		} else {
			bindings[name] = b
		}
	}
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}

	state := eval.State{Dir: string(newest.Dir), Env: s.options.Env}
	for _, change := range newest.Env {
		name, text, set := strings.Cut(string(change), "=")
		state.Setenv(name, text, set)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.bindings = bindings
	s.shared = false
	s.state = state
	s.saved = saved{id: id, deltas: deltas, state: state}
	return lost, nil
}

// readSnapshots follows a snapshot's parents, and returns the newest id of each binding.
func readSnapshots(store Store, id string) (newest *snapshot, ids map[string]string, deltas int, err error) {
	ids = map[string]string{}
	for deltas := range maxDeltas + 1 {
		var s snapshot
		data, err := store.Get(id)
		if err == nil {
			err = json.Unmarshal(data, &s)
		}
		if err != nil {
			return nil, nil, 0, fmt.Errorf("cannot read the shell's snapshot: %w", err)
		}
		if s.Version < 1 || s.Version > snapshotVersion {
			return nil, nil, 0, fmt.Errorf("the shell's snapshot has format %d, and this exarch reads up to %d; "+
				"upgrade exarch", s.Version, snapshotVersion)
		}
		if newest == nil {
			newest = &s
		}
		for name, id := range s.Bindings {
			if _, newer := ids[name]; !newer {
				ids[name] = id
			}
		}
		id = s.Parent
		if id == "" {
			return newest, ids, deltas, nil
		}
	}
	return nil, nil, 0, errors.New("cannot read the shell's snapshot: it has no beginning")
}

// A restorer makes each stored binding and unit once. It is the eval.Linker of their blocks.
type restorer struct {
	ctx      context.Context
	shell    *Shell
	store    Store
	archive  *eval.ArchiveReader
	bindings map[string]*binding
	programs map[string]*eval.Program
}

func (r *restorer) binding(id string) (*binding, error) {
	if id == "" {
		return nil, errors.New("it was too large to keep")
	}
	if r.bindings[id] != nil {
		return r.bindings[id], nil
	}
	data, err := r.store.Get(id)
	if err != nil {
		return nil, err
	}
	scheme, encoded, _ := bytes.Cut(data, []byte("\n"))
	b := &binding{scheme: new(types.Scheme)}
	if err := b.scheme.UnmarshalJSON(scheme); err != nil {
		return nil, err
	}
	b.value, err = r.archive.Decode(encoded)
	if err != nil {
		return nil, err
	}
	b.stored.id.Store(&id)
	r.bindings[id] = b
	return b, nil
}

func (r *restorer) Native(name string) *eval.Native {
	if entry, _ := r.shell.findFunction(r.ctx, r.shell.currentLibrary(), name); entry != nil {
		return entry.load().native
	}
	return nil
}

// Program checks and compiles a stored unit again.
func (r *restorer) Program(id string) (*eval.Program, error) {
	if r.programs[id] != nil {
		return r.programs[id], nil
	}
	unit := storedUnit{Inputs: &inputs{uses: map[string]*binding{}, Modules: map[string]module{}}}
	data, err := r.store.Get(id)
	if err == nil {
		err = json.Unmarshal(data, &unit)
	}
	for name, id := range unit.Uses {
		if err == nil {
			unit.Inputs.uses[name], err = r.binding(id)
		}
	}
	if err != nil {
		return nil, err
	}
	unit.Inputs.stored.id.Store(&id)

	unitContext := r.shell.newUnitContext(r.ctx, unit.Inputs)
	unitContext.sealed = true
	checked, err := unitContext.check(diag.NewSource(unit.Inputs.Name, unit.Inputs.Source), nil)
	if refused, ok := err.(diag.List); ok {
		return nil, fmt.Errorf("the program that made it no longer passes the checker: %s", refused[0].Message)
	}
	if err != nil {
		return nil, err
	}
	program, failure := checked.compile()
	if failure != nil {
		return nil, failure
	}
	r.programs[id] = program
	return program, nil
}
