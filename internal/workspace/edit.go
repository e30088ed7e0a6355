package workspace

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/aymanbagabas/go-udiff"

	"github.com/exarch-go/exarch/sandbox/world"
)

// editReplace replaces the one occurrence of old in a file, and no other byte.
func (ws *Workspace) editReplace(c call, name, old, new string) error {
	switch {
	case old == "":
		return errors.New("the text to replace is empty; to create a file, use a redirect")
	case old == new:
		return errors.New("the old and the new text are the same, so nothing would change")
	}
	return ws.edit(c, name, func(doc *document) (string, func(), error) {
		after, err := replaceOnce(doc.text, old, new)
		if err != nil && strings.Contains(old, "\uFFFD") && !utf8.ValidString(doc.text) {
			err = fmt.Errorf("%w\n%s", err, strayBytes)
		}
		// Followed at once, since one change is placed more surely than several.
		return after, func() { ws.hashes.follow(doc.real, doc.text, after) }, err
	})
}

// edit rewrites a file. change gives the new text, and what to do once that is written.
func (ws *Workspace) edit(c call, name string, change func(*document) (after string, done func(), err error)) error {
	ws.edits.Lock()
	defer ws.edits.Unlock()
	ctx := c.Context()
	doc, err := load(c, name)
	if err != nil {
		return err
	}
	after, done, err := change(doc)
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	content, err := doc.encode(after)
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	// The edit starts from the present content, so it loses no one's change.
	draft, err := Inner(c.World()).Create(ctx, c.Path(name), world.Replace)
	if err != nil {
		return pathError(name, err)
	}
	if _, err := draft.File().WriteString(content); err != nil {
		draft.Abort()
		return pathError(name, err)
	}
	if err := draft.Commit(ctx); err != nil {
		return pathError(name, err)
	}
	done()
	diff := hunks(doc.text, after)
	c.Tell("edited " + name + "\n" + shorten(diff))
	if nonASCII(after) > nonASCII(doc.text) && !utf8.ValidString(doc.text) {
		c.Note(name + " is not UTF-8, but the new text was written as UTF-8; to keep to its encoding, use iconv")
	}
	viewsOf(c.World()).edited(doc.real, diff)
	ws.deskOf(c).visited(ctx, doc.real)
	return nil
}

func nonASCII(text string) (n int) {
	for i := range len(text) {
		n += int(text[i] >> 7)
	}
	return n
}

// replaceOnce matches across line endings and keeps them. Texts that mention a
// carriage return are about endings, and are taken literally.
func replaceOnce(content, old, new string) (string, error) {
	text := content
	literal := strings.Contains(old, "\r") || strings.Contains(new, "\r")
	if !literal {
		text = strings.ReplaceAll(content, "\r\n", "\n")
	}
	at := strings.Index(text, old)
	if at < 0 {
		return "", missing(strings.TrimPrefix(text, bom), old, new)
	}
	if strings.Contains(text[at+1:], old) {
		return "", ambiguous(text, old)
	}
	if len(text) == len(content) {
		return content[:at] + new + content[at+len(old):], nil
	}
	// In a file of mixed endings, what the two texts share must stay as it is.
	for old != "" && new != "" && old[0] == new[0] {
		old = old[1:]
		new = new[1:]
		at = at + 1
	}
	for old != "" && new != "" && old[len(old)-1] == new[len(new)-1] {
		old, new = old[:len(old)-1], new[:len(new)-1]
	}
	start := advance(content, 0, at)
	end := advance(content, start, len(old))
	return content[:start] + strings.ReplaceAll(new, "\n", endingNear(content, start)) + content[end:], nil
}

// advance moves n bytes through content, counting CRLF as one.
func advance(content string, from, n int) int {
	for ; n > 0; n-- {
		if strings.HasPrefix(content[from:], "\r\n") {
			from++
		}
		from++
	}
	return from
}

// endingNear gives the ending of the line at an offset, or of the line before if it has none.
func endingNear(content string, at int) string {
	end := strings.LastIndexByte(content, '\n')
	if i := strings.IndexByte(content[at:], '\n'); i >= 0 {
		end = at + i
	}
	if end > 0 && content[end-1] == '\r' {
		return "\r\n"
	}
	return "\n"
}

func ambiguous(text, old string) error {
	const shown = 10
	var lines []string
	for at, line := 0, 1; len(lines) <= shown; {
		i := strings.Index(text[at:], old)
		if i < 0 {
			break
		}
		line += strings.Count(text[at:at+i], "\n")
		lines = append(lines, strconv.Itoa(line))
		at += i + 1
		if old[0] == '\n' {
			line++
		}
	}
	if len(lines) > shown {
		lines[shown] = "and more"
	}
	return fmt.Errorf("the text occurs more than once, at lines %s; include enough of its surroundings to single one out", strings.Join(lines, ", "))
}

// hunks is a unified diff without its two lines of file names. It is for reading: long lines are clipped, and so is a long diff.
func hunks(before, after string) string {
	const maxDiff = 64 << 10
	diff, err := udiff.ToUnified("", "", before, udiff.Lines(before, after), 1)
	if err != nil {
		return ""
	}
	var b strings.Builder
	for line := range strings.Lines(diff[max(strings.Index(diff, "@@"), 0):]) {
		if b.Len() > maxDiff {
			b.WriteString("…\n")
			break
		}
		if len(line) > 2000 {
			line = clip(line) + "\n"
		}
		b.WriteString(line)
	}
	return strings.ToValidUTF8(b.String(), "\uFFFD")
}

// shorten keeps enough of a diff to show where an edit landed. The model has just written the rest.
func shorten(diff string) string {
	const head, tail = 20, 6
	lines := strings.Split(strings.TrimSuffix(diff, "\n"), "\n")
	if left := len(lines) - head - tail; left > 1 {
		lines = append(append(lines[:head:head], fmt.Sprintf("… %d more lines", left)), lines[len(lines)-tail:]...)
	}
	for i, line := range lines {
		lines[i] = clip(withoutEnding(line))
	}
	return strings.Join(lines, "\n")
}

func clip(line string) string {
	const width = 240
	if len(line) > width {
		// Not within a word of ASCII, because half a secret would not be redacted.
		inWord := func(r rune) bool { return r < utf8.RuneSelf && !strings.ContainsRune(" \t,;'\"(){}<>", r) }
		return strings.TrimRightFunc(strings.ToValidUTF8(line[:width], ""), inWord) + "…"
	}
	return line
}
