package mcp

import (
	"maps"
	"slices"
	"strings"

	"github.com/exarch-go/exarch/ral/value"
)

// A schema is JSON Schema as it was decoded. A server may send anything, so nothing about it is assumed.
type schema map[string]any

func asSchema(v any) schema {
	s, _ := v.(map[string]any)
	return s
}

// list returns a field that is a list. A lone string counts as a list of one.
func (s schema) list(key string) []any {
	if one, ok := s[key].(string); ok {
		return []any{one}
	}
	list, _ := s[key].([]any)
	return list
}

// A translator writes a schema in ral's notation. The type admits all that the
// schema does: what it cannot say becomes Any, and is checked at the call.
type translator struct {
	root      schema
	partsLeft int
}

// References can make a schema endless, so the parts past these limits become Any.
const (
	maxSchemaParts = 2000
	maxSchemaDepth = 8
)

// recordType returns the type of a tool's arguments, or of its structured result.
func recordType(root any) string {
	t := &translator{root: asSchema(root), partsLeft: maxSchemaParts}
	return t.object(t.root, 0)
}

func (t *translator) translate(s schema, depth int) string {
	t.partsLeft--
	if s == nil || depth > maxSchemaDepth || t.partsLeft < 0 {
		return "Any"
	}
	if reference, ok := s["$ref"].(string); ok {
		return t.translate(t.resolve(reference), depth+1)
	}
	if all := s.list("allOf"); len(all) == 1 && s["properties"] == nil {
		return t.translate(asSchema(all[0]), depth+1)
	}

	var choices []string
	for _, kind := range s.list("type") {
		choices = append(choices, t.ofKind(kind, s, depth)...)
	}
	if choices == nil && s["properties"] != nil {
		return t.object(s, depth)
	}
	if choices == nil {
		for _, choice := range slices.Concat(s.list("anyOf"), s.list("oneOf")) {
			choices = append(choices, t.translate(asSchema(choice), depth+1))
		}
	}
	return either(choices)
}

// resolve follows a reference within the schema, and returns nil for any other.
func (t *translator) resolve(reference string) schema {
	path, local := strings.CutPrefix(reference, "#/")
	if !local {
		return nil
	}
	s := t.root
	for step := range strings.SplitSeq(path, "/") {
		s = asSchema(s[step])
	}
	return s
}

// ofKind returns the choices for one of the names in a schema's "type".
func (t *translator) ofKind(kind any, s schema, depth int) []string {
	switch kind {
	case "string":
		return stringChoices(s)
	case "integer":
		return []string{"Int"}
	case "number":
		return []string{"Int", "Float"} // Int comes first, so that a whole number is sent without a point
	case "boolean":
		return []string{"Bool"}
	case "null":
		return []string{"()"}
	case "array":
		if s["prefixItems"] != nil {
			return []string{"[Any]"}
		}
		return []string{"[" + t.translate(asSchema(s["items"]), depth+1) + "]"}
	case "object":
		return []string{t.object(s, depth)}
	}
	return []string{"Any"}
}

// stringChoices lists the values of an enumeration if all can be written, and otherwise gives String.
func stringChoices(s schema) []string {
	var choices []string
	for _, choice := range s.list("enum") {
		if choice == nil {
			continue
		}
		text, ok := choice.(string)
		if !ok || !isQuotable(text) {
			return []string{"String"}
		}
		choices = append(choices, "'"+text+"'")
	}
	if choices == nil {
		return []string{"String"}
	}
	return choices
}

// isQuotable reports whether text can stand in quotes in the notation.
func isQuotable(text string) bool {
	const tooLong = 200
	return !strings.ContainsAny(text, "'\n>→") && len(text) < tooLong
}

// object refuses fields that are not named, unless the schema has a place for them: a misspelt optional field would
// otherwise be ignored in silence.
func (t *translator) object(s schema, depth int) string {
	properties := asSchema(s["properties"])
	others, takesOthers := s.otherFields()
	var fields []string
	for _, name := range slices.Sorted(maps.Keys(properties)) {
		if name == "" || !isQuotable(name) {
			// The type cannot name this field, so it must admit any.
			others = nil
			takesOthers = true
			continue
		}
		fields = append(fields, s.label(name)+": "+t.translate(asSchema(properties[name]), depth+1))
	}
	if takesOthers {
		fields = append(fields, "...: "+t.translate(others, depth+1))
	}
	if fields == nil {
		return "[:]"
	}
	return "[" + strings.Join(fields, ", ") + "]"
}

// otherFields says whether an object may have fields that it does not name, and gives their schema if it is known.
func (s schema) otherFields() (others schema, allowed bool) {
	for _, key := range []string{"patternProperties", "allOf", "anyOf", "oneOf", "if", "dependentSchemas", "$ref"} {
		if s[key] != nil {
			return nil, true
		}
	}
	additional := s["additionalProperties"]
	if additional == nil {
		return nil, asSchema(s["properties"]) == nil
	}
	return asSchema(additional), additional != false
}

// label writes the name of one of an object's fields, with a question mark if it is optional.
func (s schema) label(name string) string {
	label := name
	if !value.IsName(name) {
		label = "'" + name + "'"
	}
	if !slices.Contains(s.list("required"), any(name)) {
		label += "?"
	}
	return label
}

// either joins choices. A choice is picked by the value's shape, so two collections cannot be told apart.
func either(choices []string) string {
	collections := 0
	for _, choice := range choices {
		if strings.Contains(choice, "[") {
			collections++
		}
	}
	if choices == nil || collections > 1 || slices.Contains(choices, "Any") {
		return "Any"
	}
	return strings.Join(choices, " | ")
}

// describeFields lists the descriptions of a schema's own fields.
func describeFields(root any) string {
	var b strings.Builder
	properties := asSchema(asSchema(root)["properties"])
	for _, name := range slices.Sorted(maps.Keys(properties)) {
		if description, _ := asSchema(properties[name])["description"].(string); description != "" {
			b.WriteString("\n" + name + ": " + strings.Join(strings.Fields(description), " "))
		}
	}
	return b.String()
}
