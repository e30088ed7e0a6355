package record

import (
	"bufio"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/internal/state"
)

// Sessions is the directory that holds one directory for each session.
type Sessions string

// An Entry is a stored session.
type Entry struct {
	event.Session
	Name    string // the user's; it may be empty
	Dir     string
	Changed time.Time
	// Moves are those of the project since the session began. Project is where it is now.
	Moves state.Moves
	Err   error // why its first line could not be read
}

// NewID returns a session's name, which starts with its time in UTC.
func NewID() string {
	return time.Now().UTC().Format("20060102-150405-") + strings.ToLower(rand.Text()[:6])
}

// Dir is where a session is kept.
func (s Sessions) Dir(id string) string { return filepath.Join(string(s), id) }

// List returns the sessions, the one last written first.
func (s Sessions) List() ([]Entry, error) {
	dirs, err := os.ReadDir(string(s))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var entries []Entry
	for _, d := range slices.Backward(dirs) {
		if e := s.entry(d.Name()); d.IsDir() && !errors.Is(e.Err, fs.ErrNotExist) {
			entries = append(entries, e)
		}
	}
	slices.SortStableFunc(entries, func(a, b Entry) int { return b.Changed.Compare(a.Changed) })
	return entries, nil
}

// entry reads the first line of a session's record.
func (s Sessions) entry(id string) Entry {
	e := Entry{Dir: s.Dir(id)}
	e.Session, e.Changed, e.Err = readHead(filepath.Join(e.Dir, FileName))
	e.ID = id
	e.Name = readName(e.Dir)
	e.Moves = readMoves(e.Dir)
	e.Project = e.Moves.Apply(e.Project)
	return e
}

func readHead(name string) (head event.Session, changed time.Time, err error) {
	file, err := os.Open(name)
	if err != nil {
		return head, changed, err
	}
	defer file.Close()
	if info, err := file.Stat(); err == nil {
		changed = info.ModTime()
	}
	line, _ := bufio.NewReader(file).ReadBytes('\n')
	head, err = parseHead(line)
	return head, changed, err
}

// Find returns the one session whose id starts or ends with part.
func (s Sessions) Find(part string) (Entry, error) {
	dirs, err := os.ReadDir(string(s))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return Entry{}, err
	}
	dirs = slices.DeleteFunc(dirs, func(d fs.DirEntry) bool {
		return !strings.HasPrefix(d.Name(), part) && !strings.HasSuffix(d.Name(), part)
	})
	switch len(dirs) {
	case 0:
		return Entry{}, fmt.Errorf("there is no session %q; 'exarch runs' lists them", part)
	case 1:
		e := s.entry(dirs[0].Name())
		return e, e.Err
	}
	return Entry{}, fmt.Errorf("%d sessions match %q; give more of the id", len(dirs), part)
}

// Running reports whether a process has the session open.
func (e Entry) Running() bool {
	lock := lockOf(e.Dir)
	defer lock.Close()
	held, err := lock.TryRLock()
	return err == nil && !held
}

// IsBlank reports whether there is no record in dir, or one that has no whole line after its first.
func IsBlank(dir string) bool {
	file, err := os.Open(filepath.Join(dir, FileName))
	if err != nil {
		return errors.Is(err, fs.ErrNotExist)
	}
	defer file.Close()
	lines := bufio.NewReader(file)
	lines.ReadBytes('\n')
	_, err = lines.ReadBytes('\n')
	return err == io.EOF
}
