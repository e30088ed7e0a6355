package markdown

import (
	"errors"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/exarch-go/exarch/internal/textfile"
)

// Fields has what follows each key's colon, with the lines below it. A key is in lower case, without - and _.
//
// The fields are meant to be YAML, but people write `paths: **/*.ts` and `description: Use when: asked`, and other
// agents accept that. So each field is read by itself, and one that is not YAML is taken as it is written.
type Fields map[string]string

// Text decodes a file that a person wrote, however their editor saved it.
func Text(content []byte) string {
	return strings.TrimSpace(strings.ReplaceAll(textfile.DecodeLossy(content), "\r", "\n"))
}

// Split parts a [Text] into its front matter and the rest. The fields are nil if there is no front matter.
func Split(text string) (fields Fields, body string) {
	first, rest, _ := strings.Cut(text, "\n")
	if strings.TrimSpace(first) != "---" {
		return nil, text
	}
	var lines []string
	for rest != "" {
		var line string
		line, rest, _ = strings.Cut(rest, "\n")
		if strings.TrimRight(line, " \t\u00a0") == "---" {
			return fieldsOf(lines, text, rest)
		}
		lines = append(lines, strings.ReplaceAll(line, "\u00a0", " ")) // as it comes when pasted from a web page
	}
	return nil, text
}

// ErrUnclosed is for a text that [IsUnclosed].
var ErrUnclosed = errors.New("its front matter has no end; put a line of --- after it")

// IsUnclosed reports whether a text starts with fields that no line of dashes ends, so that they would pass for prose.
func IsUnclosed(text string) bool {
	fields, _ := Split(text)
	closed, _ := Split(text + "\n---")
	return fields == nil && len(closed) > 0
}

// fieldsOf takes lines with no key among them for prose between two rules.
func fieldsOf(lines []string, text, body string) (Fields, string) {
	values := map[string][]string{}
	key := ""
	for _, line := range lines {
		if name, value, ok := strings.Cut(line, ":"); ok && isKey(strings.TrimRight(name, " ")) {
			key = plainKey(name)
			values[key] = []string{value}
		} else if key != "" {
			values[key] = append(values[key], line)
		}
	}
	isProse := func(line string) bool { return strings.TrimSpace(line) != "" && !strings.HasPrefix(line, "#") }
	if key == "" && slices.ContainsFunc(lines, isProse) {
		return nil, text
	}
	fields := Fields{}
	for key, lines := range values {
		fields[key] = strings.Join(lines, "\n")
	}
	return fields, strings.TrimSpace(body)
}

func isKey(name string) bool {
	const letters = "abcdefghijklmnopqrstuvwxyz0123456789-_"
	return name != "" && name[0] != '-' && strings.Trim(strings.ToLower(name), letters) == ""
}

func plainKey(name string) string {
	return strings.NewReplacer("-", "", "_", "", " ", "").Replace(strings.ToLower(name))
}

// Has reports whether a field is there, be it empty.
func (f Fields) Has(key string) bool {
	_, ok := f[plainKey(key)]
	return ok
}

// value returns a field as it is written, and as YAML if it is that.
func (f Fields) value(key string) (written string, node *yaml.Node) {
	written = f[plainKey(key)]
	var parsed struct{ Value yaml.Node }
	if yaml.Unmarshal([]byte("value: "+written+"\n"), &parsed) != nil {
		parsed.Value = yaml.Node{}
	}
	return strings.TrimSpace(written), &parsed.Value
}

// IsYAML reports whether a field is well formed, or missing.
func (f Fields) IsYAML(key string) bool {
	_, node := f.value(key)
	return node.Kind != 0
}

// String returns a field on one line.
func (f Fields) String(key string) string {
	text, node := f.value(key)
	if node.Kind == yaml.ScalarNode {
		text = node.Value
	}
	return strings.Join(strings.Fields(text), " ")
}

// Bool returns a field that is yes or no, or else otherwise.
func (f Fields) Bool(key string, otherwise bool) bool {
	switch strings.ToLower(unquoted(f.String(key))) {
	case "true", "yes", "on", "1":
		return true
	case "false", "no", "off", "0":
		return false
	}
	return otherwise
}

// List returns the items of a YAML list, or of a text with commas. One in brackets of any kind splits nothing.
func (f Fields) List(key string) (items []string) {
	written, node := f.value(key)
	var lines []string
	isNested := func(item *yaml.Node) bool { return item.Kind != yaml.ScalarNode }
	switch {
	case node.Kind == yaml.ScalarNode:
		lines = strings.Split(node.Value, "\n")
	case node.Kind == yaml.SequenceNode && !slices.ContainsFunc(node.Content, isNested):
		for _, item := range node.Content {
			lines = append(lines, item.Value)
		}
	case strings.HasPrefix(written, "[") && strings.HasSuffix(written, "]"):
		lines = []string{written[1 : len(written)-1]}
	default:
		for line := range strings.Lines(written) {
			line, _, _ = strings.Cut(" "+line, " #")
			lines = append(lines, strings.TrimPrefix(strings.TrimSpace(line), "- "))
		}
	}
	for _, line := range lines {
		for _, item := range splitAtCommas(line) {
			if item := unquoted(item); item != "" {
				items = append(items, item)
			}
		}
	}
	return items
}

func splitAtCommas(text string) []string {
	depth := 0
	return strings.FieldsFunc(text, func(r rune) bool {
		if strings.ContainsRune("({[", r) {
			depth++
		} else if strings.ContainsRune(")}]", r) {
			depth = max(0, depth-1)
		}
		return r == ',' && depth == 0
	})
}

func unquoted(text string) string { return strings.Trim(strings.TrimSpace(text), `"'“”‘’`) }
