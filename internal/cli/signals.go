package cli

import (
	"context"
	"errors"
	"io"
	"os"
	"os/signal"
	"syscall"
)

// untilInterrupted returns a context that ends at Ctrl-C or SIGTERM.
func untilInterrupted(ctx context.Context) (context.Context, context.CancelFunc) {
	return signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
}

// interruptible is for a command that has a session to close. Its context also ends at a hang-up,
// or once nobody reads one of the outputs, which it wraps in order to find that out.
func interruptible(ctx context.Context, outputs ...*io.Writer) (context.Context, context.CancelFunc) {
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	surviveBrokenPipes()
	for _, output := range outputs {
		*output = pipeWatcher{Writer: *output, onClosed: stop}
	}
	return ctx, stop
}

// surviveBrokenPipes makes a write to a closed pipe an error. Left alone, SIGPIPE would end the process
// with its record unfinished and its scratch directory still there. The signal itself is no reason to
// stop, since a socket raises it too.
func surviveBrokenPipes() { signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) }

// A pipeWatcher calls onClosed, in place of failing, when its reader has gone.
type pipeWatcher struct {
	io.Writer
	onClosed func()
}

func (w pipeWatcher) Write(data []byte) (int, error) {
	n, err := w.Writer.Write(data)
	if errors.Is(err, syscall.EPIPE) {
		w.onClosed()
		return len(data), nil
	}
	return n, err
}

// stopOn ends the context with a cause at the first of the signals. A second has its usual effect.
func stopOn(ctx context.Context, cause error, signals ...os.Signal) (context.Context, func()) {
	signalled, unsubscribe := signal.NotifyContext(context.WithoutCancel(ctx), signals...)
	ctx, cancel := context.WithCancelCause(ctx)
	context.AfterFunc(signalled, func() {
		unsubscribe()
		cancel(cause)
	})
	return ctx, unsubscribe
}
