package paint

import (
	"fmt"
	"strconv"
	"strings"
)

// A Theme draws rows for one kind of terminal.
type Theme uint8

// The themes.
const (
	// Unstyled is for output that is not a terminal.
	Unstyled Theme = iota
	// Mono has effects, but no colour.
	Mono
	// Basic uses the terminal's own 16 colours, which suit its background whatever that is.
	Basic
	// Dark and Light use exact colours, and are named for the background that they suit.
	Dark
	Light
	// Dark256 is Dark for a palette of 256 colours, which has no dark red or green that text can be read on.
	Dark256
)

// ThemeFor returns the theme for output that does not ask the terminal about itself.
func ThemeFor(isTerminal bool, getenv func(string) string) Theme {
	switch {
	case !isTerminal || getenv("TERM") == "dumb":
		return Unstyled
	case getenv("NO_COLOR") != "":
		return Mono
	}
	return Basic
}

// These are parameters of SGR, the escape sequence that sets how text looks.
const (
	sgrRed     = 31
	sgrGreen   = 32
	sgrYellow  = 33
	sgrBlue    = 34
	sgrMagenta = 35
	sgrCyan    = 36
	// An exact colour follows each of these two.
	sgrForeground = 38
	sgrBackground = 48
)

// attrParameters has the parameter for each bit of an Attr, from the lowest.
var attrParameters = [...]string{";1", ";2", ";3", ";4", ";7", ";9"}

// An rgb is a colour, written as 0xRRGGBB.
type rgb uint32

const (
	black     rgb = 0x000000
	nearBlack rgb = 0x101010
	white     rgb = 0xffffff

	// A dim colour goes this far toward the page's, and a bold one this far away from it.
	dimPercent  = 40
	boldPercent = 20
)

// A colour is how an ink or a background looks in each theme that has colours.
type colour struct {
	basic       int
	dark, light rgb
}

// Each of these has a contrast of 4.5 or more on its theme's black or white.
var inkColours = [...]colour{
	Faint:   {dark: 0x8b919c, light: 0x69707a},
	Good:    {basic: sgrGreen, dark: 0x7fcf8e, light: 0x1a7a36},
	Bad:     {basic: sgrRed, dark: 0xf58282, light: 0xc22a2a},
	Warn:    {basic: sgrYellow, dark: 0xe6b95c, light: 0x8f5f00},
	Keyword: {basic: sgrMagenta, dark: 0xc9a0f0, light: 0x7d3cc4},
	Literal: {basic: sgrGreen, dark: 0xa6cf98, light: 0x2b6e3f},
	Number:  {basic: sgrYellow, dark: 0xeaa877, light: 0xa84b08},
	Name:    {basic: sgrCyan, dark: 0x7cc7dd, light: 0x0b6a88},
	Accent:  {basic: sgrBlue, dark: 0x7aaefc, light: 0x1f5fd0},

	firstChildHue + 0: {basic: sgrMagenta, dark: 0xe596d8, light: 0xa8309a},
	firstChildHue + 1: {basic: sgrCyan, dark: 0x55cfc0, light: 0x08766c},
	firstChildHue + 2: {basic: sgrYellow, dark: 0xf0a060, light: 0xb04e00},
	firstChildHue + 3: {basic: sgrGreen, dark: 0xb5cf60, light: 0x587400},
	firstChildHue + 4: {basic: sgrMagenta, dark: 0xae9dff, light: 0x6446d8},
}

var backgroundColours = [...]colour{
	Raised:  {dark: 0x2b2f38, light: 0xeceef2},
	Added:   {dark: 0x17361f, light: 0xdcf7e1},
	Removed: {dark: 0x431d20, light: 0xffe3e1},
}

// Draw returns a row as a terminal should be sent it.
func (t Theme) Draw(row Row) string {
	var out strings.Builder
	for _, span := range row.spans {
		if span.Text == "" {
			continue
		}
		parameters := strings.TrimPrefix(t.parameters(span.Style), ";")
		if parameters == "" {
			out.WriteString(span.Text)
		} else {
			out.WriteString("\x1b[" + parameters + "m" + span.Text + "\x1b[m")
		}
	}
	return out.String()
}

// parameters returns the parameters of SGR for a style, each after a semicolon.
func (t Theme) parameters(style Style) string {
	switch t {
	case Mono:
		return monoParameters(style)
	case Basic:
		return basicParameters(withDiffAsInk(style))
	case Dark, Light:
		return t.exactParameters(style)
	case Dark256:
		return Dark.exactParameters(withDiffAsInk(style))
	}
	return ""
}

// withDiffAsInk colours the text of a diff's line, in place of its background.
func withDiffAsInk(style Style) Style {
	switch style.Background {
	case Added:
		return Style{Ink: Good, Attr: style.Attr}
	case Removed:
		return Style{Ink: Bad, Attr: style.Attr}
	}
	return style
}

func monoParameters(style Style) string {
	if style.Ink == Faint {
		style.Attr |= Dim
	}
	return style.Attr.parameters()
}

func basicParameters(style Style) string {
	if style.Ink == Plain || style.Ink == Faint {
		return monoParameters(style)
	}
	return ";" + strconv.Itoa(inkColours[style.Ink].basic) + style.Attr.parameters()
}

// exactParameters is for Dark and Light.
func (t Theme) exactParameters(style Style) (parameters string) {
	if style.Ink != Plain {
		parameters = t.inkColour(style).parameters(sgrForeground)
		style.Attr &^= Dim // the colour is dim already
	}
	if style.Background != NoBackground {
		parameters += t.choose(backgroundColours[style.Background]).parameters(sgrBackground)
	}
	return parameters + style.Attr.parameters()
}

func (t Theme) inkColour(style Style) rgb {
	ink := t.choose(inkColours[style.Ink])
	switch {
	case style.Attr&Dim != 0:
		page := t.choose(colour{dark: nearBlack, light: white})
		return ink.toward(page, dimPercent)
	case style.Attr&Bold != 0:
		oppositeOfPage := t.choose(colour{dark: white, light: black})
		return ink.toward(oppositeOfPage, boldPercent)
	}
	return ink
}

func (t Theme) choose(c colour) rgb {
	if t == Light {
		return c.light
	}
	return c.dark
}

func (a Attr) parameters() (parameters string) {
	for bit, parameter := range attrParameters {
		if a&(1<<bit) != 0 {
			parameters += parameter
		}
	}
	return parameters
}

func (c rgb) channels() (red, green, blue int) {
	return int(c >> 16 & 0xff), int(c >> 8 & 0xff), int(c & 0xff)
}

// toward mixes some of another colour in.
func (c rgb) toward(goal rgb, percent int) rgb {
	mix := func(from, to int) rgb { return rgb(from + (to-from)*percent/100) }
	red, green, blue := c.channels()
	goalRed, goalGreen, goalBlue := goal.channels()
	return mix(red, goalRed)<<16 | mix(green, goalGreen)<<8 | mix(blue, goalBlue)
}

// parameters sets the foreground or the background to this colour.
func (c rgb) parameters(layer int) string {
	red, green, blue := c.channels()
	return fmt.Sprintf(";%d;2;%d;%d;%d", layer, red, green, blue)
}
