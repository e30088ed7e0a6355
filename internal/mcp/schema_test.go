package mcp

import (
	"encoding/json"
	"testing"

	"github.com/exarch-go/exarch/ral"
)

var translations = map[string]string{
	`{"properties": {}}`: "[:]",
	`{"type": "object"}`: "[...: Any]",
	`{"properties": {"a b": {"type": ["string", "null"]}}, "required": ["a b"]}`:                                             "['a b': String | ()]",
	`{"properties": {"tags": {"type": "array", "items": {"type": "string", "enum": ["x", "y"]}}}}`:                           "[tags?: ['x' | 'y']]",
	`{"properties": {"env": {"type": "object", "additionalProperties": {"type": "integer"}}}}`:                               "[env?: [...: Int]]",
	`{"properties": {"p": {"anyOf": [{"$ref": "#/$defs/P"}, {"type": "null"}]}}, "$defs": {"P": {"properties": {"x": {}}}}}`: "[p?: [x?: Any] | ()]",
	`{"properties": {"v": {"oneOf": [{"properties": {"a": {}}}, {"properties": {"b": {}}}]}}}`:                               "[v?: Any]",
}

func TestSchemasBecomeTypes(t *testing.T) {
	for text, want := range translations {
		var decoded any
		json.Unmarshal([]byte(text), &decoded)
		if got := recordType(decoded); got != want {
			t.Errorf("%s gives %s, want %s", text, got, want)
		}
	}
}

// Whatever a server sends, its tool gets a type.
func FuzzSchema(f *testing.F) {
	for text := range translations {
		f.Add([]byte(text))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		var decoded any
		json.Unmarshal(text, &decoded)
		resolve(decoded)
		if err := ral.CheckType(recordType(decoded) + " -> String"); err != nil {
			t.Error(recordType(decoded), err)
		}
	})
}
