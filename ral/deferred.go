package ral

import "context"

// Deferred is functions that cost something to find, such as those that a user's settings name.
// A shell defines them only once a program looks up one of their names, or `help` or `explain` needs them.
type Deferred struct {
	// Claims reports whether a name may be that of one of the functions. It must be cheap.
	Claims func(name string) bool
	// Define adds the functions to the shell that needs them, which may be a fork. If it fails, the
	// program that named one is refused with its error, and it is tried again for the next.
	Define func(ctx context.Context, shell *Shell) error
}

// Defer gives the shell functions to define when they are first needed. It replaces any that are still deferred.
func (s *Shell) Defer(deferred Deferred) { s.setDeferred(&deferred) }

func (s *Shell) setDeferred(deferred *Deferred) {
	s.mu.Lock()
	defer s.mu.Unlock()
	library := *s.library
	library.deferred = deferred
	s.library = &library
}

// DefineDeferred defines the deferred functions now, so that [Shell.Names] and [Shell.Sections] have them.
func (s *Shell) DefineDeferred(ctx context.Context) error {
	s.defining.Lock()
	defer s.defining.Unlock()
	deferred := s.currentLibrary().deferred
	if deferred == nil {
		return nil
	}
	if err := deferred.Define(ctx, s); err != nil {
		return err
	}
	s.setDeferred(nil)
	return nil
}

// findFunction is library.find, but first defines the deferred functions if name may be among them.
func (s *Shell) findFunction(ctx context.Context, library *library, name string) (*entry, error) {
	if library.deferred != nil && library.entries[name] == nil && library.deferred.Claims(name) {
		if err := s.DefineDeferred(ctx); err != nil {
			return nil, err
		}
		library = s.currentLibrary()
	}
	return library.find(ctx, s.publicHost(), name)
}

// prepareToExplain defines the deferred functions, unless name is one that the shell knows without them.
func (s *Shell) prepareToExplain(ctx context.Context, name string) {
	library := s.currentLibrary()
	if library.deferred == nil || library.entries[name] != nil || s.binding(name) != nil || isForm(name) {
		return
	}
	// What the shell does know is still worth explaining.
	if err := s.DefineDeferred(ctx); err != nil {
		s.note("some functions are left out: " + err.Error())
	}
}
