package report

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/exarch-go/exarch/internal/phrase"
	"github.com/exarch-go/exarch/internal/screen"
)

// These shape text, whatever it is about.

// Count gives a noun its number.
func Count(n int, noun string) string { return phrase.Count(n, noun) }

// Duration rounds to what a reader cares about.
func Duration(d time.Duration) string {
	switch {
	case d < time.Second:
		return d.Round(time.Millisecond).String()
	case d < time.Minute:
		return d.Round(100 * time.Millisecond).String()
	}
	return d.Round(time.Second).String()
}

func elapsed(from, to time.Time) string { return Duration(to.Sub(from)) }

// OneLine makes any text a single line that a terminal can only print.
func OneLine(text string) string { return strings.Join(strings.Fields(screen.ForTerminal(text)), " ") }

// firstLine is the start of text, with a mark if there is more.
func firstLine(text string) string {
	const width = 100
	line, _, hasMore := strings.Cut(strings.TrimSpace(text), "\n")
	if runes := []rune(line); len(runes) > width {
		line = string(runes[:width])
		hasMore = true
	}
	if hasMore {
		line += " …"
	}
	return line
}

// lastLines is the end of text, with a mark if there is more.
func lastLines(text string, n int) string {
	lines := strings.Split(strings.TrimSpace(text), "\n")
	if len(lines) > n {
		return "…\n" + strings.Join(lines[len(lines)-n:], "\n")
	}
	return strings.Join(lines, "\n")
}

// NewColumns returns a writer that lines up the cells between tabs. The caller must flush it.
func NewColumns(out io.Writer) *tabwriter.Writer {
	const gap = 2
	return tabwriter.NewWriter(out, 0, 0, gap, ' ', 0)
}

// Table lines up rows, whose cells may hold anything.
func Table(out io.Writer, rows [][]string) error {
	buffered := bufio.NewWriter(out)
	columns := NewColumns(buffered)
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = OneLine(cell)
		}
		fmt.Fprintln(columns, strings.Join(cells, "\t"))
	}
	columns.Flush() // its only errors are the buffer's, which keeps them
	return buffered.Flush()
}

// WriteJSON writes a value on one line, and leaves <, > and & as they are.
func WriteJSON(out io.Writer, v any) error {
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(v)
}
