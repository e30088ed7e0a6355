package eval

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/exarch-go/exarch/ral/diag"
	"github.com/exarch-go/exarch/ral/value"
)

// An origin is where a block, or a use of a decoder, is written.
type origin struct {
	program *Program
	position
}

// A position is a place in a program's source, which stays the same when the program is compiled again.
type position struct {
	file   string
	offset int
}

// A stored value is a letter, and then its parts. A block is stored as its
// unit, its place there, and the values that it captured by name, so that it
// does not depend on how this version compiles it.
const (
	storedUnit    = 'u'
	storedFalse   = 'f'
	storedTrue    = 't'
	storedInt     = 'i'
	storedFloat   = 'd'
	storedString  = 's'
	storedBytes   = 'b'
	storedList    = 'l'
	storedMap     = 'm'
	storedVariant = 'v'
	storedClosure = 'c'
	storedPartial = 'p'
	storedNative  = 'n'
	storedDecoder = 'j'
	storedWorker  = 'w'
	storedAgain   = 'r' // an earlier part, by number: values share parts
	storedLarge   = 'x' // the letter of its kind, and the id of its top piece: see archive.go
)

// maxEncoded is how many bytes one value may add to a store.
const maxEncoded = 2 * value.MaxBytes

var errMalformed = errors.New("a stored value is malformed")

// Encode returns a value as bytes. name is asked for the name of each program
// whose blocks are in it, and may be nil if the value is data.
func Encode(v value.Value, name func(*Program) (string, error)) ([]byte, error) {
	e := newEncoder(name, nil)
	e.value(v, 0)
	return e.encoded, e.err
}

// An encoder stops at its first error, which it keeps in err.
type encoder struct {
	name    func(*Program) (string, error)
	seen    map[value.Value]int
	encoded []byte
	err     error

	archive *Archive // takes the large parts; may be nil
	trees   []*Tree  // those parts
}

func newEncoder(name func(*Program) (string, error), archive *Archive) *encoder {
	return &encoder{name: name, seen: map[value.Value]int{}, archive: archive}
}

func (e *encoder) letter(c byte) { e.encoded = append(e.encoded, c) }
func (e *encoder) number(n int)  { e.encoded = binary.AppendVarint(e.encoded, int64(n)) }

func (e *encoder) text(s string) {
	e.number(len(s))
	e.encoded = append(e.encoded, s...)
}

func (e *encoder) origin(letter byte, o origin) {
	unit, err := e.name(o.program)
	e.err = errors.Join(e.err, err)
	e.letter(letter)
	e.text(unit)
	e.text(o.file)
	e.number(o.offset)
}

// values writes a count and then the values, each after its name if there are names.
func (e *encoder) values(names []string, values []value.Value, depth int) {
	e.number(len(values))
	for i := 0; i < len(values) && e.err == nil; i++ {
		if names != nil {
			e.text(names[i])
		}
		e.value(values[i], depth+1)
	}
}

func (e *encoder) value(v value.Value, depth int) {
	if len(e.encoded) > maxEncoded || depth > value.MaxDepth {
		e.err = value.ErrTooLarge
		return
	}
	if e.archive != nil && isLarge(v) {
		e.large(v, depth)
		return
	}
	switch v := v.(type) {
	case value.Unit:
		e.letter(storedUnit)
	case value.Bool:
		if v {
			e.letter(storedTrue)
		} else {
			e.letter(storedFalse)
		}
	case value.Int:
		e.letter(storedInt)
		e.encoded = binary.AppendVarint(e.encoded, int64(v))
	case value.Float:
		e.letter(storedFloat)
		e.encoded = binary.AppendVarint(e.encoded, int64(math.Float64bits(float64(v))))
	case value.String:
		e.letter(storedString)
		e.text(string(v))
	case value.Bytes:
		e.letter(storedBytes)
		e.text(string(v))
	default:
		if n, again := e.seen[v]; again {
			e.letter(storedAgain)
			e.number(n)
		} else {
			e.seen[v] = len(e.seen)
			e.compound(v, depth)
		}
	}
}

func (e *encoder) compound(v value.Value, depth int) {
	switch v := v.(type) {
	case *value.List:
		e.letter(storedList)
		e.values(nil, v.Items(), depth)
	case *value.Map:
		e.letter(storedMap)
		e.values(v.Keys(), v.Values(), depth)
	case *value.Variant:
		e.letter(storedVariant)
		e.text(v.Tag)
		e.value(v.Payload, depth+1)
	case *Closure:
		e.origin(storedClosure, v.compiled.origin)
		e.values(v.compiled.names, v.captured, depth)
	case *Partial:
		e.letter(storedPartial)
		e.value(v.fn, depth+1)
		e.values(nil, v.args, depth)
	case *Worker:
		e.letter(storedWorker)
		e.text(v.Title)
	case *Native:
		if v.decodes != nil {
			e.origin(storedDecoder, v.origin)
		} else {
			e.letter(storedNative)
			e.text(v.Name)
		}
	}
}

