package testrun

import (
	"bytes"
	"strings"

	"github.com/charmbracelet/x/ansi"
)

const (
	// maxLine is the longest line that is read. A longer one is passed over whole, since a secret that was
	// cut in two could no longer be redacted.
	maxLine = 1 << 20
	// maxText is how much is kept of a failure's text.
	maxText = 16 << 10
	// maxKept is how many bytes of results are read from one source, such as a stream or a file.
	maxKept = 256 << 20
	// entryCost is about how much memory one result takes beside its texts.
	entryCost = 128
)

// A lineWriter passes on each line that is written to it, without its ending or its colours.
type lineWriter struct {
	read    func(line string)
	partial []byte
	tooLong bool
}

func (w *lineWriter) Write(data []byte) (int, error) {
	for piece := range bytes.Lines(data) {
		w.tooLong = w.tooLong || len(w.partial)+len(piece) > maxLine
		if !w.tooLong {
			w.partial = append(w.partial, piece...)
		}
		if piece[len(piece)-1] == '\n' {
			w.flush()
		}
	}
	return len(data), nil
}

// flush ends the line that is under way.
func (w *lineWriter) flush() {
	if len(w.partial) > 0 && !w.tooLong {
		w.read(withoutColours(strings.TrimRight(string(w.partial), "\r\n")))
	}
	w.partial = w.partial[:0]
	w.tooLong = false
}

func withoutColours(text string) string {
	if !strings.Contains(text, "\x1b") {
		return text
	}
	return ansi.Strip(text)
}

// firstLines returns as many whole lines of a text as fit in maxText.
func firstLines(text string) string {
	if len(text) > maxText {
		end := strings.LastIndexByte(text[:maxText], '\n')
		text = strings.Clone(text[:end+1]) + "…"
	}
	return strings.Trim(withoutColours(text), "\n")
}

// A budget bounds the memory that a parser takes, however long its stream is.
type budget struct{ spent int }

// spend reports whether there is room to keep one more result, made from a line.
func (b *budget) spend(line string) bool {
	b.spent += len(line) + entryCost
	return !b.exhausted()
}

func (b *budget) exhausted() bool { return b.spent > maxKept }

// check notes in a report that results were dropped, if any were.
func (b *budget) check(report *Report, runner string) {
	if b.exhausted() {
		report.addGap(Unreadable, runner, "there were more than 256 MiB of results")
	}
}

// An excerpt gathers the first lines of a text.
type excerpt struct {
	text []byte
	full bool
}

func (e *excerpt) add(line string, room *budget) {
	if e.full || len(e.text)+len(line) >= maxText {
		e.full = true
		return
	}
	if room.spend(line) {
		e.text = append(append(e.text, line...), '\n')
	}
}

func (e *excerpt) String() string { return string(e.text) }
