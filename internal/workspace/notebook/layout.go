package notebook

import (
	"encoding/json"
	"slices"
	"strings"
)

// A layout finds values in a text of valid JSON, and writes new ones in its style.
type layout struct{ content string }

// A span is where a value is, in bytes. name is its key, if it is in an object.
type span struct {
	name       string
	start, end int
}

// children returns the members of an object, or the items of a list.
func (l layout) children(parent span) (children []span) {
	decoder := json.NewDecoder(strings.NewReader(l.content[parent.start:parent.end]))
	opening, _ := decoder.Token()
	for decoder.More() {
		var child span
		if opening == json.Delim('{') {
			key, _ := decoder.Token()
			child.name, _ = key.(string)
		}
		var value json.RawMessage
		if decoder.Decode(&value) != nil {
			break
		}
		child.end = parent.start + int(decoder.InputOffset())
		child.start = child.end - len(value)
		children = append(children, child)
	}
	return children
}

// member takes the last of that name, as a decoder does.
func (l layout) member(object span, name string) (_ span, found bool) {
	for _, child := range slices.Backward(l.children(object)) {
		if child.name == name {
			return child, true
		}
	}
	return span{}, false
}

func (l layout) splice(start, end int, text string) string {
	return l.content[:start] + text + l.content[end:]
}

// indentAt returns the indentation of the line that has an offset.
func (l layout) indentAt(offset int) string {
	line := l.content[strings.LastIndexByte(l.content[:offset], '\n')+1:]
	return line[:len(line)-len(strings.TrimLeft(line, " \t"))]
}

// encode writes a value for the place of another, with the text's indentation and line endings.
func (l layout) encode(value any, place span) string {
	var encoded strings.Builder
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	firstKey := strings.IndexByte(l.content, '"')
	if strings.Contains(l.content[:firstKey], "\n") {
		encoder.SetIndent(l.indentAt(place.start), l.indentAt(firstKey))
	}
	encoder.Encode(value) // it holds only strings, lists and maps
	text := strings.TrimSuffix(encoded.String(), "\n")
	if strings.Contains(l.content[:firstKey], "\r\n") {
		return strings.ReplaceAll(text, "\n", "\r\n")
	}
	return text
}
