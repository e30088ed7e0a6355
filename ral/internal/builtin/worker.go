package builtin

import (
	"bytes"
	"context"
	"io"
	"sync"

	"github.com/exarch-go/exarch/ral/internal/eval"
	"github.com/exarch-go/exarch/ral/value"
)

func workers() []eval.Function {
	const output = "stdout: String, stderr: String, elapsed: Float"
	const report = "`running [" + output + "] | `ready [" + output + ", outcome: `ok a | `err Error] | " +
		"`stopping [elapsed: Float] | `consumed [elapsed: Float]"
	const summary = "[id: Int, title: String, owner: String, state: `running | `ready | `stopping | `consumed, " +
		"started: Int, elapsed: Float, settled: Bool]"
	return []eval.Function{
		row("await", "Handle g a -> g a",
			"Waits for a worker, prints its output, and ends as it did. It can be repeated.",
			func(t thread, args values) (value.Value, error) { return t.Await(worker(args[0])) }),
		row("poll", "Handle g a -> "+report,
			"A worker's state and its output so far, without waiting.", pure(poll)),
		row("is-done", "Handle g a -> Bool", "Whether a worker has ended.",
			pure(func(args values) value.Value { return value.Bool(worker(args[0]).IsDone()) })),
		row("cancel", "Handle g a -> ()", "Stops a worker and the programs that it runs.",
			func(t thread, args values) (value.Value, error) { return nil, cancel(t, args) }),
		row("first-settled", "[Handle g a] -> Int", "Waits for the first worker to end, and gives its position.",
			func(t thread, args values) (value.Value, error) {
				i, err := firstSettled(t, items(args[0]))
				return value.Int(i), err
			}),
		row("race", "[Handle g a] -> g a", "Awaits the first worker to end, and cancels the others.",
			func(t thread, args values) (value.Value, error) { return race(t, items(args[0])) }),
		row("first-of", "[{g a}] -> g a", "Runs blocks at once, and ends as the first of them does.", firstOf),
		row("par", "{a -> b} -> [a] -> Int -> [b]",
			"map, with up to N items at once (0 for all). Results and output keep the list's order.", par),
		row("both", "{a} -> {b} -> [fst: a, snd: b]", "Runs two blocks at once.", both),
		row("workers", "["+summary+"]",
			"The workers that are running, or whose result has not been taken.", listWorkers),
		row("watch", "String -> {g a} -> Handle g a",
			"spawn, but each line of output is printed as it comes, after [LABEL].", watch),
		row("detach", "String -> String -> [String] -> [pid: Int, desc: String]",
			"Starts a program that outlives the session: detach DESCRIPTION PROGRAM ARGS. Refused in a sandbox.",
			detach),
	}
}

func worker(v value.Value) *eval.Worker { return v.(*eval.Worker) }

func poll(args values) value.Value {
	w := worker(args[0])
	state := w.State()
	report := fields{"elapsed": value.Float(w.Elapsed().Seconds())}
	if state == eval.Running || state == eval.Ready {
		report["stdout"] = value.String(validText(w.Stdout.String()))
		report["stderr"] = value.String(validText(w.Stderr.String()))
	}
	if state == eval.Ready {
		v, failure := w.Result()
		report["outcome"] = &value.Variant{Tag: "ok", Payload: v}
		if failure != nil {
			report["outcome"] = &value.Variant{Tag: "err", Payload: failure.Record()}
		}
	}
	return &value.Variant{Tag: state, Payload: value.NewRecord(report)}
}

func listWorkers(t thread, _ values) (value.Value, error) {
	return value.ListOf(t.Host().Workers.List(), func(w *eval.Worker) value.Value {
		return value.NewRecord(fields{
			"id":      value.Int(w.ID),
			"title":   value.String(w.Title),
			"owner":   value.String(w.Owner),
			"state":   value.Tag(w.State()),
			"started": value.Int(w.Started.Unix()),
			"elapsed": value.Float(w.Elapsed().Seconds()),
			"settled": value.Bool(w.IsDone()),
		})
	}), nil
}

func watch(t thread, args values) (value.Value, error) {
	title := text(args[0])
	label := "[" + title + "] "
	return t.Spawn(title, args[1], &eval.Streams{
		Stdout: &labelled{label: label, to: t.Stdout()},
		Stderr: &labelled{label: label, to: t.Stderr()},
	})
}

func detach(t thread, args values) (value.Value, error) {
	argv := append([]string{text(args[1])}, listOf(args[2]).Strings()...)
	pid, err := t.Detach(argv)
	return value.NewRecord(fields{"pid": value.Int(pid), "desc": args[0]}), err
}

// cancel stops workers, and waits until they have ended.
func cancel(t thread, handles values) error {
	for _, handle := range handles {
		worker(handle).Cancel()
	}
	for _, handle := range handles {
		select {
		case <-worker(handle).Done():
		case <-t.Context().Done():
			return t.Context().Err()
		}
	}
	return nil
}

func firstSettled(t thread, handles values) (int, error) {
	if len(handles) == 0 {
		return 0, errEmpty()
	}
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	settled := make(chan int, len(handles))
	watched := map[value.Value]bool{} // a long list can only repeat the few workers that may run
	for i, handle := range handles {
		if worker(handle).IsDone() {
			return i, nil
		}
		if watched[handle] {
			continue
		}
		watched[handle] = true
		go func() {
			select {
			case <-worker(handle).Done():
				settled <- i
			case <-ctx.Done():
			}
		}()
	}
	select {
	case i := <-settled:
		return i, nil
	case <-ctx.Done():
		return 0, ctx.Err()
	}
}

func race(t thread, handles values) (value.Value, error) {
	winner, err := firstSettled(t, handles)
	if err != nil {
		return nil, err
	}
	var losers values
	for _, handle := range handles {
		if handle != handles[winner] {
			losers = append(losers, handle)
		}
	}
	if err := cancel(t, losers); err != nil {
		return nil, err
	}
	return t.Await(worker(handles[winner]))
}

func firstOf(t thread, args values) (value.Value, error) {
	return t.Gather(func() (value.Value, error) {
		var handles values
		for _, block := range items(args[0]) {
			w, err := t.Spawn("first-of", block, nil)
			if err != nil {
				return nil, err
			}
			handles = append(handles, w)
		}
		return race(t, handles)
	})
}

// labelled starts each line with a label.
type labelled struct {
	label   string
	to      io.Writer
	mu      sync.Mutex
	midLine bool
}

func (w *labelled) Write(p []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	var out []byte
	for line := range bytes.Lines(p) {
		if !w.midLine {
			out = append(out, w.label...)
		}
		out = append(out, line...)
		w.midLine = line[len(line)-1] != '\n'
	}
	_, err := w.to.Write(out)
	return len(p), err
}
