package workspace

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/exarch-go/exarch/sandbox/world"
)

// A rewrite is the new text for a file, and what to do once that has been written.
type rewrite struct {
	text    string
	written func()
}

// edit replaces a file with what change makes of it, and shows the agent the difference.
func (ws *Workspace) edit(c call, name string, change func(*document) (rewrite, error)) error {
	ws.edits.Lock()
	defer ws.edits.Unlock()
	doc, err := load(c, name)
	if err != nil {
		return err
	}
	after, err := change(doc)
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	content, err := doc.encode(after.text)
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	if err := replaceFile(c, name, content); err != nil {
		return pathError(name, err)
	}
	after.written()

	diff := hunks(doc.text, after.text)
	c.Tell("edited " + name + "\n" + shorten(diff))
	if !c.caller.isAnonymous() {
		c.caller.views.note(doc.real, inPart)
	}
	c.caller.wrote(c.Context(), doc.real, diff)
	return nil
}

// replaceFile writes an edit's result. It skips the checks that a redirect gets:
// an edit starts from the present content, so it loses no one's change.
func replaceFile(c call, name, content string) error {
	draft, err := Inner(c.World()).Create(world.WithIntent(c.Context(), world.Editing), c.Path(name), world.Replace)
	if err != nil {
		return err
	}
	if _, err := draft.File().WriteString(content); err != nil {
		draft.Abort()
		return err
	}
	return draft.Commit(c.Context())
}

// editReplace replaces the one occurrence of old in a file, and no other byte.
func (ws *Workspace) editReplace(c call, name, old, new string) error {
	switch {
	case old == "":
		return errors.New("the text to replace is empty; to create a file, use a redirect")
	case old == new:
		return errors.New("the old and the new text are the same, so nothing would change")
	}
	return ws.edit(c, name, func(doc *document) (rewrite, error) {
		after, err := replaceOnce(doc.text, old, new)
		if err != nil && strings.Contains(old, replacementChar) && !utf8.ValidString(doc.text) {
			err = fmt.Errorf("%w\n%s", err, strayBytes)
		}
		// The hashes follow each edit at once, since one change is placed more surely than several.
		return rewrite{text: after, written: func() { ws.hashes.follow(doc.real, doc.text, after) }}, err
	})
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
		return "", notFoundError(withoutBOM(text), old, new)
	}
	if strings.Contains(text[at+1:], old) {
		return "", ambiguousError(text, old)
	}
	if len(text) == len(content) {
		return content[:at] + new + content[at+len(old):], nil
	}

	// In a file of mixed endings, what the two texts share must stay as it is.
	for old != "" && new != "" && old[0] == new[0] {
		old = old[1:]
		new = new[1:]
		at++
	}
	for old != "" && new != "" && old[len(old)-1] == new[len(new)-1] {
		old = old[:len(old)-1]
		new = new[:len(new)-1]
	}
	start := advance(content, 0, at)
	end := advance(content, start, len(old))
	new = strings.ReplaceAll(new, "\n", endingNear(content, start))
	return content[:start] + new + content[end:], nil
}

// advance returns the offset that is count bytes on from another, counting CRLF as one.
func advance(content string, offset, count int) int {
	for range count {
		if strings.HasPrefix(content[offset:], "\r\n") {
			offset++
		}
		offset++
	}
	return offset
}

// ambiguousError names the lines at which old starts, overlaps included.
func ambiguousError(text, old string) error {
	const maxShown = 10
	var lines []string
	line := 1
	for {
		at := strings.Index(text, old)
		if at < 0 {
			break
		}
		if len(lines) == maxShown {
			lines = append(lines, "and more")
			break
		}
		lines = append(lines, strconv.Itoa(line+strings.Count(text[:at], "\n")))
		line += strings.Count(text[:at+1], "\n")
		text = text[at+1:]
	}
	return fmt.Errorf("the text occurs more than once, at lines %s; "+
		"include enough of its surroundings to single one out", strings.Join(lines, ", "))
}
