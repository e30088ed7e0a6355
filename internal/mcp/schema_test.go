package mcp

import (
	"encoding/json"
	"testing"

	"github.com/exarch-go/exarch/ral"
)

var translations = []struct{ schema, want string }{
	{
		`{"properties": {}}`,
		"[:]",
	},
	{
		`{"type": "object"}`,
		"[...: Any]",
	},
	{
		`{"properties": {"a b": {"type": ["string", "null"]}}, "required": ["a b"]}`,
		"['a b': String | ()]",
	},
	{
		`{"properties": {"tags": {"type": "array", "items": {"type": "string", "enum": ["x", "y"]}}}}`,
		"[tags?: ['x' | 'y']]",
	},
	{
		`{"properties": {"env": {"type": "object", "additionalProperties": {"type": "integer"}}}}`,
		"[env?: [...: Int]]",
	},
	{
		`{"properties": {"p": {"anyOf": [{"$ref": "#/$defs/P"}, {"type": "null"}]}},
		"$defs": {"P": {"properties": {"x": {}}}}}`,
		"[p?: [x?: Any] | ()]",
	},
	{
		`{"properties": {"v": {"oneOf": [{"properties": {"a": {}}}, {"properties": {"b": {}}}]}}}`,
		"[v?: Any]",
	},
}

func TestSchemasBecomeTypes(t *testing.T) {
	for _, test := range translations {
		var decoded any
		json.Unmarshal([]byte(test.schema), &decoded)
		if got := recordType(decoded); got != test.want {
			t.Errorf("%s gives %s, want %s", test.schema, got, test.want)
		}
	}
}

// Whatever a server sends, its tool gets a type.
func FuzzSchema(f *testing.F) {
	for _, test := range translations {
		f.Add([]byte(test.schema))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		var decoded any
		json.Unmarshal(text, &decoded)
		newValidator(decoded)
		if err := ral.CheckType(recordType(decoded) + " -> String"); err != nil {
			t.Error(recordType(decoded), err)
		}
	})
}
