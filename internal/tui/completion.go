package tui

import (
	"cmp"
	"context"
	"path"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/sahilm/fuzzy"

	"github.com/exarch-go/exarch/internal/paint"
	"github.com/exarch-go/exarch/internal/tui/editor"
)

const (
	maxCompletedWord    = 200 // bytes
	maxSuggestions      = 50
	maxShownSuggestions = 8
	// fileListLifetime is how long a list of the project's files is used before they are listed again.
	fileListLifetime = 5 * time.Second
)

// completion is the list of the commands or files that the word before the caret could become.
type completion struct {
	background   *background
	editor       *editor.Editor
	listCommands func() []command
	// files is nil while no session is open.
	files *fileFinder

	// word is what the suggestions are for, or are being found for. It starts at wordStart in the draft.
	word        string
	wordStart   int
	suggestions []suggestion
	current     int
	// dismissedDraft is a draft for which no list is wanted.
	dismissedDraft string
	searching      bool
}

// A suggestion is one thing that a word could become.
type suggestion struct {
	choice
	// text takes the word's place.
	text string
	// sends says that Enter also sends the draft, since nothing has to follow.
	// A guess at what was meant never goes to a model, so there the user sees the whole name first.
	sends bool
}

func (c *completion) isOpen() bool { return len(c.suggestions) > 0 }

// reset closes the list, and searches the files of another session from now on. The session may be nil.
func (c *completion) reset(session session) {
	c.word = ""
	c.suggestions = nil
	c.files = nil
	if session != nil {
		c.files = &fileFinder{session: session}
	}
}

// dismiss closes the list until the draft changes.
func (c *completion) dismiss() {
	c.dismissedDraft = c.editor.Draft()
	c.update()
}

// handleKey reports whether the list took the key. It calls submit if the key also sends the draft.
func (c *completion) handleKey(name string, submit func()) bool {
	if !c.isOpen() {
		return false
	}
	switch name {
	case "up", "ctrl+p", "shift+tab":
		c.current = cycle(c.current, -1, len(c.suggestions))
	case "down", "ctrl+n":
		c.current = cycle(c.current, 1, len(c.suggestions))
	case "esc":
		c.dismiss()
	case "tab", "enter":
		chosen := c.suggestions[c.current]
		wasTypedInFull := strings.TrimSpace(chosen.text) == c.word
		c.editor.Replace(c.wordStart, len(c.editor.BeforeCaret()), chosen.text)
		if name == "enter" && (chosen.sends || wasTypedInFull) {
			submit()
		}
		c.update()
	default:
		return false
	}
	return true
}

// update brings the list up to date with the draft.
func (c *completion) update() {
	before := c.editor.BeforeCaret()
	start := len(strings.TrimRightFunc(before, func(r rune) bool { return !unicode.IsSpace(r) }))
	word := before[start:]
	if c.editor.Draft() == c.dismissedDraft || len(word) > maxCompletedWord {
		word = ""
	}
	if word == c.word && start == c.wordStart {
		return
	}

	showedFiles := isFileMention(c.word)
	c.word = word
	c.wordStart = start
	c.current = 0
	switch {
	case start == 0 && strings.HasPrefix(word, "/"):
		c.suggestions = commandSuggestions(c.listCommands(), word[1:])
	case isFileMention(word):
		// The files for the last word stay until the search ends, so that the list does not blink.
		if !showedFiles {
			c.suggestions = nil
		}
		c.searchFiles()
	default:
		c.suggestions = nil
	}
}

func isFileMention(word string) bool { return strings.HasPrefix(word, "@") }

func (c *completion) rows(width, height int) []paint.Row {
	choices := make([]choice, len(c.suggestions))
	for i, suggestion := range c.suggestions {
		choices[i] = suggestion.choice
	}
	list := choiceList{choices: choices, current: c.current, pointer: listPointer}
	return list.rows(width, min(height, maxShownSuggestions))
}

