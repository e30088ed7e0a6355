// Package value holds ral's run-time values. All of them are immutable, so
// forks, workers and sub-agents share them without copying.
//
// The plain values are Go types that convert directly, as in String("a") and
// Int(1). Make a list with NewList or Strings, a record or a Map with
// NewRecord, and a variant with Tag, Some or a Variant literal. Format and
// Source turn any value into text.
package value

// A Value is one of this package's types, or an Opaque.
type Value interface {
	// TypeName names the value's type as diagnostics do.
	TypeName() string
}

// An Opaque is a value that is not data: a block or a worker's handle.
type Opaque interface {
	Value
	// Describe returns the text that stands for the value when it is printed.
	Describe() string
}

// Limits on one value. Past them an operation fails instead of exhausting memory.
const (
	MaxBytes = 256 << 20 // of a String or Bytes
	MaxItems = 1 << 25   // of a List
	MaxDepth = 100_000   // of nesting, when a value is printed or compared
)

// A Poller lets long work be stopped. Values share parts, so comparing or printing a small one can take very long.
type Poller interface {
	// Poll returns an error if the work should end, and must be cheap.
	Poll() error
}

// Unstoppable is the Poller of work that nothing stops.
type Unstoppable struct{}

// Poll returns nil.
func (Unstoppable) Poll() error { return nil }

type (
	// Unit is (), the value of something that has none.
	Unit struct{}
	// A Bool is true or false.
	Bool bool
	// An Int is a whole number of 64 bits. Arithmetic that overflows it fails.
	Int int64
	// A Float is a finite number with a fraction.
	Float float64
	// A String is text in UTF-8.
	String string
	// Bytes is a byte string that need not be UTF-8.
	Bytes string
)

// A Variant is a tagged value, such as `some 3. A bare tag carries Unit.
type Variant struct {
	Tag     string
	Payload Value
}

// TypeName returns "Unit".
func (Unit) TypeName() string { return "Unit" }

// TypeName returns "Bool".
func (Bool) TypeName() string { return "Bool" }

// TypeName returns "Integer".
func (Int) TypeName() string { return "Integer" }

// TypeName returns "Float".
func (Float) TypeName() string { return "Float" }

// TypeName returns "String".
func (String) TypeName() string { return "String" }

// TypeName returns "Bytes".
func (Bytes) TypeName() string { return "Bytes" }

// TypeName returns "list".
func (*List) TypeName() string { return "list" }

// TypeName returns "record or Map", because only the checker can tell the two apart.
func (*Map) TypeName() string { return "record or Map" }

// TypeName returns "variant".
func (*Variant) TypeName() string { return "variant" }

// Tag returns the variant that has a tag and no payload.
func Tag(tag string) *Variant { return &Variant{Tag: tag, Payload: Unit{}} }

// Some returns `some v. Its opposite is Tag("none").
func Some(v Value) *Variant { return &Variant{Tag: "some", Payload: v} }
