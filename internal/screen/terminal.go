// Package screen makes text from outside safe to show: to a terminal, which
// would obey its control sequences, and to a model, which might obey its words.
// For the model this is only advice. The grant is what holds.
//
// [ForTerminal] and [ForModel] both spell out the characters that a reader would not see.
// [Rendered] is for a program's output, whose colours and progress bars are of no use as text.
package screen

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	asciiDelete        = 0x7F
	zeroWidthNonJoiner = 0x200C
	zeroWidthJoiner    = 0x200D
	leftToRightMark    = 0x200E
	rightToLeftMark    = 0x200F
	textStyle          = 0xFE0E
	emojiStyle         = 0xFE0F
	blackFlag          = 0x1F3F4
	// tagBase is where the tags start, which are an invisible copy of ASCII.
	tagBase = 0xE0000
	// regionTagCount is how many tags follow the black flag in a region's flag: five letters, and one that ends them.
	regionTagCount = 6
)

// ForTerminal returns text that a terminal can only print. Control characters
// are shown, not removed, so that nothing can hide in an escape sequence.
func ForTerminal(text string) string {
	if isPlainASCII(text) {
		return text
	}
	text, _ = reveal(strings.ReplaceAll(text, "\r\n", "\n"))
	return strings.ReplaceAll(text, "\r", "␍")
}

func isPrintableASCII(r rune) bool { return ' ' <= r && r < asciiDelete }

// isPlainASCII reports whether text has only printable ASCII, newlines and tabs.
func isPlainASCII(text string) bool {
	for i := range len(text) {
		if c := text[i]; !isPrintableASCII(rune(c)) && c != '\n' && c != '\t' {
			return false
		}
	}
	return true
}

// controlPicture returns the symbol that stands for an ASCII control character, such as ␛.
func controlPicture(control rune) rune { return '␀' + control }

// reveal spells out what would not be seen, and reports whether any of it could mislead a reader.
func reveal(text string) (shown string, misleading bool) {
	var out strings.Builder
	var previous, beforePrevious rune
	for text != "" {
		r, size := utf8.DecodeRuneInString(text)
		switch {
		case isPrintableASCII(r), r == '\n', r == '\t', r == '\r':
			out.WriteByte(byte(r))
		case r < ' ':
			out.WriteRune(controlPicture(r))
		case isTag(r):
			size = len(text) - len(strings.TrimLeftFunc(text, isTag))
			if tags := text[:size]; previous == blackFlag && isRegionCode(tags) {
				out.WriteString(tags)
			} else {
				out.WriteString("<hidden text: " + decodeTags(tags) + ">")
				misleading = true
			}
		case !isInvisible(r), shapesVisibleText(r, previous, beforePrevious):
			out.WriteRune(r)
		default:
			fmt.Fprintf(&out, "<U+%04X>", r)
			misleading = misleading || reordersText(r) || isInvisibleRun(previous, beforePrevious)
		}
		text = text[size:]
		beforePrevious = previous
		previous = r
	}
	return out.String(), misleading
}

func isInvisible(r rune) bool {
	if unicode.In(r, unicode.Cc, unicode.Zl, unicode.Zp) {
		return true
	}
	if unicode.In(r, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point) {
		return true
	}
	// Of the formatting characters, only a few Arabic signs are drawn.
	return unicode.Is(unicode.Cf, r) && !unicode.Is(unicode.Prepended_Concatenation_Mark, r)
}

// reordersText reports whether r can make a stretch of text read in another order than it is stored in.
func reordersText(r rune) bool { return r > rightToLeftMark && unicode.Is(unicode.Bidi_Control, r) }

// isInvisibleRun reports whether an invisible character follows two more. A run of them could carry a message.
func isInvisibleRun(previous, beforePrevious rune) bool {
	return isInvisible(previous) && isInvisible(beforePrevious) && beforePrevious >= utf8.RuneSelf
}

// shapesVisibleText reports whether an invisible character changes how the
// visible one before it is drawn, as in emoji and in Persian and Indic scripts.
func shapesVisibleText(r, previous, beforePrevious rune) bool {
	base := previous
	if previous == emojiStyle && r == zeroWidthJoiner {
		base = beforePrevious
	}
	isKeycap := r == emojiStyle && strings.ContainsRune("0123456789#*", base)
	if isKeycap {
		return true
	}
	if base < utf8.RuneSelf || isInvisible(base) {
		return false
	}
	switch r {
	case zeroWidthNonJoiner, zeroWidthJoiner, leftToRightMark, rightToLeftMark, textStyle, emojiStyle:
		return true
	}
	return unicode.Is(unicode.Variation_Selector, r) && unicode.In(base, unicode.Han, unicode.Mongolian)
}

func isTag(r rune) bool { return tagBase <= r && r <= tagBase+asciiDelete }

// decodeTags returns the printable ASCII that some tags stand for.
func decodeTags(tags string) string {
	var text strings.Builder
	for _, tag := range tags {
		if r := tag - tagBase; isPrintableASCII(r) {
			text.WriteRune(r)
		}
	}
	return text.String()
}

// isRegionCode recognises the only flags that are written with tags: those of England, Scotland and Wales.
func isRegionCode(tags string) bool {
	switch decodeTags(tags) {
	case "gbeng", "gbsct", "gbwls":
		return utf8.RuneCountInString(tags) == regionTagCount
	}
	return false
}
