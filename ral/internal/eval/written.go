package eval

import (
	"os"
	"sync"
)

// redirectedFiles counts what the redirects of one unit or worker have written, for the Host's WatchWrites.
type redirectedFiles struct {
	start sync.Once
	done  func() // ends the host's watch; nil until the first redirect

	mu     sync.Mutex
	open   map[*os.File]int64 // how long each was when it was opened
	closed int64              // how much the others grew by
}

// countWrites counts a file's growth until stopCounting is called, which must be before it is closed.
func (t *Thread) countWrites(file *os.File) (stopCounting func()) {
	if t.host.WatchWrites == nil {
		return func() {}
	}
	watch := t.watch
	files := &watch.redirected
	files.start.Do(func() {
		stop := func(reason string) { watch.stop(aborted("stopped: " + reason)) }
		files.done = t.host.WatchWrites(files.written, stop)
	})

	files.mu.Lock()
	defer files.mu.Unlock()
	if files.open == nil {
		files.open = map[*os.File]int64{}
	}
	files.open[file] = sizeOf(file)
	return func() {
		files.mu.Lock()
		defer files.mu.Unlock()
		files.closed += max(sizeOf(file)-files.open[file], 0)
		delete(files.open, file)
	}
}

func (f *redirectedFiles) written() int64 {
	f.mu.Lock()
	defer f.mu.Unlock()
	total := f.closed
	for file, atFirst := range f.open {
		total += max(sizeOf(file)-atFirst, 0)
	}
	return total
}

// finish is for the end of the unit or worker.
func (f *redirectedFiles) finish() {
	f.start.Do(func() {}) // so that done is safe to read
	if f.done != nil {
		f.done()
	}
}

func sizeOf(file *os.File) int64 {
	info, err := file.Stat()
	if err != nil {
		return 0
	}
	return info.Size()
}
