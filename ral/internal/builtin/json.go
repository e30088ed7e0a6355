package builtin

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/exarch-go/exarch/internal/textfile"
	"github.com/exarch-go/exarch/ral/internal/eval"
	"github.com/exarch-go/exarch/ral/value"
)

// DecodeJSON reads one JSON value. Null becomes (), and an object a record.
func DecodeJSON(s string) (value.Value, error) {
	return newJSONReader(func(int) error { return nil }).read(s, 1)
}

func decodeJSON(t thread, s string) (value.Value, error) {
	meter := t.NewMeter()
	defer meter.Close()
	return newJSONReader(meter.Add).read(textfile.Lines(s), 1)
}

func decodeJSONLines(t thread, s string) (value.Value, error) {
	meter := t.NewMeter()
	defer meter.Close()
	var list values
	r := newJSONReader(meter.Add)
	number := 0
	for line := range strings.Lines(textfile.Lines(s)) {
		number++
		if strings.TrimSpace(line) == "" {
			continue
		}
		v, err := r.read(value.TrimLineEnd(line), number)
		if err != nil {
			return nil, err
		}
		list = append(list, v)
	}
	return value.NewList(list), nil
}

type jsonReader struct {
	*jsontext.Decoder
	count   func(size int) error // hears of the memory that each value takes, and may stop the reading
	names   []byte               // of the objects being read, each as it was written and then a 0
	members values               // of the arrays and objects being read
	// layouts lets objects with the same names in the same order, such as the rows of a table, share their keys.
	layouts map[string]value.Layout
	ints    value.Boxer[value.Int]
	texts   value.Boxer[value.String]
}

func newJSONReader(count func(size int) error) *jsonReader {
	return &jsonReader{Decoder: new(jsontext.Decoder), count: count, layouts: map[string]value.Layout{}}
}

// read decodes s, which must hold one value. Its errors count lines from firstLine.
func (r *jsonReader) read(s string, firstLine int) (value.Value, error) {
	s = strings.TrimPrefix(s, "\uFEFF")
	r.Reset(bytes.NewBufferString(s), jsontext.AllowDuplicateNames(true))
	v, err := r.value()
	if err == nil {
		_, err = r.ReadToken()
		if err == io.EOF {
			return v, nil
		}
		if err == nil {
			return nil, eval.Errorf("there is more than one JSON value").
				WithHelp("`from-jsonl` reads one from each line")
		}
	}

	if _, stopped := err.(*eval.Failure); stopped {
		return nil, err
	}
	offset := r.InputOffset()
	if syntactic, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		offset = syntactic.ByteOffset
		err = syntactic.Err
	} else if err == io.EOF {
		return nil, eval.Errorf("there is no JSON: the input is empty")
	}
	line := firstLine + strings.Count(s[:offset], "\n")
	return nil, eval.Errorf("malformed JSON on line %d: %v", line, err)
}

func (r *jsonReader) value() (value.Value, error) {
	if kind := r.PeekKind(); kind == '[' || kind == '{' {
		return r.collection(kind)
	}
	if err := r.count(itemSize); err != nil {
		return nil, err
	}
	raw, err := r.ReadValue()
	if err != nil {
		return nil, err
	}
	switch raw[0] {
	case 'n':
		return value.Unit{}, nil
	case 't', 'f':
		return value.Bool(raw[0] == 't'), nil
	case '"':
		return r.texts.Box(value.String(unquote(raw))), nil
	}
	if n, err := strconv.ParseInt(string(raw), 10, 64); err == nil {
		return r.ints.Box(value.Int(n)), nil
	}
	f, err := strconv.ParseFloat(string(raw), 64)
	if err != nil || !bytes.ContainsAny(raw, ".eE") {
		return nil, errors.New("the number " + string(raw[:min(len(raw), 40)]) + " is out of range")
	}
	return value.Float(f), nil
}

func unquote(raw []byte) string {
	if bytes.IndexByte(raw, '\\') < 0 {
		return string(raw[1 : len(raw)-1])
	}
	unquoted, _ := jsontext.AppendUnquote(nil, raw)
	return string(unquoted)
}

// collection reads an array or an object.
func (r *jsonReader) collection(opener jsontext.Kind) (value.Value, error) {
	if err := r.count(collectionSize); err != nil {
		return nil, err
	}
	firstName := len(r.names)
	firstMember := len(r.members)
	err := r.readMembers(opener)
	names := r.names[firstName:]
	members := r.members[firstMember:]
	r.names = r.names[:firstName]
	r.members = r.members[:firstMember]
	if err != nil {
		return nil, err
	}
	if opener == '[' {
		return value.NewList(slices.Clone(members)), nil
	}
	layout := r.layout(names)
	sorted := make(values, len(layout.Keys))
	for i, member := range members {
		sorted[layout.Places[i]] = member
	}
	return value.NewSorted(layout.Keys, sorted), nil
}

// readMembers reads from an opener to its closer, and appends what is between them to names and members.
func (r *jsonReader) readMembers(opener jsontext.Kind) error {
	closer := jsontext.Kind(']')
	if opener == '{' {
		closer = '}'
	}
	if _, err := r.ReadToken(); err != nil {
		return err
	}
	for r.PeekKind() != closer {
		if opener == '{' {
			name, err := r.ReadValue()
			if err != nil {
				return err
			}
			r.names = append(r.names, name...)
			r.names = append(r.names, 0)
		}
		member, err := r.value()
		if err != nil {
			return err
		}
		r.members = append(r.members, member)
	}
	_, err := r.ReadToken()
	return err
}

