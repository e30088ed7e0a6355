package tui

import (
	"cmp"
	"os"
	"path"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/sahilm/fuzzy"

	"github.com/exarch-go/exarch"
	"github.com/exarch-go/exarch/internal/paint"
)

// completion is the list of what the word before the caret could become.
type completion struct {
	items     []suggestion
	at        int
	from      int    // where the word starts in the draft
	word      string // that the items are for, or are being found for
	dismissed string // the draft for which no list is wanted

	files     []string
	listed    time.Time
	searching bool
}

type suggestion struct {
	choice
	text string // that takes the word's place
	runs bool   // Enter also sends it
}

const maxSuggestions = 50

func (c *completion) rows(width, most int) []paint.Row {
	choices := make([]choice, len(c.items))
	for i, item := range c.items {
		choices[i] = item.choice
	}
	return listRows(width, choices, c.at, min(most, 8), false)
}

func (m *model) completionKey(name string) bool {
	c := &m.completion
	if len(c.items) == 0 {
		return false
	}
	switch item := c.items[c.at]; name {
	case "up", "ctrl+p", "shift+tab":
		c.at = (c.at + len(c.items) - 1) % len(c.items)
	case "down", "ctrl+n":
		c.at = (c.at + 1) % len(c.items)
	case "esc":
		c.dismissed = m.editor.Draft()
		m.complete()
	case "tab", "enter":
		whole := strings.TrimSpace(item.text) == c.word
		m.editor.Replace(c.from, len(m.editor.Before()), item.text)
		if name == "enter" && (item.runs || whole) {
			m.submit()
		}
		m.complete()
	default:
		return false
	}
	return true
}

// complete brings the list up to date with the draft.
func (m *model) complete() {
	c := &m.completion
	before := m.editor.Before()
	from := len(strings.TrimRightFunc(before, func(r rune) bool { return !unicode.IsSpace(r) }))
	word := before[from:]
	if m.editor.Draft() == c.dismissed || len(word) > 200 {
		word = ""
	}
	if word == c.word && from == c.from {
		return
	}
	stale := c.items
	c.word = word
	c.from = from
	c.at = 0
	c.items = nil
	switch {
	case from == 0 && strings.HasPrefix(word, "/"):
		c.items = m.commandsLike(word[1:])
	case strings.HasPrefix(word, "@"):
		if len(stale) > 0 && strings.HasPrefix(stale[0].text, "@") {
			c.items = stale // so that the list does not blink
		}
		m.searchFiles()
	}
}

func (m *model) commandsLike(typed string) (items []suggestion) {
	all := m.commands()
	for _, rank := range []func(string, string) bool{func(a, b string) bool { return a == b }, strings.HasPrefix, strings.Contains} {
		all = slices.DeleteFunc(all, func(c command) bool {
			if rank(c.name, typed) {
				items = append(items, suggestion{choice{
					label:  strings.TrimSpace("/" + c.name + " " + c.args),
					detail: c.doc,
				}, "/" + c.name + " ",
					c.args == "" || c.args[0] == '['})
			}
			return rank(c.name, typed)
		})
	}
	return items
}

// searchFiles runs one search at a time, in the background, since a project may have very many.
func (m *model) searchFiles() {
	c, s := &m.completion, m.session
	if c.searching || s == nil {
		return
	}
	c.searching = true
	word := c.word
	files := c.files
	listed := c.listed
	m.spawn(func() func() {
		query := word[1:]
		var found []string
		if strings.HasPrefix(query, "/") || strings.HasPrefix(query, "~/") || strings.HasPrefix(query, ".") {
			found = entriesLike(s.Place(), query)
		} else {
			if time.Since(listed) > 5*time.Second {
				files = s.Files(m.ctx)
				listed = time.Now()
			}
			found = filesLike(files, query)
		}
		return func() {
			c.searching = false
			c.files = files
			c.listed = listed
			if c.word != word {
				if strings.HasPrefix(c.word, "@") {
					m.searchFiles()
				}
				return
			}
			c.items = nil
			c.at = 0
			for _, file := range found[:min(len(found), maxSuggestions)] {
				text := "@" + strings.ReplaceAll(file, " ", `\ `)
				if !strings.HasSuffix(file, "/") {
					text += " "
				}
				c.items = append(c.items, suggestion{choice: choice{label: file}, text: text})
			}
		}
	})
}

func entriesLike(place exarch.Place, query string) (found []string) {
	dir, start := path.Split(query)
	entries, _ := os.ReadDir(place.Abs(dir))
	for _, entry := range entries {
		if name := entry.Name(); strings.HasPrefix(name, start) {
			if entry.IsDir() {
				name += "/"
			}
			found = append(found, dir+name)
		}
	}
	return found
}

// filesLike puts a match in a file's own name first, then one in its path, then scattered letters.
func filesLike(files []string, query string) (found []string) {
	var tiers [3][]string
	lower := strings.ToLower(query)
	for _, file := range files {
		if name := strings.ToLower(file); strings.HasPrefix(path.Base(name), lower) || strings.HasPrefix(name, lower) {
			tiers[0] = append(tiers[0], file)
		} else if strings.Contains(name, lower) {
			tiers[1] = append(tiers[1], file)
		}
	}
	for _, tier := range tiers {
		slices.SortStableFunc(tier, func(a, b string) int { return cmp.Compare(len(a), len(b)) })
		found = append(found, tier...)
	}
	if len(found) == 0 {
		for _, match := range fuzzy.Find(query, files) {
			found = append(found, match.Str)
		}
	}
	return found
}

// mentions finds the paths in a draft: those after "@", and images', written as a terminal writes a dropped file.
func mentions(draft string) (paths []string) {
	for draft != "" {
		draft = strings.TrimLeft(draft, " \t\n(")
		rest, named := strings.CutPrefix(draft, "@")
		var word string
		if quoted, after, ok := strings.Cut(rest[min(1, len(rest)):], rest[:min(1, len(rest))]); ok && rest != "" && strings.ContainsRune(`'"`, rune(rest[0])) {
			word, draft = quoted, after
		} else {
			end := 0
			for end < len(rest) && (!strings.ContainsRune(" \t\n", rune(rest[end])) || end > 0 && rest[end-1] == '\\') {
				end++
			}
			word = strings.TrimRight(strings.ReplaceAll(rest[:end], `\ `, " "), ".,;:!?)")
			draft = rest[end:]
		}
		if word != "" && (named || exarch.IsImage(word)) && !slices.Contains(paths, word) {
			paths = append(paths, word)
		}
	}
	return paths
}
