package cli

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/exarch-go/exarch"
)

const (
	maxInput = 64 * mebibyte
	// inputPatience is how long standard input may stay silent before the work starts without it. A program that
	// starts exarch often leaves it open with nothing to say, and that looks just like a slow command in a pipe.
	inputPatience = 3 * time.Second
	waitFlag      = "wait-for-input"
)

func addWaitFlag(cmd *cobra.Command, wait *bool) {
	cmd.Flags().BoolVar(wait, waitFlag, false, "start only when piped input has ended, however long it is silent")
}

// pipedInput is standard input, which is read in the background.
type pipedInput struct {
	begun chan struct{} // closed at the first byte, or at the end
	ended chan struct{} // closed once data and err are set
	data  []byte        // nil if there is only white space
	err   error
}

// readStdin starts to read standard input. A terminal counts as empty.
func readStdin() *pipedInput {
	if info, err := os.Stdin.Stat(); err != nil || info.Mode()&os.ModeCharDevice != 0 {
		return readInput(bytes.NewReader(nil))
	}
	return readInput(os.Stdin)
}

func readInput(r io.Reader) *pipedInput {
	in := &pipedInput{begun: make(chan struct{}), ended: make(chan struct{})}
	go func() {
		defer close(in.ended)
		buffered := bufio.NewReader(r)
		buffered.Peek(1) // a failure recurs below
		close(in.begun)
		data, err := io.ReadAll(io.LimitReader(buffered, maxInput+1))
		switch {
		case err != nil:
			in.err = fmt.Errorf("cannot read standard input: %w", err)
		case len(data) > maxInput:
			in.err = fmt.Errorf("standard input is over %d MiB; save it in the project and name the file in the prompt",
				maxInput/mebibyte)
		case len(bytes.TrimSpace(data)) > 0:
			in.data = data
		}
	}()
	return in
}

// staysSilent reports whether nothing comes, not even the end, for as long as it is worth waiting.
func (in *pipedInput) staysSilent() bool {
	select {
	case <-in.begun:
		return false
	case <-time.After(inputPatience):
		return !in.hasBegun()
	}
}

func (in *pipedInput) hasBegun() bool {
	select {
	case <-in.begun:
		return true
	default:
		return false
	}
}

// await returns all of the input. It says what it waits for if that takes long.
func (in *pipedInput) await(ctx context.Context, stderr io.Writer) ([]byte, error) {
	reminder := time.After(time.Second)
	for {
		select {
		case <-in.ended:
			return in.data, in.err
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		case <-reminder:
			fmt.Fprintln(stderr, "exarch: waiting for standard input to end")
		}
	}
}

// A steerer is the part of an exarch.Session that late input needs.
type steerer interface {
	Steer(context.Context, exarch.Message) error
}

// lateInput hands a task the input that it started without.
type lateInput struct {
	in     *pipedInput
	stderr io.Writer
	cancel context.CancelFunc
	done   chan struct{}

	// These may be read once done is closed.
	isHandedOver bool
	err          error
}

func (in *pipedInput) asMessage() exarch.Message {
	const text = "This was piped in with my request, and has only now come. Take it into account."
	return exarch.Message{Text: text, Input: bytes.NewReader(in.data)}
}

// steerWhenItComes gives the input to a running task as soon as it has ended.
func (in *pipedInput) steerWhenItComes(ctx context.Context, task steerer, stderr io.Writer) *lateInput {
	waiting, cancel := context.WithCancel(ctx)
	late := &lateInput{in: in, stderr: stderr, cancel: cancel, done: make(chan struct{})}
	go func() {
		defer close(late.done)
		select {
		case <-in.ended:
			late.handOver(ctx, task)
		case <-waiting.Done():
		}
	}()
	return late
}

func (l *lateInput) handOver(ctx context.Context, task steerer) {
	l.err = l.in.err
	if l.in.data != nil {
		l.err = task.Steer(ctx, l.in.asMessage())
	}
	l.isHandedOver = true
}

// finish is called when the task has ended. If the task may go on, it waits for input that has begun to come.
// It reports whether the session has been given any, which the model may not have read yet.
func (l *lateInput) finish(ctx context.Context, task steerer, mayGoOn bool) (isGiven bool, err error) {
	l.cancel()
	<-l.done
	if !l.isHandedOver && mayGoOn && l.in.hasBegun() {
		l.in.await(ctx, l.stderr)
		if ctx.Err() == nil {
			l.handOver(ctx, task)
		}
	}
	if !l.isHandedOver {
		fmt.Fprintf(l.stderr, "exarch: the task ended before standard input did, and had none of it; "+
			"to wait for a slow command, add --%s\n", waitFlag)
		return false, nil
	}
	return l.in.data != nil, l.err
}
