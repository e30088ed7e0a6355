package diag

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/text/width"
)

const (
	excerptWidth   = 160 // characters shown of a long line
	correctedLines = 30  // lines shown of a long correction
)

// Error lays the diagnostic out: the message, an excerpt with the span underlined, and advice.
func (d *Diagnostic) Error() string {
	line, column := d.Source.Position(d.Span.Start)
	margin := strings.Repeat(" ", len(strconv.Itoa(line))+2)
	before, marked, after := d.excerpt()

	var b strings.Builder
	fmt.Fprintf(&b, "[%s] Error: %s\n", d.Code, visible(d.Message))
	fmt.Fprintf(&b, "%s╭─[ %s:%d:%d ]\n%[1]s│\n", margin, visible(d.Source.Name), line, column)
	fmt.Fprintf(&b, " %d │ %s\n", line, before+marked+after)

	// The label hangs from the middle of the underline.
	indent := cells(before)
	length := max(cells(marked), 1)
	left := length / 2
	right := length - left - 1
	label := cmp.Or(d.Label, "here")
	fmt.Fprintf(&b, "%s│ %*s%s┬%s\n", margin, indent, "", rule(left), rule(right))
	fmt.Fprintf(&b, "%s│ %*s╰%s %s\n", margin, indent+left, "", rule(right+2), visible(label))

	writeNote(&b, margin, "Help: ", d.Help)
	writeNote(&b, margin, "Write: ", d.changedLines())
	return b.String() + rule(len(margin)) + "╯"
}

// writeNote adds a paragraph under the excerpt, unless text is empty. Its later lines line up with the first.
func writeNote(b *strings.Builder, margin, title, text string) {
	if text == "" {
		return
	}
	newline := "\n" + margin + "│ " + strings.Repeat(" ", len(title))
	text = strings.ReplaceAll(visible(text), "\n", newline)
	fmt.Fprintf(b, "%s│\n%[1]s│ %s%s\n", margin, title, text)
}

// excerpt splits the span's first line round the span, and clips each part.
func (d *Diagnostic) excerpt() (before, marked, after string) {
	text := d.Source.Text
	before = text[strings.LastIndexByte(text[:d.Span.Start], '\n')+1 : d.Span.Start]
	rest, _, _ := strings.Cut(text[d.Span.Start:], "\n")
	end := min(d.Span.End-d.Span.Start, len(rest))
	head := []rune(before)
	middle := []rune(rest[:end])
	tail := []rune(rest[end:])
	if len(head)+len(middle)+len(tail) > excerptWidth {
		if keep := excerptWidth / 4; len(head) > keep {
			head = append([]rune("…"), head[len(head)-keep:]...)
		}
		if keep := excerptWidth / 2; len(middle) > keep {
			middle = middle[:keep]
			tail = []rune("…")
		}
		if keep := excerptWidth / 4; len(tail) > keep {
			tail = append(tail[:keep], '…')
		}
	}
	show := func(part []rune) string { return visible(strings.ReplaceAll(string(part), "\t", "    ")) }
	return show(head), show(middle), show(tail)
}

// changedLines returns the lines of Corrected from its first change to its last.
func (d *Diagnostic) changedLines() string {
	if d.Corrected == "" {
		return ""
	}
	old := strings.Split(d.Source.Text, "\n")
	lines := strings.Split(d.Corrected, "\n")
	for len(old) > 0 && len(lines) > 1 && old[len(old)-1] == lines[len(lines)-1] {
		old = old[:len(old)-1]
		lines = lines[:len(lines)-1]
	}
	for len(old) > 0 && len(lines) > 1 && old[0] == lines[0] {
		old = old[1:]
		lines = lines[1:]
	}
	if hidden := len(lines) - correctedLines; hidden > 1 {

		const half = correctedLines / 2
		lines[half] = fmt.Sprintf("… %d more lines …", hidden+1)
		lines = append(lines[:half+1], lines[len(lines)-half+1:]...)
	}
	for i, line := range lines {
		lines[i] = Clip(line, 10*excerptWidth)
	}
	return strings.Join(lines, "\n")
}

// Clip shortens text to about limit bytes, for quoting in a message.
func Clip(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit], "") + "…"
}

func rule(length int) string { return strings.Repeat("─", length) }

// visible keeps control characters in a program from reaching the terminal.
func visible(text string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case r == '\n' || r == '\t':
			return r
		case r < ' ':
			return '␀' + r // Unicode has a picture for each, in the same order
		case unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r):
			return unicode.ReplacementChar
		}
		return r
	}, text)
}

// cells returns how many terminal columns text takes.
func cells(text string) int {
	n := 0
	for _, r := range text {
		kind := width.LookupRune(r).Kind()
		switch {
		case unicode.Is(unicode.Mn, r): // a combining mark takes no room
		case kind == width.EastAsianWide || kind == width.EastAsianFullwidth:
			n += 2
		default:
			n++
		}
	}
	return n
}
