// Package diag describes what is wrong with a ral program, as data, and lays it out as text.
package diag

import (
	"fmt"
	"sort"
	"strings"
	"sync"
	"unicode/utf8"
)

// A Source is a program's text.
type Source struct {
	Name string
	Text string

	index      sync.Once
	lineStarts []int
}

// NewSource returns text as ral reads it: without a byte order mark, and with
// every line ending in LF.
func NewSource(name, text string) *Source {
	text = strings.TrimPrefix(text, "\uFEFF")
	text = strings.ReplaceAll(text, "\r\n", "\n")
	text = strings.ReplaceAll(text, "\r", "\n")
	return &Source{Name: name, Text: text}
}

// A Span is the bytes from Start up to End of a Source's Text, counted from 0.
type Span struct{ Start, End int }

// Where lets any node that embeds a Span say where it is.
func (s Span) Where() Span { return s }

// To returns the span from the start of s to the end of last.
func (s Span) To(last Span) Span { return Span{Start: s.Start, End: last.End} }

// At returns the span of length bytes from start. With a length of 0 it is a place to insert text.
func At(start, length int) Span { return Span{Start: start, End: start + length} }

// Slice returns the text in span.
func (s *Source) Slice(span Span) string { return s.Text[span.Start:span.End] }

// Position returns the line and the column, in characters, of offset. Both count from 1.
func (s *Source) Position(offset int) (line, column int) {
	s.index.Do(s.findLines)
	line = sort.SearchInts(s.lineStarts, offset+1)
	before := s.Text[s.lineStarts[line-1]:offset]
	return line, utf8.RuneCountInString(before) + 1
}

func (s *Source) findLines() {
	next := 0
	for line := range strings.SplitSeq(s.Text, "\n") {
		s.lineStarts = append(s.lineStarts, next)
		next += len(line) + 1
	}
}

// Errorf returns a diagnostic about span.
func (s *Source) Errorf(span Span, code, format string, args ...any) *Diagnostic {
	return &Diagnostic{Code: code, Message: fmt.Sprintf(format, args...), Source: s, Span: span}
}

// A Diagnostic is one error at one place.
type Diagnostic struct {
	Code    string // one of the Code constants
	Message string
	Source  *Source
	Span    Span
	Label   string // under the excerpt; "here" if empty
	Help    string

	// Fix is a change that would remove this error, if one is known.
	Fix *Edit
	// Habit is set when the error is sh syntax that ral refuses. It starts
	// where the sh statement does.
	Habit *Span
	// Corrected is the whole source after Fix and any fixes that followed from it.
	Corrected string
}

// An Edit replaces a span of source.
type Edit struct {
	Span
	Text string
}

// Apply returns text after the edit.
func (e Edit) Apply(text string) string { return text[:e.Start] + e.Text + text[e.End:] }

// WithHelp sets the advice that follows the excerpt.
func (d *Diagnostic) WithHelp(format string, args ...any) *Diagnostic {
	d.Help = fmt.Sprintf(format, args...)
	return d
}

// WithFix proposes text in place of span.
func (d *Diagnostic) WithFix(span Span, text string) *Diagnostic {
	d.Fix = &Edit{Span: span, Text: text}
	return d
}

// AsHabit marks the error as sh syntax in the given statement.
func (d *Diagnostic) AsHabit(statement Span) *Diagnostic {
	d.Habit = &statement
	return d
}

// A List is the errors of one program.
type List []*Diagnostic

// MaxErrors is how many errors are worth collecting from one program.
const MaxErrors = 20

// Add appends d unless the list has MaxErrors already. It returns d, for the caller to add advice to.
func (l *List) Add(d *Diagnostic) *Diagnostic {
	if len(*l) < MaxErrors {
		*l = append(*l, d)
	}
	return d
}

// Sorted puts the list in source order.
func (l List) Sorted() List {
	sort.SliceStable(l, func(i, j int) bool { return l[i].Source == l[j].Source && l[i].Span.Start < l[j].Span.Start })
	return l
}

// Error lays out each diagnostic in turn.
func (l List) Error() string {
	texts := make([]string, len(l))
	for i, d := range l {
		texts[i] = d.Error()
	}
	return strings.Join(texts, "\n")
}
