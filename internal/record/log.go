package record

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"github.com/exarch-go/exarch/event"
)

// ErrRunning says that another process has the session open.
var ErrRunning = errors.New("the session is running in another process")

// Events reach the disk this soon after they reach the kernel. Only a power
// failure can tell the difference.
const syncDelay = time.Second

// A Log appends to one session's record. It is safe for concurrent use.
type Log struct {
	file  *os.File
	lock  *flock.Flock
	gate  *Gate
	store Store
	feed  feed

	mu        sync.Mutex
	chain     chain
	line      bytes.Buffer
	failed    error
	syncTimer *time.Timer // set while written events wait for a sync
}

// Create starts a record in a new directory.
func Create(dir string, head event.Session, gate *Gate) (*Log, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("cannot start the session's record: %w; XDG_STATE_HOME can name another place for it",
			err)
	}
	l, err := openFile(dir, os.O_CREATE|os.O_EXCL, gate)
	if err != nil {
		return nil, err
	}
	// The first line has only names and numbers, so it need not wait for the gate.
	head.Format = Format
	if _, err := l.write(event.New(event.Root, &head)); err != nil {
		l.Close()
		return nil, err
	}
	return l, nil
}

// Open goes on with a record. If its end is damaged, that is moved to a file of its own, which the Damage names.
func Open(dir string, gate *Gate) (*Log, *Damage, error) {
	l, err := openFile(dir, 0, gate)
	if err != nil {
		return nil, nil, err
	}
	rec, err := Read(dir)
	if err == nil && rec.Damage != nil {
		err = l.setAside(rec.Damage)
	}
	if err != nil {
		l.Close()
		return nil, nil, err
	}
	l.chain = rec.chain
	l.feed.events = rec.Events
	return l, rec.Damage, nil
}

// Branch starts a record in a new directory with a copy of another, which may be running.
func Branch(dir string, head event.Session, fromDir string, gate *Gate) (*Log, error) {
	original, err := Read(fromDir)
	if err != nil {
		return nil, err
	}
	head.From = original.Session.ID
	head.Copied = len(original.Events)
	l, err := Create(dir, head, gate)
	if err != nil {
		return nil, err
	}
	if err := l.copyFrom(fromDir, original.Events[1:]); err != nil {
		l.Close()
		return nil, errors.Join(err, os.RemoveAll(dir))
	}
	return l, nil
}

func (l *Log) copyFrom(dir string, events []event.Event) error {
	if err := l.store.copyFrom(filepath.Join(dir, storeName)); err != nil {
		return err
	}
	for _, e := range events {
		if _, err := l.write(e); err != nil {
			return err
		}
	}
	return nil
}

func openFile(dir string, flags int, gate *Gate) (*Log, error) {
	lock := lockOf(dir)
	held, err := lock.TryLock()
	if err != nil {
		return nil, fmt.Errorf("cannot lock the session: %w", err)
	}
	if !held {
		return nil, ErrRunning
	}
	file, err := os.OpenFile(filepath.Join(dir, FileName), os.O_WRONLY|os.O_APPEND|flags, 0o600)
	if err != nil {
		lock.Close()
		return nil, fmt.Errorf("cannot open the session's record: %w", err)
	}
	return &Log{file: file, lock: lock, gate: gate, store: Store{name: filepath.Join(dir, storeName)}}, nil
}

func lockOf(dir string) *flock.Flock { return flock.New(filepath.Join(dir, "lock")) }

// setAside moves a record's damaged end to a file beside it.
func (l *Log) setAside(damage *Damage) error {
	aside, err := os.CreateTemp(filepath.Dir(l.file.Name()), "damaged-*.jsonl")
	if err != nil {
		return err
	}
	_, err = aside.Write(damage.rest)
	if err := errors.Join(err, aside.Sync(), aside.Close()); err != nil {
		return fmt.Errorf("cannot keep the record's damaged end: %w", err)
	}
	damage.SavedAs = aside.Name()
	return os.Truncate(l.file.Name(), damage.offset)
}

// Store is where the session's values are kept.
func (l *Log) Store() *Store { return &l.store }

// Gate is what every event passes on its way into the log.
func (l *Log) Gate() *Gate { return l.gate }

// Events returns every event so far, with replies as they are stored. It is for folds, and not for showing.
func (l *Log) Events() []event.Event { return l.feed.all() }

// Follow returns a reader of the events whose Seq is above after, and of drafts from now on.
// The caller must close it.
func (l *Log) Follow(after int) *Reader { return l.feed.follow(after, l.gate) }

// Append redacts an event and writes it, and returns it as written. If that fails, the caller
// must not go on to do what the event announces. After one failure, all fail.
func (l *Log) Append(agent string, body event.Body) (event.Event, error) {
	return l.write(event.New(agent, l.gate.Body(body)))
}

// Sanitize prepares text from outside for the model, and warns the user of anything in it that
// looks like an instruction.
func (l *Log) Sanitize(text string) string {
	text, findings := l.gate.Screen(text)
	for _, finding := range findings {
		// If this fails, so does the caller's next event.
		l.Append(event.Root, &event.Notice{Text: finding.String(), Warning: true})
	}
	return text
}

func (l *Log) write(e event.Event) (event.Event, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.failed != nil {
		return event.Event{}, l.failed
	}
	l.line.Reset()
	e, err := l.chain.encode(&l.line, e)
	if err != nil {
		return event.Event{}, l.fail(err)
	}
	if err := l.store.room.write(l.line.Bytes(), l.file.Write); err != nil {
		return event.Event{}, l.fail(err)
	}
	if l.syncTimer == nil {
		l.syncTimer = time.AfterFunc(syncDelay, func() { l.Sync() })
	}
	l.feed.publish(e)
	return e, nil
}

// fail remembers the first failure. The caller holds the lock.
func (l *Log) fail(err error) error {
	if l.failed == nil {
		l.failed = fmt.Errorf("cannot write the session's record, so nothing more will run: %w", err)
	}
	return l.failed
}

// Sync waits until the disk has every event.
func (l *Log) Sync() error {
	l.mu.Lock()
	if l.syncTimer != nil {
		l.syncTimer.Stop()
		l.syncTimer = nil
	}
	l.mu.Unlock()

	err := errors.Join(l.store.sync(), l.file.Sync())
	if err == nil {
		return nil
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.fail(err)
}

// Close syncs the record and lets another process open it. Readers can still read what was written.
func (l *Log) Close() error {
	err := l.Sync()
	l.mu.Lock()
	defer l.mu.Unlock()
	l.fail(os.ErrClosed)
	l.feed.close()
	return errors.Join(err, l.file.Close(), l.store.close(), l.lock.Close())
}
