//go:build !linux

package checkpoint

// Elsewhere there is no watch that is sure to have told of a change by the time
// that a program ends, so every checkpoint scans.
type watcher struct{}

func newWatcher(string) *watcher         { return nil }
func (*watcher) add(*node, string, Path) {}
func (*watcher) remove(*node)            {}
func (*watcher) touched() ([]Path, bool) { return nil, false }
func (*watcher) giveUp()                 {}
func (*watcher) broken() bool            { return false }
func (*watcher) close()                  {}
