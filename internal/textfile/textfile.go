// Package textfile turns the bytes of a file into text, however an editor saved it. A byte order mark names the
// encoding, and a file without one is UTF-8. Nothing is guessed.
//
// [Decode] is for settings, where a wrong byte is an error. [DecodeLossy] is for prose, where it is no reason to
// lose the rest. [DecodeExact] is for a file that will be written back.
package textfile

import (
	"bytes"
	"errors"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
)

// BOM is the byte order mark, as UTF-8.
const BOM = "\uFEFF"

// Decode returns data as UTF-8, with no byte order mark and lines that end in LF.
// The error's text is meant to follow the file's name.
func Decode(data []byte) (string, error) {
	text, _ := DecodeExact(data)
	if !utf8.ValidString(text) || strings.Contains(text, "\x00") {
		return "", errors.New("is not UTF-8 text; save it as UTF-8")
	}
	return normalize(text), nil
}

// DecodeLossy is like [Decode], but puts U+FFFD in the place of bytes that are not text.
func DecodeLossy(data []byte) string {
	text, _ := DecodeExact(data)
	return normalize(strings.ToValidUTF8(text, "\uFFFD"))
}

func normalize(text string) string {
	return strings.ReplaceAll(CRToLF(strings.TrimPrefix(text, BOM)), "\r\n", "\n")
}

// DecodeExact returns data with its byte order mark, line endings and any stray bytes kept. UTF-16 alone is
// converted, and then its encoding is returned too.
func DecodeExact(data []byte) (text string, utf16 encoding.Encoding) {
	utf16 = UTF16(data)
	if utf16 != nil {
		data, _ = utf16.NewDecoder().Bytes(data) // it replaces what is invalid, and never fails
	}
	return string(data), utf16
}

// UTF16 returns the encoding that a byte order mark at the start of data names, or nil if that is not UTF-16.
// The encoding treats the mark as an ordinary character.
func UTF16(data []byte) encoding.Encoding {
	switch {
	case bytes.HasPrefix(data, []byte{0xff, 0xfe}):
		return unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	case bytes.HasPrefix(data, []byte{0xfe, 0xff}):
		return unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
	}
	return nil
}
