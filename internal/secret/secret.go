// Package secret keeps credentials where they belong. Keys are taken out of the
// process's environment and held in a type that cannot be printed; children get
// an environment without them; and text is redacted on its way to the model, the
// screen and the record.
package secret

import "fmt"

// A Value is a credential. No formatting verb or encoder shows it, even inside
// another value's unexported field. The zero Value is no credential.
type Value struct{ reveal func() string }

// New wraps a credential. The empty string gives the zero Value.
func New(text string) Value {
	if text == "" {
		return Value{}
	}
	return Value{func() string { return text }}
}

// IsSet reports whether there is a credential.
func (v Value) IsSet() bool { return v.reveal != nil }

// Reveal returns the credential, to be put in a request or a store.
func (v Value) Reveal() string {
	if v.reveal == nil {
		return ""
	}
	return v.reveal()
}

// Format writes a placeholder, whatever the verb.
func (Value) Format(f fmt.State, _ rune) { fmt.Fprint(f, "[secret]") }

// MarshalText returns a placeholder.
func (Value) MarshalText() ([]byte, error) { return []byte("[secret]"), nil }
