// Package screen makes text from outside safe to show: to a terminal, which
// would obey its control sequences, and to a model, which might obey its words.
// For the model this is advice. The grant is the boundary.
package screen

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// ForTerminal returns text that a terminal can only print. Control characters
// are shown, not removed, so that nothing can hide in an escape sequence.
func ForTerminal(text string) string {
	if isPlain(text) {
		return text
	}
	text, _ = reveal(strings.ReplaceAll(text, "\r\n", "\n"))
	return strings.ReplaceAll(text, "\r", "␍")
}

func isPlain(text string) bool {
	for i := range len(text) {
		if c := text[i]; c >= 0x7f || c < ' ' && c != '\n' && c != '\t' {
			return false
		}
	}
	return true
}

const (
	tagBase   = 0xE0000
	blackFlag = 0x1F3F4
)

func isTag(r rune) bool { return tagBase <= r && r <= tagBase+0x7F }

func isInvisible(r rune) bool {
	return unicode.In(r, unicode.Cc, unicode.Zl, unicode.Zp, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point) ||
		unicode.Is(unicode.Cf, r) && !unicode.Is(unicode.Prepended_Concatenation_Mark, r)
}

// shapes reports whether an invisible character does honest work after the two before it,
// as in emoji and in Persian and Indic scripts. A run of them could carry a message.
func shapes(r, previous, before rune) bool {
	const zeroWidthNonJoiner, zeroWidthJoiner, emojiStyle = 0x200C, 0x200D, 0xFE0F
	if previous == emojiStyle && r == zeroWidthJoiner {
		previous = before
	}
	if r == emojiStyle && strings.ContainsRune("0123456789#*", previous) {
		return true
	}
	joins := r == zeroWidthNonJoiner || r == zeroWidthJoiner || r == 0x200E || r == 0x200F || r == 0xFE0E || r == emojiStyle
	return previous >= utf8.RuneSelf && !isInvisible(previous) &&
		(joins || unicode.Is(unicode.Variation_Selector, r) && unicode.In(previous, unicode.Han, unicode.Mongolian))
}

// reveal spells out what would not be seen, and reports whether any of it could mislead a reader.
func reveal(text string) (shown string, misleading bool) {
	var out strings.Builder
	var previous, before rune
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		switch {
		case r == '\n' || r == '\t' || r == '\r' || ' ' <= r && r < 0x7f:
			out.WriteByte(byte(r))
		case r < ' ':
			out.WriteRune('␀' + r)
		case isTag(r):
			size = len(text) - len(strings.TrimLeftFunc(text, isTag))
			if previous == blackFlag && isRegion(text[:size]) {
				out.WriteString(text[:size])
				break
			}
			misleading = true
			out.WriteString("<hidden text: " + untag(text[:size]) + ">")
		case !isInvisible(r) || shapes(r, previous, before):
			out.WriteRune(r)
		default:
			misleading = misleading || unicode.Is(unicode.Bidi_Control, r) && r > 0x200F || isInvisible(previous) && isInvisible(before) && before > 0x7f
			fmt.Fprintf(&out, "<U+%04X>", r)
		}
		text, previous, before = text[size:], r, previous
	}
	return out.String(), misleading
}

func untag(tags string) string {
	return strings.Map(func(r rune) rune {
		r -= tagBase
		if r < ' ' || r == 0x7F {
			return -1
		}
		return r
	}, tags)
}

// isRegion recognises the only flags that are written with tags.
func isRegion(tags string) bool {
	code := untag(tags)
	return utf8.RuneCountInString(tags) == 6 && (code == "gbeng" || code == "gbsct" || code == "gbwls")
}
