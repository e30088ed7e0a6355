package session

import (
	"strings"
	"testing"
)

func TestASchemaThatCannotHoldAReplyIsRefused(t *testing.T) {
	for text, want := range map[string]string{
		`{"type": `:                           "is not JSON",
		`[]`:                                  "is not a JSON Schema",
		`{"name": "x", "schema": {}}`:         "give the schema itself",
		`{"type": "json_schema"}`:             "choose one of object",
		`{"$ref": "other.json"}`:              "inside it",
		`{"$ref": "#"}`:                       "by itself",
		`{"anyOf": [{"not": {"$ref": "#"}}]}`: "by itself",
		`{"items": {"$ref": "#/$defs/a"}, "$defs": {"a": {"$ref": "#/$defs/a"}}}`: "by itself",
	} {
		if _, err := ParseReplySchema(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", text, err, want)
		}
	}
}

func TestASchemaMayRecurAndBeOfAnyDraft(t *testing.T) {
	for _, draft := range []string{
		"http://json-schema.org/draft-04/schema#",
		"http://json-schema.org/draft-07/schema",
		"https://json-schema.org/draft/2019-09/schema",
		"https://json-schema.org/draft/2020-12/schema",
	} {
		schema, err := ParseReplySchema(`{"$schema": "` + draft + `", "type": "array", "items": {"$ref": "#"},}`)
		if err != nil {
			t.Fatalf("%s: %v", draft, err)
		}
		if schema.Check([]byte(`[[], [[]]]`)) != nil || schema.Check([]byte(`[[1]]`)) == nil {
			t.Errorf("%s is not enforced", draft)
		}
	}
}
