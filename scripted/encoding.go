package scripted

import (
	"bytes"
	"encoding/json"
	"errors"
	"slices"
)

type object = map[string]any

func encode(v any) string {
	data, err := json.Marshal(v)
	if err != nil {
		panic(err)
	}
	return string(data)
}

// decode refuses fields that v does not have.
func decode(data []byte, v any) error {
	d := json.NewDecoder(bytes.NewReader(data))
	d.DisallowUnknownFields()
	if err := d.Decode(v); err != nil {
		return err
	}
	if d.More() {
		return errors.New("there is more after the JSON")
	}
	return nil
}

// dataEvent writes a server-sent event that has no name.
func dataEvent(v any) string { return "data: " + encode(v) + "\n\n" }

// namedEvent writes a server-sent event whose name is repeated in its data.
func namedEvent(name string, fields object) string {
	fields["type"] = name
	return "event: " + name + "\n" + dataEvent(fields)
}

// halves splits text into at most two pieces, as a stream would. No piece is empty.
func halves(text string) []string {
	runes := []rune(text)
	middle := len(runes) / 2
	pieces := []string{string(runes[:middle]), string(runes[middle:])}
	return slices.DeleteFunc(pieces, func(piece string) bool { return piece == "" })
}

// stopWords are a protocol's words for the three ways in which a turn ends.
type stopWords struct{ end, calls, length string }

func (w stopWords) of(turn Turn) string {
	switch {
	case turn.Length:
		return w.length
	case len(turn.Calls) > 0:
		return w.calls
	}
	return w.end
}
