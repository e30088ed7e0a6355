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
	"sync/atomic"

	"github.com/exarch-go/exarch/ral/diag"
	"github.com/exarch-go/exarch/ral/internal/eval"
	"github.com/exarch-go/exarch/ral/internal/types"
	"github.com/exarch-go/exarch/ral/value"
)

// A Store keeps bytes under a name that it chooses. A shell and its forks must always be given the same one.
type Store interface {
	Put(data []byte) (id string, err error)
	Get(id string) ([]byte, error)
}

const (
	snapshotVersion = 1
	// After this many snapshots of changes alone, one lists every binding, so that restoring stays quick.
	maxDeltas = 64
)

// A snapshot is a shell's state, as changes since its parent.
type snapshot struct {
	Version int    `json:"version"`
	Parent  string `json:"parent,omitempty"`
	Dir     []byte `json:"dir"`
	// Env has KEY=value for each variable that the shell has set, and KEY for each that it has removed.
	Env [][]byte `json:"env,omitempty"`
	// Bindings has "" for a value that was too large to keep.
	Bindings map[string]string `json:"bindings,omitempty"`
}

// A storedUnit is a program whose blocks are bound, and the bindings that it used.
type storedUnit struct {
	Inputs *inputs
	Uses   map[string]string
}

// saved is how a shell differs from its last snapshot.
type saved struct {
	id      string
	deltas  int
	state   eval.State
	changed map[string]bool
}

func (s saved) mark(name string) map[string]bool {
	if s.id == "" {
		return nil // the first snapshot lists everything
	}
	if s.changed == nil {
		s.changed = map[string]bool{}
	}
	s.changed[name] = true
	return s.changed
}

// storedAs remembers the id of something immutable, so that it is encoded once.
type storedAs struct{ id atomic.Pointer[string] }

func (s *storedAs) put(store Store, encode func() ([]byte, error)) (string, error) {
	if id := s.id.Load(); id != nil {
		return *id, nil
	}
	data, err := encode()
	if err != nil {
		return "", err
	}
	id, err := store.Put(data)
	if err == nil {
		s.id.Store(&id)
	}
	return id, err
}

// Snapshot stores the bindings, the directory and the shell's own changes to
// its environment, and returns their id. It writes only what has changed since
// the last one, and nothing if nothing has.
func (s *Shell) Snapshot(store Store) (string, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	last := s.saved
	if last.id != "" && last.changed == nil && last.state.Dir == s.state.Dir && slices.Equal(last.state.Env, s.state.Env) {
		return last.id, nil
	}
	next := snapshot{
		Version:  snapshotVersion,
		Parent:   last.id,
		Dir:      []byte(s.state.Dir),
		Env:      envChanges(s.options.Env, s.state),
		Bindings: map[string]string{},
	}
	names := maps.Keys(last.changed)
	last.deltas++
	if last.id == "" || last.deltas > maxDeltas {
		next.Parent = ""
		last.deltas = 0
		names = maps.Keys(s.bindings)
	}
	for name := range names {
		id, err := s.bindings[name].put(store)
		if err != nil && !errors.Is(err, value.ErrTooLarge) {
			return "", err
		}
		next.Bindings[name] = id
	}
	id, err := new(storedAs).put(store, func() ([]byte, error) { return json.Marshal(next) })
	if err == nil {
		s.saved = saved{id: id, deltas: last.deltas, state: s.state}
	}
	return id, err
}

func envChanges(original []string, now eval.State) (changes [][]byte) {
	for _, entry := range now.Env {
		if !slices.Contains(original, entry) {
			changes = append(changes, []byte(entry))
		}
	}
	for _, entry := range original {
		name, _, _ := strings.Cut(entry, "=")
		if _, set := now.Getenv(name); !set {
			changes = append(changes, []byte(name))
		}
	}
	return changes
}

// put stores a binding as a line of JSON, its type, and then its value.
func (b *binding) put(store Store) (string, error) {
	return b.stored.put(store, func() ([]byte, error) {
		encoded, err := eval.Encode(b.value, func(p *eval.Program) (string, error) { return p.Unit.(*inputs).put(store) })
		if err != nil {
			return nil, err
		}
		scheme, err := json.Marshal(b.scheme)
		return slices.Concat(scheme, []byte("\n"), encoded), err
	})
}

func (in *inputs) put(store Store) (string, error) {
	return in.stored.put(store, func() (_ []byte, err error) {
		unit := storedUnit{in, map[string]string{}}
		for name, b := range in.uses {
			unit.Uses[name], err = b.put(store)
			if err != nil {
				return nil, err
			}
		}
		return json.Marshal(unit)
	})
}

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
		state.Setenv(strings.Cut(string(change), "="))
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.bindings, s.shared, s.state, s.saved = bindings, false, state, saved{id: id, deltas: deltas, state: state}
	return lost, nil
}

// readSnapshots follows a snapshot's parents, and returns the newest id of each binding.
func readSnapshots(store Store, id string) (newest *snapshot, ids map[string]string, deltas int, err error) {
	ids = map[string]string{}
	for ; deltas <= maxDeltas; deltas++ {
		var s snapshot
		data, err := store.Get(id)
		if err == nil {
			err = json.Unmarshal(data, &s)
		}
		if err != nil {
			return nil, nil, 0, fmt.Errorf("cannot read the shell's snapshot: %w", err)
		}
		if s.Version != snapshotVersion {
			return nil, nil, 0, fmt.Errorf("the shell's snapshot has format %d, and this exarch reads format %d; upgrade exarch", s.Version, snapshotVersion)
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

// A restorer makes each stored binding and unit once.
type restorer struct {
	ctx      context.Context
	shell    *Shell
	store    Store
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
	b.value, err = eval.Decode(encoded, r)
	if err != nil {
		return nil, err
	}
	b.stored.id.Store(&id)
	r.bindings[id] = b
	return b, nil
}

func (r *restorer) Native(name string) *eval.Native {
	if entry, _ := r.shell.currentLibrary().find(r.ctx, r.shell.host, name); entry != nil {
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
	outside := r.shell.outside(r.ctx, unit.Inputs)
	outside.sealed = true
	checked, err := outside.check(diag.NewSource(unit.Inputs.Name, unit.Inputs.Source), nil)
	if refused, ok := err.(diag.List); ok {
		return nil, fmt.Errorf("the program that made it no longer passes the checker: %s", refused[0].Message)
	} else if err != nil {
		return nil, err
	}
	program, failure := checked.compile()
	if failure != nil {
		return nil, failure
	}
	r.programs[id] = program
	return program, nil
}
