package ral

import (
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/exarch-go/exarch/ral/internal/eval"
	"github.com/exarch-go/exarch/ral/value"
)

// A Store keeps bytes under a name that it chooses. A shell and its forks must always be given the same one.
// Large values are put in pieces, many of them more than once, so equal bytes should get the same name.
type Store interface {
	Put(data []byte) (id string, err error)
	Get(id string) ([]byte, error)
}

const (
	// Format 2 is format 1, but may keep a large value in pieces.
	snapshotVersion = 2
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
	id      string // "" before the first snapshot
	deltas  int    // snapshots since the last that listed every binding
	state   eval.State
	changed map[string]bool // the names that have been bound since
	// large has the bindings that were stored with large parts, which later values may share. Forks share the map.
	large map[string]*binding
}

func (s *saved) markChanged(name string) {
	if s.id == "" {
		return // the first snapshot lists everything
	}
	if s.changed == nil {
		s.changed = map[string]bool{}
	}
	s.changed[name] = true
}

// trees returns the large values that the last snapshot has.
func (s *saved) trees() (all []*eval.Tree) {
	for _, b := range s.large {
		all = append(all, *b.trees.Load()...)
	}
	return all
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
	sameState := last.state.Dir == s.state.Dir && slices.Equal(last.state.Env, s.state.Env)
	if last.id != "" && last.changed == nil && sameState {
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
	archive := eval.NewArchive(store, last.trees())
	large := map[string]*binding{}
	maps.Copy(large, last.large)
	for name := range names {
		b := s.bindings[name]
		id, err := b.put(archive)
		if err != nil && !errors.Is(err, value.ErrTooLarge) {
			return "", err
		}
		next.Bindings[name] = id
		delete(large, name)
		if b.trees.Load() != nil {
			large[name] = b
		}
	}

	data, err := json.Marshal(next)
	if err != nil {
		return "", err
	}
	id, err := store.Put(data)
	if err == nil {
		s.saved = saved{id: id, deltas: last.deltas, state: s.state, large: large}
	}
	return id, err
}

// envChanges returns a snapshot's Env. It leaves out what the shell inherited, which may be secret.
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
func (b *binding) put(archive *eval.Archive) (string, error) {
	return b.stored.put(archive.Store(), func() ([]byte, error) {
		putProgram := func(p *eval.Program) (string, error) { return p.Unit.(*inputs).put(archive) }
		encoded, trees, err := archive.Encode(b.value, putProgram)
		if err != nil {
			return nil, err
		}
		if len(trees) > 0 {
			b.trees.Store(&trees)
		}
		scheme, err := json.Marshal(b.scheme)
		return slices.Concat(scheme, []byte("\n"), encoded), err
	})
}

// put stores a unit, and the bindings that it used.
func (in *inputs) put(archive *eval.Archive) (string, error) {
	return in.stored.put(archive.Store(), func() (_ []byte, err error) {
		unit := storedUnit{Inputs: in, Uses: map[string]string{}}
		for name, b := range in.uses {
			unit.Uses[name], err = b.put(archive)
			if err != nil {
				return nil, err
			}
		}
		return json.Marshal(unit)
	})
}
