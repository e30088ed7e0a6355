// Package paint is the visual language that the terminal and headless progress
// share: the marks of the rail, the colours, and text laid out in cells.
//
// Text goes in as a Line, which may hold anything. Only Wrap, Break and Fit make
// the Rows that a Theme draws, and they spell out every control character, so
// nothing that a model or a program wrote can reach a terminal as a command.
package paint

import (
	"fmt"
	"hash/fnv"
	"strconv"
	"strings"
)

// The marks of the rail. Each kind of block has a shape, so none depends on hue.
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

// An Ink is what a colour is for. The Theme chooses the colour.
type Ink uint8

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
	Accent // also the root agent's hue; its children's follow
	hues   = 5
)

// Hue is an agent's ink. Names that differ only in a final digit get different ones.
func Hue(agent string) Ink {
	if agent == "" {
		return Accent
	}
	h := fnv.New32a()
	h.Write([]byte(agent[:len(agent)-1]))
	return Accent + 1 + Ink((h.Sum32()%hues+uint32(agent[len(agent)-1]))%hues)
}

// A Ground is what a background is for. Where a diff cannot have one, its lines are inked instead.
type Ground uint8

const (
	Bare Ground = iota
	Raised
	Added
	Removed
)

// An Attr is a set of the effects that need no colour.
type Attr uint8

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
	Ink    Ink
	Ground Ground
	Attr   Attr
}

// Sized is an ink at the lightness that stands for so many bytes.
func (i Ink) Sized(bytes int) Style {
	switch {
	case bytes < 200:
		return Style{Ink: i, Attr: Dim}
	case bytes < 2000:
		return Style{Ink: i}
	}
	return Style{Ink: i, Attr: Bold}
}

// Of writes text in an ink.
func (i Ink) Of(text string) Span { return Span{text, Style{Ink: i}} }

// Bold writes bold text in an ink.
func (i Ink) Bold(text string) Span { return Span{text, Style{Ink: i, Attr: Bold}} }

// A Theme draws rows for one kind of terminal.
type Theme uint8

const (
	Unstyled Theme = iota // not a terminal
	Mono                  // no colour
	Basic                 // the terminal's own 16 colours, which suit its background whatever that is
	Dark
	Light
	Dark256 // that palette has no dark red or green that text can be read on
)

type rgb uint32

// Inks for Basic, Dark and Light. Those for text have a contrast of 4.5 or more on black and on white.
var inks = [...]struct {
	basic       int
	dark, light rgb
}{
	Faint: {0, 0x8b919c, 0x69707a}, Good: {32, 0x7fcf8e, 0x1a7a36}, Bad: {31, 0xf58282, 0xc22a2a}, Warn: {33, 0xe6b95c, 0x8f5f00},
	Keyword: {35, 0xc9a0f0, 0x7d3cc4}, Literal: {32, 0xa6cf98, 0x2b6e3f}, Number: {33, 0xeaa877, 0xa84b08}, Name: {36, 0x7cc7dd, 0x0b6a88},
	Accent: {34, 0x7aaefc, 0x1f5fd0},
	{35, 0xe596d8, 0xa8309a}, {36, 0x55cfc0, 0x08766c}, {33, 0xf0a060, 0xb04e00}, {32, 0xb5cf60, 0x587400}, {35, 0xae9dff, 0x6446d8},
}

var grounds = [...]struct{ dark, light rgb }{
	Raised:  {0x2b2f38, 0xeceef2},
	Added:   {0x17361f, 0xdcf7e1},
	Removed: {0x431d20, 0xffe3e1},
}

func (c rgb) toward(goal rgb, percent int) (mixed rgb) {
	for shift := 0; shift < 24; shift += 8 {
		from, to := int(c>>shift&0xff), int(goal>>shift&0xff)
		mixed |= rgb(from+(to-from)*percent/100) << shift
	}
	return mixed
}

func (c rgb) code(kind int) string {
	return fmt.Sprintf(";%d;2;%d;%d;%d", kind, c>>16&0xff, c>>8&0xff, c&0xff)
}

// codes gives a style's parameters of SGR, each after a semicolon.
func (t Theme) codes(s Style) (codes string) {
	if (t == Basic || t == Dark256) && s.Ground >= Added {
		s.Ink = map[Ground]Ink{Added: Good, Removed: Bad}[s.Ground]
		s.Ground = Bare
	}
	if t == Dark256 {
		t = Dark
	}
	switch {
	case t == Unstyled:
		return ""
	case t < Dark && s.Ink == Faint:
		s.Attr |= Dim
	case t == Basic && s.Ink != Plain:
		codes = ";" + strconv.Itoa(inks[s.Ink].basic)
	case t >= Dark && s.Ink != Plain:
		ink := inks[s.Ink].dark
		page := rgb(0x101010)
		far := rgb(0xffffff)
		if t == Light {
			ink = inks[s.Ink].light
			page = 0xffffff
			far = 0
		}
		if s.Attr&Dim != 0 {
			ink = ink.toward(page, 40)
			s.Attr = s.Attr &^ Dim
		} else if s.Attr&Bold != 0 {
			ink = ink.toward(far, 20)
		}
		codes = ink.code(38)
	}
	if s.Ground != Bare && t == Dark {
		codes += grounds[s.Ground].dark.code(48)
	} else if s.Ground != Bare && t == Light {
		codes += grounds[s.Ground].light.code(48)
	}
	for bit, code := range [...]string{";1", ";2", ";3", ";4", ";7", ";9"} {
		if s.Attr&(1<<bit) != 0 {
			codes += code
		}
	}
	return codes
}

// Draw gives a row as a terminal should be sent it.
func (t Theme) Draw(row Row) string {
	var b strings.Builder
	for _, span := range row.spans {
		if codes := t.codes(span.Style); codes != "" && span.Text != "" {
			b.WriteString("\x1b[" + codes[1:] + "m" + span.Text + "\x1b[m")
		} else {
			b.WriteString(span.Text)
		}
	}
	return b.String()
}

// ThemeFor is the theme of output that does not ask the terminal about itself.
func ThemeFor(terminal bool, getenv func(string) string) Theme {
	switch {
	case !terminal || getenv("TERM") == "dumb":
		return Unstyled
	case getenv("NO_COLOR") != "":
		return Mono
	}
	return Basic
}
