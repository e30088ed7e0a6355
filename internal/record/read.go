package record

import (
	"bytes"
	"encoding/json"
	"errors"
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

// Error says where the damage starts.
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
	firstLine, _, _ := bytes.Cut(data, []byte("\n"))
	head, err := parseHead(firstLine)
	if err != nil {
		return nil, err
	}

	lines, cause := chainedLines(data)
	events, err := decodeAll(lines)
	if err != nil {
		cause = err
	}
	if len(events) == 0 {
		return nil, &Damage{Line: 1, Cause: cause}
	}
	upgrade(events)

	last := events[len(events)-1]
	rec := &Record{Session: head, Events: events, chain: chain{seq: last.Seq, hash: []byte(last.Hash)}}
	if cause != nil {
		offset := 0
		for _, line := range lines[:len(events)] {
			offset += len(line)
		}
		rec.Damage = &Damage{Line: len(events) + 1, Cause: cause, offset: int64(offset), rest: data[offset:]}
	}
	return rec, nil
}

// chainedLines returns the lines as far as their hashes hold, and what is wrong with the next.
func chainedLines(data []byte) (lines [][]byte, err error) {
	var position chain
	for line := range bytes.Lines(data) {
		if err := position.follow(line); err != nil {
			return lines, err
		}
		lines = append(lines, line)
	}
	return lines, nil
}

// parseHead reads the first line. It looks at the version before anything that a later version might change.
func parseHead(line []byte) (event.Session, error) {
	var first struct {
		Type string        `json:"type"`
		Data event.Session `json:"data"`
	}
	err := json.Unmarshal(line, &first)
	head := first.Data
	if head.Format > Format {
		return head, fmt.Errorf("exarch %s wrote this record in format %d, and this one reads up to %d; upgrade exarch",
			head.Version, head.Format, Format)
	}
	if err != nil || first.Type != "session" || head.Format < 1 {
		return event.Session{}, errors.New("this is not a session's record, or its first line is damaged")
	}
	return head, nil
}

// decodeAll decodes in parallel, and returns the events before the first bad line.
func decodeAll(lines [][]byte) ([]event.Event, error) {
	events := make([]event.Event, len(lines))
	errs := make([]error, len(lines))
	share := len(lines)/runtime.GOMAXPROCS(0) + 1
	var workers sync.WaitGroup
	for start := 0; start < len(lines); start += share {
		end := min(start+share, len(lines))
		workers.Go(func() {
			for i := start; i < end; i++ {
				events[i], errs[i] = decode(lines[i], i+1)
			}
		})
	}
	workers.Wait()

	for i, err := range errs {
		if err != nil {
			return events[:i], err
		}
	}
	return events, nil
}

// decode reads the line that should have the number seq.
func decode(line []byte, seq int) (event.Event, error) {
	var e event.Event
	if err := e.UnmarshalJSON(line); err != nil {
		return e, fmt.Errorf("it is not an event: %w", err)
	}
	if e.Seq != seq {
		return e, fmt.Errorf("it is numbered %d", e.Seq)
	}
	return e, nil
}
