// Package paint is the visual language that the terminal and headless progress
// share: the marks of the rail, the colours, and text laid out in cells.
//
// Text goes in as a [Line], which may hold anything. Only [Wrap], [Break] and [Fit] make
// the rows that a [Theme] draws, and they spell out every control character, so
// nothing that a model or a program wrote can reach a terminal as a command.
package paint

import "hash/fnv"

// These marks stand on the rail, which is the margin to the left of
// each block. Each kind of block has a shape, so none depends on colour.
const (
	MarkPrompt   = "❯"
	MarkProse    = "●"
	MarkThinking = "○"
	MarkCalls    = "▸"
	MarkOpen     = "▾"
	MarkChange   = "±"
	MarkChild    = "◆"
	MarkVerify   = "◇"
	MarkPassed   = "✓"
	MarkError    = "✗"
	MarkWarning  = "!"
	MarkNotice   = "·"
	MarkQuestion = "?"
	MarkShell    = "$"
)

// An Ink says what a text's colour is for. The Theme chooses the colour.
type Ink uint8

// The inks. Those from Keyword to Name are for code.
const (
	Plain Ink = iota
	Faint
	Good
	Bad
	Warn
	Keyword
	Literal
	Number
	Name
	// Accent is also the main agent's hue.
	Accent
	// firstChildHue is the first of the inks that Hue gives to sub-agents.
	firstChildHue
)

const childHues = 5

// Hue returns an agent's ink. Names that differ only in a final digit get different ones.
func Hue(agent string) Ink {
	if agent == "" {
		return Accent
	}
	last := len(agent) - 1
	hash := fnv.New32a()
	hash.Write([]byte(agent[:last]))
	index := (hash.Sum32()%childHues + uint32(agent[last])) % childHues
	return firstChildHue + Ink(index)
}

// A Background says what the colour behind a text is for. Where a diff cannot have one, its lines are inked instead.
type Background uint8

// The backgrounds. Raised is for prompts, and the last two are for a diff's lines.
const (
	NoBackground Background = iota
	Raised
	Added
	Removed
)

// An Attr is a set of the effects that need no colour.
type Attr uint8

// The effects.
const (
	Bold Attr = 1 << iota
	Dim
	Italic
	Underline
	Reverse
	Strike
)

// A Style is how a span looks.
type Style struct {
	Ink        Ink
	Background Background
	Attr       Attr
}

// With returns the style with more effects.
func (s Style) With(attr Attr) Style {
	s.Attr |= attr
	return s
}

// Of returns text in the style.
func (s Style) Of(text string) Span { return Span{Text: text, Style: s} }

// A Span is text in one style.
type Span struct {
	Text string
	Style
}

// A Line is text of any length and content.
type Line []Span

// Of returns text in the ink.
func (i Ink) Of(text string) Span { return Style{Ink: i}.Of(text) }

// Bold returns bold text in the ink.
func (i Ink) Bold(text string) Span { return Style{Ink: i, Attr: Bold}.Of(text) }

// Dim returns dim text in the ink.
func (i Ink) Dim(text string) Span { return Style{Ink: i, Attr: Dim}.Of(text) }

// At each of these sizes, Sized makes a mark one step stronger.
const (
	MediumBytes = 200
	LargeBytes  = 2000
)

// Sized returns a mark in the ink, at the lightness that stands for a block of so many bytes.
func (i Ink) Sized(mark string, bytes int) Span {
	switch {
	case bytes < MediumBytes:
		return i.Dim(mark)
	case bytes < LargeBytes:
		return i.Of(mark)
	}
	return i.Bold(mark)
}
