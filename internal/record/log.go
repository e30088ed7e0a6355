// Package record keeps a session as one append-only, hash-chained file of JSON
// lines, and folds it into what the model is sent and the user is shown.
// docs/record.md describes the format. Adding a field or a type of event keeps
// the version, unless an older reader would rebuild the wrong conversation.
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

// Format is the version that this package writes, and the newest that it reads.
const Format = 1

// FileName is the record's name in its session's directory.
const FileName = "record.jsonl"

// ErrRunning says that another process has the session open.
var ErrRunning = errors.New("the session is running in another process")

// A Watcher sees each event once it is written, in order. It must not append,
// block for long, or keep line.
type Watcher func(e event.Event, line []byte)

// A Log appends to one session's record. It is safe for concurrent use.
type Log struct {
	file  *os.File
	lock  *flock.Flock
	store Store

	mu      sync.Mutex
	chain   chain
	buf     bytes.Buffer
	watch   Watcher
	failed  error
	syncing *time.Timer // set while written events wait for a sync
}

// Events reach the disk this soon after they reach the kernel. Only a power
// failure can tell the difference.
const syncDelay = time.Second

// Create starts a record in a new directory. watch may be nil.
func Create(dir string, head event.Session, watch Watcher) (*Log, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("cannot start the session's record: %w; XDG_STATE_HOME can name another place for it", err)
	}
	l, err := open(dir, os.O_CREATE|os.O_EXCL)
	if err != nil {
		return nil, err
	}
	l.watch = watch
	head.Format = Format
	if _, err := l.Append(event.Root, &head); err != nil {
		l.Close()
		return nil, err
	}
	return l, nil
}

// Open goes on with a record, and returns what it holds. A damaged end is moved
// to a file of its own, which the Damage names.
func Open(dir string) (*Log, *Record, error) {
	l, err := open(dir, 0)
	if err != nil {
		return nil, nil, err
	}
	rec, err := Read(dir)
	if err == nil && rec.Damage != nil {
		err = l.mend(dir, rec.Damage)
	}
	if err != nil {
		l.Close()
		return nil, nil, err
	}
	l.chain = rec.chain
	return l, rec, nil
}

// Branch starts a record in a new directory with a copy of another, which may
// be running. It returns what the new one holds.
func Branch(dir string, head event.Session, fromDir string) (*Log, *Record, error) {
	rec, err := Read(fromDir)
	if err != nil {
		return nil, nil, err
	}
	head.From = rec.Session.ID
	head.Copied = len(rec.Events)
	l, err := Create(dir, head, nil)
	if err != nil {
		return nil, nil, err
	}
	err = l.store.copyFrom(filepath.Join(fromDir, storeName))
	for _, e := range rec.Events[1:] {
		if err == nil {
			_, err = l.append(e)
		}
	}
	if err == nil {
		rec, err = Read(dir)
	}
	if err != nil {
		l.Close()
		return nil, nil, errors.Join(err, os.RemoveAll(dir))
	}
	return l, rec, nil
}

// Watch sets who sees the events from now on.
func (l *Log) Watch(watch Watcher) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.watch = watch
}

// Store is where the session's values are kept.
func (l *Log) Store() *Store { return &l.store }

// Events reads back what has been written.
func (l *Log) Events() ([]event.Event, error) {
	rec, err := Read(filepath.Dir(l.file.Name()))
	if err != nil {
		return nil, err
	}
	return rec.Events, nil
}

func open(dir string, flags int) (*Log, error) {
	lock := lockOf(dir)
	if held, err := lock.TryLock(); err != nil {
		return nil, fmt.Errorf("cannot lock the session: %w", err)
	} else if !held {
		return nil, ErrRunning
	}
	file, err := os.OpenFile(filepath.Join(dir, FileName), os.O_WRONLY|os.O_APPEND|flags, 0o600)
	if err != nil {
		lock.Close()
		return nil, fmt.Errorf("cannot open the session's record: %w", err)
	}
	return &Log{file: file, lock: lock, store: Store{name: filepath.Join(dir, storeName)}}, nil
}

func lockOf(dir string) *flock.Flock { return flock.New(filepath.Join(dir, "lock")) }

func (l *Log) mend(dir string, d *Damage) error {
	aside, err := os.CreateTemp(dir, "damaged-*.jsonl")
	if err != nil {
		return err
	}
	_, err = aside.Write(d.rest)
	if err := errors.Join(err, aside.Sync(), aside.Close()); err != nil {
		return fmt.Errorf("cannot keep the record's damaged end: %w", err)
	}
	d.SavedAs = aside.Name()
	return os.Truncate(l.file.Name(), d.offset)
}

// Append writes an event. The caller must not have the event's effect unless it
// succeeds, nor change the body afterwards. After one failure, all fail.
func (l *Log) Append(agent string, body event.Body) (event.Event, error) {
	return l.append(event.Event{
		Type:  body.Type(),
		Time:  time.Now().UTC().Truncate(time.Microsecond),
		Agent: agent,
		Data:  body,
	})
}

func (l *Log) append(e event.Event) (event.Event, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.failed != nil {
		return event.Event{}, l.failed
	}
	e.Seq = l.chain.seq + 1
	l.buf.Reset()
	err := l.chain.encode(&l.buf, e)
	if err == nil {
		_, err = l.file.Write(l.buf.Bytes())
	}
	if err != nil {
		return event.Event{}, l.fail(err)
	}
	if l.syncing == nil {
		l.syncing = time.AfterFunc(syncDelay, func() { l.Sync() })
	}
	if l.watch != nil {
		l.watch(e, l.buf.Bytes())
	}
	return e, nil
}

func (l *Log) fail(err error) error {
	if l.failed == nil {
		l.failed = fmt.Errorf("cannot write the session's record, so nothing more will run: %w", err)
	}
	return l.failed
}

// Sync waits until the disk has every event.
func (l *Log) Sync() error {
	l.mu.Lock()
	l.stopSyncing()
	l.mu.Unlock()
	err := errors.Join(l.store.sync(), l.file.Sync())
	l.mu.Lock()
	defer l.mu.Unlock()
	if err != nil {
		return l.fail(err)
	}
	return nil
}

func (l *Log) stopSyncing() {
	if l.syncing != nil {
		l.syncing.Stop()
		l.syncing = nil
	}
}

// Close syncs the record and lets another process open it.
func (l *Log) Close() error {
	err := l.Sync()
	l.mu.Lock()
	defer l.mu.Unlock()
	l.fail(os.ErrClosed)
	return errors.Join(err, l.file.Close(), l.store.close(), l.lock.Close())
}
