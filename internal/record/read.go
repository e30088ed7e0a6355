package record

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"sync"

	"github.com/exarch-go/exarch/event"
)

// A Record is a session's events, as far as they are whole.
type Record struct {
	Session event.Session
	Events  []event.Event // Events[i].Seq is i+1
	Damage  *Damage       // nil if the file is whole

	chain chain
}

// Damage is the first line that is torn or altered. Nothing after it is read.
type Damage struct {
	Line    int
	Cause   error
	SavedAs string // set by Open

	offset int64
	rest   []byte
}

func (d *Damage) Error() string {
	return fmt.Sprintf("the record is damaged from line %d on: %v", d.Line, d.Cause)
}

// Hash is the last whole line's hash, which vouches for all before it.
func (r *Record) Hash() string { return string(r.chain.hash) }

// Read reads the record in a session's directory, checking its chain.
func Read(dir string) (*Record, error) {
	name := filepath.Join(dir, FileName)
	data, err := os.ReadFile(name)
	if err != nil {
		return nil, err
	}
	rec, err := parse(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return rec, nil
}

func parse(data []byte) (*Record, error) {
	first, _, _ := bytes.Cut(data, []byte("\n"))
	head, err := parseHead(first)
	if err != nil {
		return nil, err
	}
	rec := &Record{Session: head}
	var lines [][]byte
	var cause error
	chains := []chain{{}}
	for line := range bytes.Lines(data) {
		cause = rec.chain.follow(line)
		if cause != nil {
			break
		}
		lines, chains = append(lines, line), append(chains, rec.chain)
	}
	rec.Events, err = decodeAll(lines)
	if err != nil {
		cause = err
	}
	good := len(rec.Events)
	if cause == nil {
		return rec, nil
	}
	rec.chain = chains[good]
	rec.Damage = &Damage{Line: good + 1, Cause: cause}
	if good == 0 {
		return nil, rec.Damage
	}
	for _, line := range lines[:good] {
		rec.Damage.offset += int64(len(line))
	}
	rec.Damage.rest = data[rec.Damage.offset:]
	return rec, nil
}

// parseHead reads the version before anything that a later version might change.
func parseHead(line []byte) (event.Session, error) {
	var e struct {
		Type string        `json:"type"`
		Data event.Session `json:"data"`
	}
	err := json.Unmarshal(line, &e)
	if e.Data.Format > Format {
		return e.Data, fmt.Errorf("exarch %s wrote this record in format %d, and this one reads up to %d; upgrade exarch", e.Data.Version, e.Data.Format, Format)
	}
	if err != nil || e.Type != e.Data.Type() || e.Data.Format < 1 {
		return event.Session{}, fmt.Errorf("this is not a session's record, or its first line is damaged")
	}
	return e.Data, nil
}

// decodeAll decodes in parallel, and returns the events before the first bad line.
func decodeAll(lines [][]byte) ([]event.Event, error) {
	events, errs := make([]event.Event, len(lines)), make([]error, len(lines))
	var wg sync.WaitGroup
	workers := runtime.GOMAXPROCS(0)
	for w := range workers {
		wg.Go(func() {
			for i := w * len(lines) / workers; i < (w+1)*len(lines)/workers; i++ {
				events[i], errs[i] = decode(lines[i])
				if errs[i] == nil && events[i].Seq != i+1 {
					errs[i] = fmt.Errorf("it is numbered %d", events[i].Seq)
				}
			}
		})
	}
	wg.Wait()
	for i, err := range errs {
		if err != nil {
			return events[:i], err
		}
	}
	return events, nil
}
