package provider

import "github.com/exarch-go/exarch/event"

// An Encoding is a message as one model's protocol writes it. Only adapters use it.
type Encoding struct {
	For EncodingKey
	// Results holds the results and Rest everything else, each as JSON values
	// joined by commas, so that the results of a turn can be brought together.
	Results, Rest []byte
	// Most is the most tokens that the message can count for, and Likely an estimate.
	Most, Likely int
}

// An EncodingKey is all that an encoding depends on besides its message.
type EncodingKey struct {
	Model string
	// Rename is 0 where call ids are sent as they are. Otherwise it is the salt from which new ids are made.
	Rename int
}

// Encoded returns the encoding that is kept with a message, if it was made for this key.
func Encoded(m *event.Message, key EncodingKey) *Encoding {
	if e, ok := m.Encoding().Load().(*Encoding); ok && e.For == key {
		return e
	}
	return nil
}
