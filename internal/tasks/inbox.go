package tasks

import (
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/exarch-go/exarch/internal/state"
)

const letterSuffix = ".json"

// An Inbox is the folder in which messages to a task wait until its record has them, so that no kill loses one.
type Inbox string

// Inbox returns the task's.
func (f Folder) Inbox() Inbox { return Inbox(filepath.Join(f.Private, "inbox")) }

// Add stores a message.
func (in Inbox) Add(message any) error {
	name := fmt.Sprintf("%020d-%s%s", time.Now().UnixNano(), rand.Text()[:8], letterSuffix)
	return Letter{path: filepath.Join(string(in), name)}.file().Write(message)
}

// Letters returns the messages, the oldest first.
func (in Inbox) Letters() (letters []Letter) {
	for _, path := range state.Glob(string(in), "*"+letterSuffix) {
		letters = append(letters, Letter{path: path})
	}
	return letters
}

// A Letter is one stored message.
type Letter struct{ path string }

func (l Letter) file() state.File {
	return state.File{Path: l.path, Version: Version, Remedy: "send the message again"}
}

// Read decodes the message.
func (l Letter) Read(message any) error { return l.file().Read(message) }

// Remove is for a message that has been recorded, or that never can be.
func (l Letter) Remove() error { return os.Remove(l.path) }

// MarkSending notes how many events the task's record has just before the message is added to it.
func (l *Letter) MarkSending(events int) error {
	stem, _, _ := strings.Cut(filepath.Base(l.path), ".")
	marked := filepath.Join(filepath.Dir(l.path), fmt.Sprintf("%s.%d%s", stem, events, letterSuffix))
	if err := os.Rename(l.path, marked); err != nil {
		return err
	}
	l.path = marked
	return nil
}

// Sending returns what MarkSending noted. With that, a host can tell whether one that was killed got as far as
// recording the message.
func (l Letter) Sending() (events int, wasMarked bool) {
	_, mark, _ := strings.Cut(strings.TrimSuffix(filepath.Base(l.path), letterSuffix), ".")
	events, err := strconv.Atoi(mark)
	return events, err == nil
}