func (r *jsonReader) layout(names []byte) value.Layout {
	if layout, known := r.layouts[string(names)]; known {
		return layout
	}
	var written []string
	for name := range bytes.SplitSeq(names, []byte{0}) {
		if len(name) > 0 {
			written = append(written, unquote(name))
		}
	}
	layout := value.NewLayout(written)
	r.layouts[string(names)] = layout
	return layout
}

func fromJSONAt(t thread, args values) (value.Value, error) {
	whole, err := decoder(decodeJSON)(t, nil)
	if err != nil {
		return nil, err
	}
	path := args[0].(*value.List).Strings()
	v, missing := follow(whole, path)
	if missing >= 0 {
		return nil, eval.Errorf("the JSON has nothing at /%s", strings.Join(path[:missing+1], "/"))
	}
	return v, nil
}

func jsonOr(args values) value.Value {
	v, missing := follow(args[2], listOf(args[1]).Strings())
	if missing >= 0 || v == (value.Unit{}) {
		return args[0]
	}
	return v
}

// follow walks a path of keys and positions. It returns the step that is missing, or -1.
func follow(v value.Value, path []string) (_ value.Value, missing int) {
	for i, step := range path {
		var next value.Value
		switch v := v.(type) {
		case *value.Map:
			next, _ = v.Get(step)
		case *value.List:
			if n, err := strconv.Atoi(step); err == nil && 0 <= n && n < v.Len() {
				next = v.Items()[n]
			}
		}
		v = next
		if v == nil {
			return nil, i
		}
	}
	return v, -1
}

// AppendJSON appends a value as compact JSON. () is null, Bytes are an array of
// numbers, and a variant is {"tag", "payload"}.
func AppendJSON(to []byte, v value.Value) ([]byte, error) {
	w := jsonWriter{poller: value.Unstoppable{}, encoded: to}
	w.write(v, 0)
	return w.encoded, w.err
}

func appendJSON(t thread, to []byte, v value.Value) ([]byte, error) {
	w := jsonWriter{poller: t, encoded: to}
	w.write(v, 0)
	return w.encoded, w.err
}

func appendIndentedJSON(t thread, to []byte, v value.Value) ([]byte, error) {
	w := jsonWriter{poller: t, indented: true, encoded: to}
	w.write(v, 0)
	return w.encoded, w.err
}

// A jsonWriter stops at its first error, which it keeps in err.
type jsonWriter struct {
	poller   value.Poller
	indented bool
	encoded  []byte
	err      error
}

func (w *jsonWriter) raw(s string) { w.encoded = append(w.encoded, s...) }

// quoted replaces what is not UTF-8, which is the only thing that AppendQuote complains of.
func (w *jsonWriter) quoted(s string) { w.encoded, _ = jsontext.AppendQuote(w.encoded, s) }

func (w *jsonWriter) write(v value.Value, depth int) {
	if len(w.encoded) > value.MaxBytes || depth > value.MaxDepth {
		w.err = value.ErrTooLarge
		return
	}
	switch v := v.(type) {
	case value.Unit:
		w.raw("null")
	case value.String:
		w.quoted(string(v))
	case value.Bytes:
		w.bytes(v, depth)
	case *value.List:
		w.collection("[]", nil, v.Items(), depth)
	case *value.Map:
		w.collection("{}", v.Keys(), v.Values(), depth)
	case *value.Variant:
		w.collection("{}", []string{"tag", "payload"}, values{value.String(v.Tag), v.Payload}, depth)
	case value.Opaque:
		w.quoted(v.Describe())
	default:
		w.encoded = value.AppendText(w.encoded, v)
	}
}

func (w *jsonWriter) bytes(data value.Bytes, depth int) {
	w.raw("[")
	for i := 0; i < len(data) && w.startMember(i, depth); i++ {
		w.encoded = strconv.AppendInt(w.encoded, int64(data[i]), 10)
	}
	w.end("]", len(data), depth)
}

func (w *jsonWriter) collection(brackets string, keys []string, members values, depth int) {
	w.raw(brackets[:1])
	for i := 0; i < len(members) && w.startMember(i, depth); i++ {
		if keys != nil {
			w.quoted(keys[i])
			w.raw(":")
			if w.indented {
				w.raw(" ")
			}
		}
		w.write(members[i], depth+1)
	}
	w.end(brackets[1:], len(members), depth)
}

// startMember writes what comes before the member at a position. It reports whether writing may go on.
func (w *jsonWriter) startMember(position, depth int) bool {
	if w.err == nil {
		w.err = w.poller.Poll()
	}
	if len(w.encoded) > value.MaxBytes {
		w.err = value.ErrTooLarge
	}
	if w.err != nil {
		return false
	}
	if position > 0 {
		w.raw(",")
	}
	if w.indented {
		w.newLine(depth + 1)
	}
	return true
}

// end closes a collection of count members.
func (w *jsonWriter) end(bracket string, count, depth int) {
	if w.indented && count > 0 && w.err == nil {
		w.newLine(depth)
	}
	w.raw(bracket)
}

func (w *jsonWriter) newLine(depth int) {
	w.raw("\n")
	for range depth {
		w.raw("  ")
	}
}