// A Linker finds the code that stored blocks refer to.
type Linker interface {

	// Program returns the program that was given this name when it was encoded.
	Program(name string) (*Program, error)
	// Native returns nil if there is no such function.
	Native(name string) *Native
}

// Decode reads what Encode wrote. linker may be nil if the value is data. A worker comes back cancelled.
func Decode(encoded []byte, linker Linker) (value.Value, error) {
	d := &decoder{linker: linker, rest: encoded}
	v := d.value(0)
	return v, d.err
}

// A decoder stops at its first error, which it keeps in err.
type decoder struct {
	linker  Linker
	archive *ArchiveReader // may be nil
	rest    []byte
	seen    []value.Value
	err     error
}

// require records an error unless sound is true. It reports whether decoding may go on.
func (d *decoder) require(sound bool) bool {
	if !sound && d.err == nil {
		d.err = errMalformed
	}
	return d.err == nil
}

func (d *decoder) number() int64 {
	n, size := binary.Varint(d.rest)
	if d.require(size > 0) {
		d.rest = d.rest[size:]
	}
	return n
}

// length reads a count of things that each take at least a byte.
func (d *decoder) length() int {
	if n := d.number(); d.require(0 <= n && n <= int64(len(d.rest))) {
		return int(n)
	}
	return 0
}

func (d *decoder) text() string {
	n := d.length()
	text := string(d.rest[:n])
	d.rest = d.rest[n:]
	return text
}

func (d *decoder) values(named bool, depth int) (names []string, values []value.Value) {
	count := d.length()
	for len(values) < count && d.err == nil {
		if named {
			names = append(names, d.text())
		}
		values = append(values, d.value(depth+1))
	}
	return names, values
}

func (d *decoder) value(depth int) value.Value {
	if !d.require(len(d.rest) > 0 && depth <= value.MaxDepth) {
		return nil
	}
	letter := d.rest[0]
	d.rest = d.rest[1:]
	switch letter {
	case storedUnit:
		return value.Unit{}
	case storedFalse, storedTrue:
		return value.Bool(letter == storedTrue)
	case storedInt:
		return value.Int(d.number())
	case storedFloat:
		return value.Float(math.Float64frombits(uint64(d.number())))
	case storedString:
		return value.String(d.text())
	case storedBytes:
		return value.Bytes(d.text())
	case storedLarge:
		return d.large(depth)
	case storedAgain:
		if n := d.number(); d.require(0 <= n && n < int64(len(d.seen)) && d.seen[n] != nil) {
			return d.seen[n]
		}
		return nil
	}

	// Parts are numbered as they start, so this one's number is taken before its own parts are read.
	number := len(d.seen)
	d.seen = append(d.seen, nil)
	v := d.compound(letter, depth)
	d.seen[number] = v
	return v
}

func (d *decoder) compound(letter byte, depth int) value.Value {
	switch letter {
	case storedList:
		_, items := d.values(false, depth)
		return value.NewList(items)
	case storedMap:
		return value.NewSorted(d.values(true, depth))
	case storedVariant:
		return &value.Variant{Tag: d.text(), Payload: d.value(depth + 1)}
	case storedPartial:
		p := &Partial{fn: d.value(depth + 1)}
		_, p.args = d.values(false, depth)
		return p
	case storedWorker:
		return cancelledWorker(d.text())
	}
	isCode := letter == storedNative || letter == storedDecoder || letter == storedClosure
	if !d.require(isCode && d.linker != nil) {
		return nil
	}
	return d.code(letter, depth)
}

// code reads a builtin or a block, and has the linker find what it runs.
func (d *decoder) code(letter byte, depth int) value.Value {
	name := d.text()
	if letter == storedNative {
		native := d.linker.Native(name)
		if native == nil && d.err == nil {
			d.err = fmt.Errorf("there is no longer a function `%s`", name)
		}
		return native
	}
	at := position{file: d.text(), offset: int(d.number())}
	program, err := d.linker.Program(name)
	d.err = errors.Join(d.err, err)
	if d.err != nil {
		return nil
	}
	if letter == storedDecoder {
		d.require(program.decoders[at] != nil)
		return program.decoders[at]
	}
	compiled := program.blocks[at]
	if !d.require(compiled != nil) {
		return nil
	}
	closure := compiled.newClosure()
	d.seen[len(d.seen)-1] = closure // it may have captured itself
	names, values := d.values(true, depth)
	for i, name := range compiled.names {
		if stored := slices.Index(names, name); d.require(stored >= 0) {
			closure.captured[i] = values[stored]
		}
	}
	return closure
}

// cancelledWorker stands in for a worker that was stored.
func cancelledWorker(title string) *Worker {
	w := &Worker{Title: title, Owner: "session", done: make(chan struct{}), failure: stopped(Cancelled)}
	w.failure.Help = "workers do not survive a resume or a rewind; spawn it again"
	w.failure.Source = diag.NewSource("worker", title)
	w.ctx, w.cancel = context.WithCancelCause(context.Background())
	w.bufferOutput()
	w.Cancel()
	close(w.done)
	return w
}