// commandSuggestions puts an exact match first, then the names that start with the text, then those that contain it.
func commandSuggestions(commands []command, typed string) []suggestion {
	var exact, prefixed, containing []suggestion
	for _, command := range commands {
		suggested := suggestion{
			choice: choice{label: command.usage(), detail: command.summary},
			text:   "/" + command.name + " ",
			sends:  !command.needsArguments() && !command.talks,
		}
		switch {
		case command.name == typed:
			exact = append(exact, suggested)
		case command.isPointer:
		case strings.HasPrefix(command.name, typed):
			prefixed = append(prefixed, suggested)
		case strings.Contains(command.name, typed):
			containing = append(containing, suggested)
		}
	}
	return slices.Concat(exact, prefixed, containing)
}

// searchFiles runs one search at a time, in the background, since a project may have very many files.
func (c *completion) searchFiles() {
	if c.searching || c.files == nil {
		return
	}
	c.searching = true
	word := c.word
	files := c.files
	c.background.run(func() callback {
		found := files.find(c.background.ctx, word[1:])
		return func() { c.finishSearch(word, found) }
	})
}

// finishSearch shows the files that were found for a word, or searches again if the word has changed meanwhile.
func (c *completion) finishSearch(word string, found []string) {
	c.searching = false
	if c.word != word {
		if isFileMention(c.word) {
			c.searchFiles()
		}
		return
	}

	c.suggestions = nil
	c.current = 0
	for _, file := range found[:min(len(found), maxSuggestions)] {
		text := "@" + strings.ReplaceAll(file, " ", `\ `)
		isFolder := strings.HasSuffix(file, "/")
		if !isFolder {
			text += " "
		}
		c.suggestions = append(c.suggestions, suggestion{choice: choice{label: file}, text: text})
	}
}

// A fileFinder finds the paths that the user may mean. Only the search that is running may use it.
type fileFinder struct {
	session session
	files   []string
	listed  time.Time
}

// find lists a folder for a query that spells out a path, and otherwise searches the project.
func (f *fileFinder) find(ctx context.Context, query string) []string {
	if strings.HasPrefix(query, "/") || strings.HasPrefix(query, "~/") || strings.HasPrefix(query, ".") {
		return folderEntries(ctx, f.session, query)
	}
	if time.Since(f.listed) > fileListLifetime {
		f.files = f.session.Files(ctx)
		f.listed = time.Now()
	}
	return matchingFiles(f.files, query)
}

// folderEntries returns the paths in the query's folder that start with the query.
func folderEntries(ctx context.Context, session session, query string) (found []string) {
	dir, prefix := path.Split(query)
	for _, name := range session.Folder(ctx, dir) {
		if strings.HasPrefix(name, prefix) {
			found = append(found, dir+name)
		}
	}
	return found
}

// matchingFiles puts the files whose name or path starts with the query first, and then those
// whose path contains it. Only if there are none does it look for the query's letters scattered.
func matchingFiles(files []string, query string) []string {
	lowerQuery := strings.ToLower(query)
	var prefixed, containing []string
	for _, file := range files {
		lowerFile := strings.ToLower(file)
		switch {
		case strings.HasPrefix(path.Base(lowerFile), lowerQuery), strings.HasPrefix(lowerFile, lowerQuery):
			prefixed = append(prefixed, file)
		case strings.Contains(lowerFile, lowerQuery):
			containing = append(containing, file)
		}
	}

	shortestFirst := func(a, b string) int { return cmp.Compare(len(a), len(b)) }
	slices.SortStableFunc(prefixed, shortestFirst)
	slices.SortStableFunc(containing, shortestFirst)
	found := slices.Concat(prefixed, containing)
	if len(found) > 0 {
		return found
	}

	for _, match := range fuzzy.Find(query, files) {
		found = append(found, match.Str)
	}
	return found
}
