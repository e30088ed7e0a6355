package budget

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"time"

	"github.com/exarch-go/exarch/internal/state"
)

const (
	ledgerVersion = 1
	ledgerName    = "today.json"
)

// totals are the ledger's content: today's settled spend, and what each living process has reserved.
type totals struct {
	Version int              `json:"version"`
	Day     string           `json:"day"`
	Spent   money            `json:"spent"`
	Held    map[string]money `json:"held"`
}

func (t *totals) held() (sum money) {
	for _, amount := range t.Held {
		sum += amount
	}
	return sum
}

// charge counts all that a process has reserved as spent.
func (t *totals) charge(id string) {
	t.Spent += t.Held[id]
	delete(t.Held, id)
}

// advanceTo starts a new day at zero. It goes only forwards, or processes in two time zones would keep clearing
// each other's spend. A day that no time zone has reached was written by a wrong clock, and is replaced too.
func (t *totals) advanceTo(now time.Time) {
	today := now.Format(time.DateOnly)
	latestPossible := now.AddDate(0, 0, 2).Format(time.DateOnly)
	if t.Day < today || t.Day > latestPossible {
		t.Day = today
		t.Spent = 0
	}
}

// A ledger is the file through which processes share a limit, as they do the day's. Each
// holds a lease named by its id for as long as it lives, so that the others can
// tell when its reservations will never be settled. Those count as spent: the
// requests were sent, and nobody saw what they cost.
type ledger struct {
	dir string
	now func() time.Time

	// These are set on first use.
	id    string
	file  *os.File
	alive *state.Lease

	// These are the file's content as this process last left it, and what that says.
	left       []byte
	leftTotals *totals
}

func (l *ledger) open() error {
	if err := os.MkdirAll(l.dir, 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(filepath.Join(l.dir, ledgerName), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	id := rand.Text()
	l.alive, err = state.Acquire(l.leasePath(id))
	if err != nil {
		file.Close()
		return err
	}
	l.id = id
	l.file = file
	return nil
}

func (l *ledger) leasePath(id string) string { return filepath.Join(l.dir, filepath.Base(id)+".alive") }

// update lets change see and alter the totals, with other processes kept out.
func (l *ledger) update(change func(*totals)) error {
	if err := l.transact(change); err != nil {
		return fmt.Errorf("cannot keep the spend in %s, so nothing is spent: %w", l.dir, err)
	}
	return nil
}

func (l *ledger) transact(change func(*totals)) error {
	if l.file == nil {
		if err := l.open(); err != nil {
			return err
		}
	}
	turn, err := state.Await(context.Background(), filepath.Join(l.dir, "today.lock"))
	if err != nil {
		return err
	}
	defer turn.Release()

	stored, err := io.ReadAll(io.NewSectionReader(l.file, 0, math.MaxInt64))
	if err != nil {
		return err
	}
	t := l.leftTotals
	l.leftTotals = nil // until the file agrees with it again
	if t == nil || !bytes.Equal(stored, l.left) {
		t, err = decodeTotals(stored)
	}
	if err != nil {
		return err
	}
	l.chargeDeadProcesses(t)
	t.advanceTo(l.now())
	if _, listed := t.Held[l.id]; !listed {
		t.Held[l.id] = 0 // an entry lets the others clear up after this process
	}
	change(t)
	return l.overwrite(stored, t)
}

func decodeTotals(stored []byte) (*totals, error) {
	t := &totals{Version: ledgerVersion}
	// A file that a power cut caught before its first write reached the disk is empty or all zeros.
	if content := bytes.Trim(stored, "\x00 \n"); len(content) > 0 {
		const remedy = "remove it to count today's spend from zero"
		file := state.File{Path: ledgerName, Version: ledgerVersion, Remedy: remedy}
		if err := file.Decode(content, t); err != nil {
			return nil, err
		}
		if t.Version != ledgerVersion {
			return nil, file.Damaged()
		}
	}
	if t.Held == nil {
		t.Held = map[string]money{}
	}
	return t, nil
}

// overwrite does not use state.File's Write, because this happens twice for every request. One write that covers the
// old content leaves no moment at which a kill finds half a file, and costs a fraction of a rename.
func (l *ledger) overwrite(stored []byte, t *totals) error {
	data, err := json.Marshal(t)
	if err != nil {
		return err
	}
	if shortfall := len(stored) - len(data); shortfall > 0 {
		data = append(data, bytes.Repeat([]byte{' '}, shortfall)...)
	}
	if !bytes.Equal(stored, data) {
		if _, err := l.file.WriteAt(data, 0); err != nil {
			return err
		}
	}
	l.left = data
	l.leftTotals = t
	return nil
}

func (l *ledger) chargeDeadProcesses(t *totals) {
	for id := range t.Held {
		if id == l.id {
			continue
		}
		if lease, err := state.Acquire(l.leasePath(id)); err == nil {
			t.charge(id)
			lease.Remove()
		}
	}
}

func (l *ledger) close() error {
	if l.file == nil {
		return nil
	}
	err := l.update(func(t *totals) { t.charge(l.id) })
	l.alive.Remove()
	l.file.Close()
	l.file = nil
	return err
}
