package workspace

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/aymanbagabas/go-udiff"

	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/internal/checkpoint"
	"github.com/exarch-go/exarch/internal/textfile"
)

// Diff returns the files that some tasks have changed: all of them, or the last that changed any.
func (ws *Workspace) Diff(ctx context.Context, tasks []string, all bool) (changes []event.Change, err error) {
	sum, err := ws.Checkpoints.ChangesOf(ctx, tasks, all)
	for _, change := range sum {
		if change.IsFile() {
			changes = append(changes, event.Change{Path: string(change.Path), Diff: ws.diffOf(change)})
		}
	}
	return changes, err
}

// diffOf returns "" unless both sides of a change are text of a modest size that the session may read.
func (ws *Workspace) diffOf(change checkpoint.Change) string {
	before, ok := ws.SavedText(change.Before)
	if !ok {
		return ""
	}
	after, ok := ws.SavedText(change.After)
	if !ok || !readable(ws.opts.World, ws.absolute(string(change.Path))) {
		return ""
	}
	return hunks(before, after)
}

// SavedText returns the content that checkpoints have for one side of a change, if it suits a diff.
func (ws *Workspace) SavedText(side checkpoint.State) (text string, ok bool) {
	const maxSize = 256 << 10
	if side.Size > maxSize || !side.IsReadable() {
		return "", false
	}
	content, err := ws.Checkpoints.Content(side)
	text, _ = textfile.DecodeExact(content)
	return textfile.CRToLF(text), err == nil && !strings.Contains(text, "\x00")
}

// hunks returns a unified diff without its two lines of file names.
// It is for reading: long lines are clipped, and so is a long diff.
func hunks(before, after string) string {
	const (
		maxDiff      = 64 << 10
		maxLine      = 2000
		contextLines = 1
	)
	diff, err := udiff.ToUnified("", "", before, udiff.Lines(before, after), contextLines)
	if err != nil {
		return ""
	}
	if firstHunk := strings.Index(diff, "@@"); firstHunk >= 0 {
		diff = diff[firstHunk:]
	}

	var b strings.Builder
	for line := range strings.Lines(diff) {
		if b.Len() > maxDiff {
			b.WriteString("…\n")
			break
		}
		if len(line) > maxLine {
			line = clip(line) + "\n"
		}
		b.WriteString(line)
	}
	return validText(b.String())
}

// shorten keeps enough of a diff to show where an edit landed. The model has just written the rest.
func shorten(diff string) string {
	const head, tail = 20, 6
	lines := strings.Split(strings.TrimSuffix(diff, "\n"), "\n")
	if omitted := len(lines) - head - tail; omitted > 1 {
		lines = slices.Replace(lines, head, head+omitted, fmt.Sprintf("… %d more lines", omitted))
	}
	for i, line := range lines {
		lines[i] = clip(withoutEnding(line))
	}
	return strings.Join(lines, "\n")
}

// clip cuts a long line short. It never cuts within a word of ASCII, because half a secret would not be redacted.
func clip(line string) string {
	const width = 240
	if len(line) <= width {
		return line
	}
	inWord := func(r rune) bool { return r < utf8.RuneSelf && !strings.ContainsRune(" \t,;'\"(){}<>", r) }
	start := strings.ToValidUTF8(line[:width], "")
	return strings.TrimRightFunc(start, inWord) + "…"
}
