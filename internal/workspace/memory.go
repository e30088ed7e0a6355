package workspace

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/natefinch/atomic"

	"github.com/exarch-go/exarch/ral/value"
)

const (
	maxNotes     = 100
	maxNoteTitle = 100
	maxNoteText  = 32 << 10
)

// A note is a markdown file in the project's memory, which the user may edit.
// Its title is its first heading or, with none, its file's name.
type note struct{ file, title, text string }

// MemoryDir is where the project's notes are.
func (ws *Workspace) MemoryDir() string { return ws.ownPath(ws.opts.State, "memory") }

func (ws *Workspace) notes() (notes []note, err error) {
	if ws.opts.Project == "" || ws.opts.State == "" {
		return nil, errors.New("there is no project here to keep notes for")
	}
	files, err := os.ReadDir(ws.MemoryDir())
	if os.IsNotExist(err) {
		return nil, nil
	}
	for _, file := range files {
		name, isNote := strings.CutSuffix(file.Name(), ".md")
		n := note{file: filepath.Join(ws.MemoryDir(), file.Name()), title: name}
		if !isNote || strings.HasPrefix(name, ".") {
			continue
		}
		n.text, isNote = readOwnText(n.file)
		if !isNote {
			continue
		}
		if heading, rest, _ := strings.Cut(n.text, "\n"); strings.HasPrefix(heading, "# ") {
			n.title = oneLine(heading[2:])
			n.text = strings.TrimSpace(rest)
		}
		notes = append(notes, n)
	}
	return notes, err
}

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

func titled(notes []note, title string) int {
	return slices.IndexFunc(notes, func(n note) bool { return strings.EqualFold(n.title, oneLine(title)) })
}

// slug makes a file's name of a title.
func slug(title string) string {
	words := strings.FieldsFunc(strings.ToLower(title), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	name := []rune(strings.Join(words, "-"))
	return cmp.Or(string(name[:min(len(name), 48)]), "untitled")
}

// NoteTitles lists the titles of the project's notes, for the prompt.
func (ws *Workspace) NoteTitles() (titles []string) {
	notes, _ := ws.notes()
	for _, n := range notes[:min(len(notes), maxNotes)] {
		titles = append(titles, clip(n.title))
	}
	return titles
}

// remember writes a note, in place of any with the same title.
func (ws *Workspace) remember(title, text string) error {
	ws.edits.Lock()
	defer ws.edits.Unlock()
	notes, err := ws.notes()
	title = oneLine(ws.opts.Redact(title))
	text = strings.TrimSpace(ws.opts.Redact(text))
	switch {
	case err != nil:
		return err
	case title == "" || len(title) > maxNoteTitle:
		return fmt.Errorf("a title is a line of at most %d bytes", maxNoteTitle)
	case text == "" || len(text) > maxNoteText:
		return fmt.Errorf("a note has from 1 byte to %d KiB of text; to remove one, use forget", maxNoteText>>10)
	}
	file := filepath.Join(ws.MemoryDir(), slug(title)+".md")
	if i := titled(notes, title); i >= 0 {
		file = notes[i].file
	} else if len(notes) >= maxNotes {
		return fmt.Errorf("there are already %d notes; forget one, or add to one", maxNotes)
	} else {
		for n := 2; exists(file); n++ {
			file = filepath.Join(ws.MemoryDir(), fmt.Sprintf("%s-%d.md", slug(title), n))
		}
	}
	if err := os.MkdirAll(ws.MemoryDir(), 0o700); err != nil {
		return err
	}
	if err := keepOld(file, os.Link); err != nil {
		return err
	}
	return atomic.WriteFile(file, strings.NewReader("# "+title+"\n\n"+text+"\n"))
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// keepOld saves the last version of a note that is being replaced or forgotten, since the user may have written it.
func keepOld(file string, move func(from, to string) error) error {
	if !exists(file) {
		return nil
	}
	os.Remove(file + ".old")
	return move(file, file+".old")
}

func (ws *Workspace) forget(title string) error {
	ws.edits.Lock()
	defer ws.edits.Unlock()
	notes, err := ws.notes()
	if i := titled(notes, title); i >= 0 {
		return keepOld(notes[i].file, os.Rename)
	}
	return cmp.Or(err, fmt.Errorf("no note has the title %q; recall '' lists them", title))
}

// recall gives the note with that title, or else those that have any of the query's words, the best first.
func (ws *Workspace) recall(query string) (value.Value, error) {
	notes, err := ws.notes()
	if i := titled(notes, query); i >= 0 {
		notes = notes[i : i+1]
	} else if words := strings.Fields(strings.ToLower(query)); len(words) > 0 {
		scores := map[string]int{}
		for _, n := range notes {
			title := strings.ToLower(n.title)
			text := strings.ToLower(n.text)
			for _, word := range words {
				scores[n.file] += 3*min(strings.Count(title, word), 1) + min(strings.Count(text, word), 1)
			}
		}
		notes = slices.DeleteFunc(notes, func(n note) bool { return scores[n.file] == 0 })
		slices.SortStableFunc(notes, func(a, b note) int { return scores[b.file] - scores[a.file] })
	}
	items := make([]value.Value, len(notes))
	for i, n := range notes {
		items[i] = value.NewSorted([]string{"text", "title"}, []value.Value{value.String(n.text), value.String(n.title)})
	}
	return value.NewList(items), err
}
