// Package crash turns a panic on any goroutine, or a fatal error of the runtime, into a restored
// terminal and a short message that names a file with the details.
//
// Go gives a dying program no chance to do that itself: the runtime stops every goroutine, writes
// a trace to file descriptor 2, and exits. So [Watch] moves standard error to another descriptor, and
// points descriptor 2 at a pipe to a tiny shell script, monitor.sh, which sleeps until the pipe speaks.
// The session needs no saving, since each event is in the record before it takes effect.
//
// This changes the whole process, so only the exarch command uses it.
package crash

import "context"

type monitorKey struct{}

// Watch starts the monitor, and returns a context through which HoldTerminal finds it. Call it
// before any other goroutine uses os.Stderr, and call stop before a normal exit.
// Where there is no /bin/sh, a crash prints Go's usual trace.
func Watch(ctx context.Context, version string) (_ context.Context, stop func()) {
	m := startMonitor(version)
	if m == nil {
		return ctx, func() {}
	}
	return context.WithValue(ctx, monitorKey{}, m), m.stop
}

// HoldTerminal says that the terminal is in the interface's modes until release is called.
// If the process dies meanwhile, even of SIGKILL, the monitor restores it. Do not defer release:
// a panic would then give the terminal up without restoring it.
func HoldTerminal(ctx context.Context) (release func()) {
	m, ok := ctx.Value(monitorKey{}).(*monitor)
	if !ok {
		return func() {}
	}
	m.say("hold")
	return func() { m.say("release") }
}
