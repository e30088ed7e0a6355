//go:build linux && (amd64 || arm64)

package vm

import (
	"runtime"
	"time"

	"golang.org/x/sys/unix"
)

// A clock takes the host's time. The guest's starts late and stands still while the
// host sleeps, yet files are stamped by the host, and build tools compare the two.
type clock chan time.Time

// newClock keeps one thread able to set the time. Call it before giving up root.
func newClock() clock {
	const tolerance = 5 * time.Second // the host's time is a little old when it arrives
	c := make(clock)
	ready := make(chan struct{})
	go func() {
		runtime.LockOSThread()
		unix.Prctl(unix.PR_SET_KEEPCAPS, 1, 0, 0, 0)
		close(ready)
		for host := range c {
			if ahead := time.Since(host); ahead < 0 || ahead > tolerance {
				setTime(host)
			}
		}
	}()
	<-ready
	return c
}

// setTime takes up the capability that the calling thread has kept, and sets the system's clock.
func setTime(now time.Time) {
	sets := [2]unix.CapUserData{{Effective: 1 << unix.CAP_SYS_TIME, Permitted: 1 << unix.CAP_SYS_TIME}}
	unix.Capset(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &sets[0])
	timeval := unix.NsecToTimeval(now.UnixNano())
	unix.Settimeofday(&timeval)
}
