package session

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/exarch-go/exarch/internal/claude"
)

// maxSchema is a schema's greatest size in bytes. All of it goes to the model.
const maxSchema = 256 << 10

// A ReplySchema is the JSON Schema that the result of each task must fit.
type ReplySchema struct {
	text     []byte // compact
	resolved *jsonschema.Resolved
}

// ParseReplySchema returns nil for no text. An error's text is meant to follow the schema's name.
func ParseReplySchema(text string) (*ReplySchema, error) {
	if text == "" {
		return nil, nil
	}
	if len(text) > maxSchema {
		return nil, fmt.Errorf("is over %d KiB; keep only what the reply needs", maxSchema>>10)
	}
	var raw json.RawMessage
	if err := claude.DecodeJSON(text, &raw); err != nil {
		return nil, fmt.Errorf("is not JSON: %w", err)
	}
	var tree map[string]any
	if json.Unmarshal(raw, &tree) != nil || tree == nil {
		return nil, errors.New(`is not a JSON Schema, which is an object such as {"type": "object", …}`)
	}
	if err := checkIsSchema(tree); err != nil {
		return nil, err
	}

	var schema jsonschema.Schema
	if err := json.Unmarshal(raw, &schema); err != nil {
		return nil, fmt.Errorf("is not a valid JSON Schema: %w", err)
	}
	const draft7 = "http://json-schema.org/draft-07/schema#"
	isOlder := strings.Contains(schema.Schema, "draft-0")
	schema.Schema = ""
	if isOlder {
		schema.Schema = draft7
	}
	resolved, err := schema.Resolve(nil)
	if err != nil {
		return nil, fmt.Errorf("is not a valid JSON Schema, with all that it refers to inside it: %w", err)
	}
	if err := (&referenceWalk{root: tree, isDone: map[string]bool{}}).checkAll(tree); err != nil {
		return nil, err
	}
	compact, err := json.Marshal(raw)
	return &ReplySchema{text: compact, resolved: resolved}, err
}

// checkIsSchema refuses an object that every value would fit only because it is something else, such as a sample
// of the reply, or a schema in a provider's wrapping.
func checkIsSchema(tree map[string]any) error {
	for _, keyword := range []string{"type", "properties", "items", "required", "enum", "const", "$ref"} {
		if tree[keyword] != nil {
			return checkTypeName(tree["type"])
		}
	}
	if len(tree) == 0 || slices.ContainsFunc(inPlaceKeywords(), func(key string) bool { return tree[key] != nil }) {
		return nil
	}
	return errors.New(`says nothing about a value; give the schema itself, with "type" at its top`)
}

func checkTypeName(named any) error {
	types := []string{"object", "array", "string", "number", "integer", "boolean", "null"}
	if name, isOne := named.(string); isOne && !slices.Contains(types, name) {
		return fmt.Errorf("has the type %q at its top; choose one of %s", name, strings.Join(types, ", "))
	}
	return nil
}

// inPlaceKeywords apply other schemas to the very value that their own schema is applied to.
func inPlaceKeywords() []string {
	return []string{"allOf", "anyOf", "oneOf", "not", "if", "then", "else"}
}

// A referenceWalk finds references that lead back to themselves without going deeper into the value.
// The validator would follow one until the stack ran out.
type referenceWalk struct {
	root   map[string]any
	isDone map[string]bool // false while a reference is being followed
}

func (w *referenceWalk) checkAll(node any) error {
	object, _ := node.(map[string]any)
	if _, isDynamic := object["$dynamicRef"].(string); isDynamic {
		return errors.New(`has a "$dynamicRef"; use a "$ref" such as "#/$defs/name"`)
	}
	if err := w.follow(object); err != nil {
		return err
	}
	list, _ := node.([]any)
	for _, child := range slices.AppendSeq(slices.Clip(list), maps.Values(object)) {
		if err := w.checkAll(child); err != nil {
			return err
		}
	}
	return nil
}

// follow goes through all that a schema, or each in a list, applies in place.
func (w *referenceWalk) follow(node any) error {
	next, _ := node.([]any)
	next = slices.Clip(next)
	if object, isObject := node.(map[string]any); isObject {
		for _, keyword := range inPlaceKeywords() {
			next = append(next, object[keyword])
		}
		for _, keyword := range []string{"dependentSchemas", "dependencies"} {
			dependent, _ := object[keyword].(map[string]any)
			next = slices.AppendSeq(next, maps.Values(dependent))
		}
		if reference, refers := object["$ref"].(string); refers {
			if err := w.followReference(reference); err != nil {
				return err
			}
		}
	}
	for _, child := range next {
		if err := w.follow(child); err != nil {
			return err
		}
	}
	return nil
}

func (w *referenceWalk) followReference(reference string) error {
	if reference != "#" && !strings.HasPrefix(reference, "#/") {
		return fmt.Errorf(`refers to %q; use a path inside it, such as "#/$defs/name"`, reference)
	}
	isDone, isKnown := w.isDone[reference]
	if isKnown && !isDone {
		return fmt.Errorf("defines %q by itself; a schema may recur only inside properties or items", reference)
	}
	if isKnown {
		return nil
	}
	w.isDone[reference] = false
	err := w.follow(w.at(reference))
	w.isDone[reference] = true
	return err
}

// at returns what a JSON pointer leads to, or nil.
func (w *referenceWalk) at(pointer string) any {
	pointer, _ = url.PathUnescape(pointer)
	var node any = w.root
	for _, step := range strings.Split(pointer, "/")[1:] {
		list, _ := node.([]any)
		if i, err := strconv.Atoi(step); err == nil && i >= 0 && i < len(list) {
			node = list[i]
			continue
		}
		object, _ := node.(map[string]any)
		node = object[strings.NewReplacer("~1", "/", "~0", "~").Replace(step)]
	}
	return node
}

// Instructions tell the model what it must give.
func (r *ReplySchema) Instructions() string {
	return "\n# The result\nA program reads the main agent's result. When the work is done, end with " +
		"exarch-agents `reply VALUE, or with a message that is only the value's JSON. " +
		"It must fit this JSON Schema:\n" + string(r.text) + "\n"
}

// Check says how some JSON fails to fit.
func (r *ReplySchema) Check(encoded []byte) error {
	var value any
	if err := json.Unmarshal(encoded, &value); err != nil {
		return err
	}
	return r.resolved.Validate(value)
}
