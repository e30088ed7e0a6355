//go:build !linux

package watchdog

// A cgroup is always nil here, and does nothing.
type cgroup struct{}

func newCgroup(int64) *cgroup { return nil }

func (*cgroup) add(int) {}

func (*cgroup) takeKills() bool { return false }

func (*cgroup) remove() {}
