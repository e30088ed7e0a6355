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
	root schema
	left int // parts, so that references cannot blow up
}

// recordType returns the type of a tool's arguments, or of its structured result.
func recordType(root any) string {
	t := &translator{asSchema(root), 2000}
	return t.object(t.root, 0)
}

func (t *translator) translate(s schema, depth int) string {
	t.left--
	if s == nil || depth > 8 || t.left < 0 {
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

func (t *translator) ofKind(kind any, s schema, depth int) []string {
	switch kind {
	case "string":
		var texts []string
		for _, choice := range s.list("enum") {
			if text, ok := choice.(string); ok && isPlain(text) {
				texts = append(texts, "'"+text+"'")
			} else if choice != nil {
				return []string{"String"}
			}
		}
		if texts != nil {
			return texts
		}
	case "array":
		if s["prefixItems"] != nil {
			return []string{"[Any]"}
		}
		return []string{"[" + t.translate(asSchema(s["items"]), depth+1) + "]"}
	case "object":
		return []string{t.object(s, depth)}
	}
	name, _ := kind.(string)
	// Int comes first, so that a whole number is sent without a point.
	if simple := map[string][]string{
		"string":  {"String"},
		"integer": {"Int"},
		"number":  {"Int", "Float"},
		"boolean": {"Bool"},
		"null":    {"()"},
	}[name]; simple != nil {
		return simple
	}
	return []string{"Any"}
}

// isPlain reports whether text can stand in quotes in the notation.
func isPlain(text string) bool { return !strings.ContainsAny(text, "'\n>→") && len(text) < 200 }

// object refuses fields that are not named, unless the schema has a place for
// them: a misspelt optional field would otherwise be ignored in silence.
func (t *translator) object(s schema, depth int) string {
	properties := asSchema(s["properties"])
	extra := s["additionalProperties"]
	open := extra != nil && extra != false || extra == nil && properties == nil
	for _, key := range []string{"patternProperties", "allOf", "anyOf", "oneOf", "if", "dependentSchemas", "$ref"} {
		if s[key] != nil {
			open, extra = true, nil
		}
	}
	var fields []string
	for _, name := range slices.Sorted(maps.Keys(properties)) {
		label := name
		if !isPlain(name) || name == "" {
			open, extra = true, nil
			continue
		} else if !value.IsName(name) {
			label = "'" + name + "'"
		}
		if !slices.Contains(s.list("required"), any(name)) {
			label += "?"
		}
		fields = append(fields, label+": "+t.translate(asSchema(properties[name]), depth+1))
	}
	if open {
		fields = append(fields, "...: "+t.translate(asSchema(extra), depth+1))
	}
	if fields == nil {
		return "[:]"
	}
	return "[" + strings.Join(fields, ", ") + "]"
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
