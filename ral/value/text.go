package value

import (
	"math"
	"strconv"
	"strings"
	"unicode"
)

// Format returns the text form of v, as `str` and `echo` give it: strings are
// unquoted at any depth.
func Format(v Value) (string, error) { return FormatPolling(Unstoppable{}, v) }

// FormatPolling is Format, but ends with the error of poller if it has one.
func FormatPolling(poller Poller, v Value) (string, error) {
	switch v := v.(type) {
	case String:
		return string(v), nil
	case Int:
		return strconv.FormatInt(int64(v), 10), nil
	}
	p := printer{poller: poller, limit: MaxBytes}
	p.print(v, 0)
	return p.String(), p.err
}

// Text is Format for display: a value that is too large is cut short with an ellipsis.
func Text(v Value) string {
	text, err := Format(v)
	if err != nil {
		text += "…"
	}
	return text
}

// Source returns v as it would be written in ral, cut short with an ellipsis
// after about limit bytes.
func Source(v Value, limit int) string {
	p := printer{poller: Unstoppable{}, limit: limit, quote: true}
	p.print(v, 0)
	if p.err != nil {
		p.WriteString("…")
	}
	return p.String()
}

// SourcePolling returns all of v as it would be written in ral. It ends with the error of poller if that has one.
func SourcePolling(poller Poller, v Value) (string, error) {
	p := printer{poller: poller, limit: MaxBytes, quote: true}
	p.print(v, 0)
	return p.String(), p.err
}

// A printer writes a value as text, and stops with err once it passes its limit in bytes.
type printer struct {
	strings.Builder
	poller Poller
	limit  int
	quote  bool
	err    error
}

func (p *printer) print(v Value, depth int) {
	if p.Len() > p.limit || depth > MaxDepth {
		p.err = ErrTooLarge
	}
	if p.err != nil {
		return
	}
	switch v := v.(type) {
	case Unit:
		p.WriteString("()")
	case Bool:
		p.WriteString(strconv.FormatBool(bool(v)))
	case Int:
		p.WriteString(strconv.FormatInt(int64(v), 10))
	case Float:
		p.WriteString(FormatFloat(float64(v)))
	case String:
		p.text(string(v))
	case Bytes:
		p.text(strings.ToValidUTF8(string(v), "\uFFFD"))
	case *List:
		p.collection(nil, v.Items(), depth)
	case *Map:
		if v.Len() == 0 {
			p.WriteString("[:]")
		} else {
			p.collection(v.Keys(), v.Values(), depth)
		}
	case *Variant:
		p.WriteString("`" + v.Tag)
		if v.Payload != (Unit{}) {
			p.WriteByte(' ')
			p.print(v.Payload, depth+1)
		}
	case Opaque:
		p.WriteString(v.Describe())
	}
}

func (p *printer) text(s string) {
	if len(s) > p.limit {
		s = strings.ToValidUTF8(s[:p.limit], "")
		p.err = ErrTooLarge
	}
	if p.quote {
		p.quoted(s)
	} else {
		p.WriteString(s)
	}
}

// collection prints a list, or with keys a record.
func (p *printer) collection(keys []string, items []Value, depth int) {
	p.WriteByte('[')
	for i, item := range items {
		if i > 0 {
			p.WriteString(", ")
		}
		if keys != nil {
			if IsName(keys[i]) {
				p.WriteString(keys[i])
			} else {
				p.text(keys[i])
			}
			p.WriteString(": ")
		}
		p.print(item, depth+1)
		if p.err == nil {
			p.err = p.poller.Poll()
		}
		if p.err != nil {
			return
		}
	}
	p.WriteByte(']')
}

// FormatFloat returns the shortest numeral that reads back as the Float f.
func FormatFloat(f float64) string {
	size := math.Abs(f)
	needsExponent := size != 0 && (size >= 1e16 || size < 1e-5)
	if !needsExponent {
		return withPoint(strconv.FormatFloat(f, 'f', -1, 64))
	}
	digits, exponent, _ := strings.Cut(strconv.FormatFloat(f, 'e', -1, 64), "e")
	power, _ := strconv.Atoi(exponent)
	return withPoint(digits) + "e" + strconv.Itoa(power)
}

func withPoint(digits string) string {
	if strings.Contains(digits, ".") {
		return digits
	}
	return digits + ".0"
}

// Quote returns a string literal that reads back as s.
func Quote(s string) string {
	p := printer{poller: Unstoppable{}}
	p.quoted(s)
	return p.String()
}

func (p *printer) quoted(s string) {
	if strings.ContainsFunc(s, needsEscape) {
		p.escaped(s)
		return
	}
	hashes := ""
	if strings.Contains(s, "'") {
		hashes = "#"
		for strings.Contains(s, hashes) {
			hashes += hashes
		}
	}
	p.WriteString(hashes + "'" + s + "'" + hashes)
}

func needsEscape(r rune) bool { return unicode.IsControl(r) && r != '\n' && r != '\t' }

// escaped writes s in double quotes, which alone can hold control characters.
func (p *printer) escaped(s string) {
	p.WriteByte('"')
	for i, r := range s {
		if err := p.poller.Poll(); err != nil {
			p.err = err
			return
		}
		switch {
		case strings.ContainsRune("\\\"$!`", r), r == '~' && i == 0:
			p.WriteString(`\` + string(r))
		case r == '\r':
			p.WriteString(`\r`)
		case r == '\n':
			p.WriteString(`\n`)
		case needsEscape(r):
			p.WriteString(`\u{` + strconv.FormatInt(int64(r), 16) + "}")
		default:
			p.WriteRune(r)
		}
	}
	p.WriteByte('"')
}

// IsName reports whether s can be written bare as a name, a tag or a key.
func IsName(s string) bool { return s != "" && NameLength(s) == len(s) }

// NameLength returns the length of the name that s starts with.
func NameLength(s string) int {
	for i := range len(s) {
		c := s[i]
		startsName := ('a' <= c && c <= 'z') || ('A' <= c && c <= 'Z') || c == '_'
		if startsName {
			continue
		}
		continuesName := c == '-' || ('0' <= c && c <= '9')
		if i == 0 || !continuesName {
			return i
		}
	}
	return len(s)
}

// ParseNumeral returns the Int or Float that text spells, or nil if it is not a numeral.
func ParseNumeral(text string) Value {
	unsigned := text
	if text != "" && (text[0] == '+' || text[0] == '-') {
		unsigned = text[1:]
	}
	// strconv also reads hexadecimal, underscores and "inf", which are words in ral.
	if unsigned == "" || unsigned[0] > '9' || strings.Trim(unsigned, "0123456789.eE+-") != "" {
		return nil
	}
	if strings.Contains(text, ".") {
		if f, err := strconv.ParseFloat(text, 64); err == nil {
			return Float(f)
		}
		return nil
	}
	if n, err := strconv.ParseInt(text, 10, 64); err == nil {
		return Int(n)
	}
	return nil
}

// AppendText appends the text form of v.
func AppendText(text []byte, v Value) []byte {
	switch v := v.(type) {
	case String:
		return append(text, v...)
	case Int:
		return strconv.AppendInt(text, int64(v), 10)
	}
	return append(text, Text(v)...)
}

// TrimLineEnd drops one final LF or CRLF.
func TrimLineEnd(line string) string {
	if line, ended := strings.CutSuffix(line, "\n"); ended {
		return strings.TrimSuffix(line, "\r")
	}
	return line
}
