package record

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/natefinch/atomic"
)

// nameFile holds what the user calls a session. It lies beside the record, so that a list need not read that whole.
const nameFile = "name"

// SetName names the session in a directory.
func SetName(dir, name string) error {
	return atomic.WriteFile(filepath.Join(dir, nameFile), strings.NewReader(name+"\n"))
}

func readName(dir string) string {
	name, _ := os.ReadFile(filepath.Join(dir, nameFile)) // most sessions have none
	return strings.TrimSpace(string(name))
}

// FindIn is Find, but first looks for a project's session of that name. Of several, it takes the one last written.
func (s Sessions) FindIn(project, word string) (Entry, error) {
	dirs, _ := os.ReadDir(string(s))                // Find reports a failure
	name := strings.Join(strings.Fields(word), "-") // as it was stored
	var newest Entry
	for _, dir := range dirs {
		if name == "" || !strings.EqualFold(readName(s.Dir(dir.Name())), name) {
			continue
		}
		if entry := s.entry(dir.Name()); entry.Project == project && entry.Changed.After(newest.Changed) {
			newest = entry
		}
	}
	if newest.ID == "" {
		return s.Find(word)
	}
	return newest, newest.Err
}
