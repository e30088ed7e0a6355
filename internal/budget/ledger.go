package budget

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
)

const ledgerVersion = 1

// A page is the ledger's content: today's settled spend, and what each living
// process has reserved. Amounts are in billionths of a dollar.
type page struct {
	Version int              `json:"version"`
	Day     string           `json:"day"`
	Spent   money            `json:"spent"`
	Held    map[string]money `json:"held"`
}

func (p *page) held() (sum money) {
	for _, amount := range p.Held {
		sum += amount
	}
	return sum
}

// A ledger is the file through which processes share the day's limit. Each
// holds a lock named by its id for as long as it lives, so that the others can
// tell when its reservations will never be settled. Those count as spent: the
// requests were sent, and nobody saw what they cost.
type ledger struct {
	dir string
	now func() time.Time

	id          string
	file        *os.File
	turn, alive *flock.Flock
}

func (l *ledger) open() error {
	if err := os.MkdirAll(l.dir, 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(filepath.Join(l.dir, "today.json"), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	id := rand.Text()
	alive := l.lifeOf(id)
	if err := alive.Lock(); err != nil {
		file.Close()
		return err
	}
	l.id, l.file, l.alive, l.turn = id, file, alive, flock.New(filepath.Join(l.dir, "today.lock"))
	return nil
}

func (l *ledger) lifeOf(id string) *flock.Flock {
	return flock.New(filepath.Join(l.dir, filepath.Base(id)+".alive"))
}

// update lets change see and alter the page, with other processes kept out.
func (l *ledger) update(change func(*page)) error {
	if err := l.transact(change); err != nil {
		return fmt.Errorf("cannot keep the day's spend in %s, so nothing is spent: %w", l.dir, err)
	}
	return nil
}

func (l *ledger) transact(change func(*page)) error {
	if l.file == nil {
		if err := l.open(); err != nil {
			return err
		}
	}
	if err := l.turn.Lock(); err != nil {
		return err
	}
	defer l.turn.Unlock()

	before, err := io.ReadAll(io.NewSectionReader(l.file, 0, math.MaxInt64))
	if err != nil {
		return err
	}
	p := page{Version: ledgerVersion}
	// A file that a power cut caught before its first write reached the disk is empty or all zeros.
	if content := bytes.Trim(before, "\x00 \n"); len(content) > 0 {
		if err := json.Unmarshal(content, &p); err != nil {
			return errors.New("today.json is damaged; remove it to count today's spend from zero")
		}
	}
	if p.Version != ledgerVersion {
		return errors.New("today.json was written by a newer exarch; upgrade this one")
	}
	if p.Held == nil {
		p.Held = map[string]money{}
	}
	l.chargeTheDead(&p)
	// Only forwards, or processes in two time zones would keep clearing each other's spend.
	now := l.now()
	if today := now.Format(time.DateOnly); p.Day < today || p.Day > now.AddDate(0, 0, 2).Format(time.DateOnly) {
		p.Day = today
		p.Spent = 0
	}
	p.Held[l.id] += 0 // an entry lets the others clear up after this process
	change(&p)

	after, err := json.Marshal(p)
	if err != nil {
		return err
	}
	// One write that covers the old content leaves no moment at which a kill
	// finds half a page, and costs a fraction of a rename.
	after = append(after, bytes.Repeat([]byte{' '}, max(0, len(before)-len(after)))...)
	if !bytes.Equal(before, after) {
		_, err = l.file.WriteAt(after, 0)
	}
	return err
}

func (l *ledger) chargeTheDead(p *page) {
	for id, amount := range p.Held {
		if id == l.id {
			continue
		}
		life := l.lifeOf(id)
		if dead, _ := life.TryLock(); dead {
			p.Spent += amount
			delete(p.Held, id)
			life.Unlock()
			os.Remove(life.Path())
		}
	}
}

func (l *ledger) close() error {
	if l.file == nil {
		return nil
	}
	err := l.update(func(p *page) {
		p.Spent += p.Held[l.id]
		delete(p.Held, l.id)
	})
	l.alive.Unlock()
	os.Remove(l.alive.Path())
	l.file.Close()
	l.file = nil
	return err
}
