package ral

// SetState moves the shell to a directory and an environment, between units.
// A fork made during a call takes the call's this way.
func (s *Shell) SetState(state State) {
	state.Setenv("PWD", state.Dir, true)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.state = state
}
