package workspace

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/natefinch/atomic"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/internal/nolinks"
	"github.com/exarch-go/exarch/internal/state"
	"github.com/exarch-go/exarch/internal/textfile"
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
func (ws *Workspace) MemoryDir() string { return ws.opts.memoryDir() }

// NoteTitles lists the titles of the project's notes, for the prompt.
func (ws *Workspace) NoteTitles() (titles []string) {
	notes, _ := ws.readNotes()
	for _, n := range notes[:min(len(notes), maxNotes)] {
		titles = append(titles, clip(n.title))
	}
	return titles
}

func (ws *Workspace) readNotes() (notes []note, err error) {
	if ws.opts.Project == "" || ws.opts.State == "" {
		return nil, errors.New("there is no project here to keep notes for")
	}
	dir := ws.MemoryDir()
	files, err := os.ReadDir(dir)
	if os.IsNotExist(err) {
		return nil, nil
	}
	for _, file := range files {
		if n, ok := readNote(filepath.Join(dir, file.Name())); ok {
			notes = append(notes, n)
		}
	}
	return notes, err
}

// readNote reports false for a file that is hidden, unreadable or not markdown.
func readNote(file string) (note, bool) {
	name, isMarkdown := strings.CutSuffix(filepath.Base(file), ".md")
	if !isMarkdown || strings.HasPrefix(name, ".") {
		return note{}, false
	}
	text, ok := readNoteText(file)
	firstLine, rest, _ := strings.Cut(text, "\n")
	if heading, hasHeading := strings.CutPrefix(firstLine, "# "); hasHeading {
		return note{file: file, title: oneLine(heading), text: strings.TrimSpace(rest)}, true
	}
	return note{file: file, title: name, text: text}, ok
}

// readNoteText reads outside the grant, which does not cover exarch's own directories.
func readNoteText(file string) (text string, ok bool) {
	const maxSize = 1 << 20
	content := nolinks.ReadStart(grant.RealPath(file), maxSize)
	return strings.TrimSpace(textfile.DecodeLossy(content)), content != nil
}

// findNote returns the note with a title, in any case, or nil.
func findNote(notes []note, title string) *note {
	title = oneLine(title)
	for i := range notes {
		if strings.EqualFold(notes[i].title, title) {
			return &notes[i]
		}
	}
	return nil
}

// slug makes a file's name of a title.
func slug(title string) string {
	const maxRunes = 48
	isSeparator := func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }
	words := strings.FieldsFunc(strings.ToLower(title), isSeparator)
	if len(words) == 0 {
		return "untitled"
	}
	return fmt.Sprintf("%.*s", maxRunes, strings.Join(words, "-"))
}

// remember writes a note, in place of any with the same title.
func (ws *Workspace) remember(title, text string) error {
	ws.edits.Lock()
	defer ws.edits.Unlock()
	notes, err := ws.readNotes()
	if err != nil {
		return err
	}
	title = oneLine(ws.opts.Redact(title))
	if title == "" || len(title) > maxNoteTitle {
		return fmt.Errorf("a title is a line of at most %d bytes", maxNoteTitle)
	}
	text = strings.TrimSpace(ws.opts.Redact(text))
	if text == "" || len(text) > maxNoteText {
		return fmt.Errorf("a note has from 1 byte to %d KiB of text; to remove one, use forget", maxNoteText>>10)
	}
	file, err := ws.noteFile(notes, title)
	if err != nil {
		return err
	}

	if err := os.MkdirAll(filepath.Dir(file), 0o700); err != nil {
		return err
	}
	if err := keepOld(file, os.Link); err != nil {
		return err
	}
	return atomic.WriteFile(file, strings.NewReader("# "+title+"\n\n"+text+"\n"))
}

// noteFile returns the file of the note with a title, or else an unused name for a new one.
func (ws *Workspace) noteFile(notes []note, title string) (string, error) {
	if existing := findNote(notes, title); existing != nil {
		return existing.file, nil
	}
	if len(notes) >= maxNotes {
		return "", fmt.Errorf("there are already %d notes; forget one, or add to one", maxNotes)
	}
	stem := filepath.Join(ws.MemoryDir(), slug(title))
	file := stem + ".md"
	for number := 2; state.Exists(file); number++ {
		file = fmt.Sprintf("%s-%d.md", stem, number)
	}
	return file, nil
}

// keepOld saves the last version of a note that is being replaced or forgotten, since the user may have written it.
func keepOld(file string, linkOrRename func(from, to string) error) error {
	if !state.Exists(file) {
		return nil
	}
	os.Remove(file + ".old")
	return linkOrRename(file, file+".old")
}

func (ws *Workspace) forget(title string) error {
	ws.edits.Lock()
	defer ws.edits.Unlock()
	notes, err := ws.readNotes()
	if err != nil {
		return err
	}
	existing := findNote(notes, title)
	if existing == nil {
		return fmt.Errorf("no note has the title %q; recall '' lists them", title)
	}
	return keepOld(existing.file, os.Rename)
}

// recall returns the note with that title, or else those that have any of the query's words, the best first.
func (ws *Workspace) recall(query string) (value.Value, error) {
	notes, err := ws.readNotes()
	if err != nil {
		return nil, err
	}
	words := strings.Fields(strings.ToLower(query))
	if exact := findNote(notes, query); exact != nil {
		notes = []note{*exact}
	} else if len(words) > 0 {
		notes = rankNotes(notes, words)
	}
	keys := []string{"text", "title"}
	items := make([]value.Value, len(notes))
	for i, n := range notes {
		items[i] = value.NewSorted(keys, []value.Value{value.String(n.text), value.String(n.title)})
	}
	return value.NewList(items), nil
}

// rankNotes returns the notes that have any of the words, which are in lower case.
func rankNotes(notes []note, words []string) []note {
	const titleScore, textScore = 3, 1
	scores := map[string]int{}
	for _, n := range notes {
		title := strings.ToLower(n.title)
		text := strings.ToLower(n.text)
		for _, word := range words {
			if strings.Contains(title, word) {
				scores[n.file] += titleScore
			}
			if strings.Contains(text, word) {
				scores[n.file] += textScore
			}
		}
	}
	notes = slices.DeleteFunc(notes, func(n note) bool { return scores[n.file] == 0 })
	slices.SortStableFunc(notes, func(a, b note) int { return scores[b.file] - scores[a.file] })
	return notes
}
