package registry

import (
	"cmp"
	"encoding/xml"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"

	"golang.org/x/net/html/charset"

	"github.com/exarch-go/exarch/internal/netrc"
)

// A setting is one NAME = VALUE of a file.
type setting struct{ name, value string }

// parseINI reads settings as npm and pip write them. Sections are passed over, and an indented line
// without a name continues the value before it.
func parseINI(text string) []setting {
	var settings []setting
	for line := range strings.Lines(text) {
		trimmed := strings.TrimSpace(line)
		if trimmed == "" || strings.ContainsAny(trimmed[:1], "#;[") {
			continue
		}
		name, value, named := strings.Cut(trimmed, "=")
		if before, after, ok := strings.Cut(trimmed, ": "); ok && len(before) < len(name) {
			name = before
			value = after
			named = true
		}
		isIndented := line[0] == ' ' || line[0] == '\t'
		if isIndented && len(settings) > 0 && (!named || strings.Contains(name, "://")) {
			settings[len(settings)-1].value += " " + trimmed
		} else if named {
			settings = append(settings, setting{name: unquote(name), value: unquote(value)})
		}
	}
	return settings
}

func unquote(text string) string {
	text = strings.TrimSpace(text)
	if len(text) >= 2 && text[0] == text[len(text)-1] && strings.ContainsAny(text[:1], `"'`) {
		return text[1 : len(text)-1]
	}
	return text
}

// valuesOf returns the values of the settings whose names end in one of the suffixes.
func valuesOf(text string, suffixes ...string) string {
	var values []string
	for _, s := range parseINI(text) {
		if hasSuffix(s.name, suffixes...) {
			values = append(values, s.value)
		}
	}
	return strings.Join(values, " ")
}

func hasSuffix(text string, suffixes ...string) bool {
	return slices.ContainsFunc(suffixes, func(suffix string) bool { return strings.HasSuffix(text, suffix) })
}

// variablePattern matches ${NAME}, with Maven's "env." before the name or a default after it, as npm and Yarn have.
var variablePattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\$\{(?:env\.)?(\w+)(?:\?|:?-([^}]*))?\}`)
})

// expand puts the user's variables into a text.
func (r *reader) expand(text string) string { return expand(text, r.Getenv) }

// expandAddress is for a project's text, which could otherwise get a withheld variable into an address.
// Only the name and password before a host may have one.
func (r *reader) expandAddress(text string) string {
	scheme, rest, _ := strings.Cut(text, "://")
	user, location, hasUser := strings.Cut(rest, "@")
	if !hasUser || strings.Contains(user, "/") {
		return expand(text, r.Frame.Getenv)
	}
	name, password, _ := strings.Cut(user, ":")
	return scheme + "://" + url.UserPassword(r.expand(name), r.expand(password)).String() + "@" +
		expand(location, r.Frame.Getenv)
}

// need notes those of the variables that are withheld from programs, and names them as a credential's source.
// It returns "" if there are none.
func (r *reader) need(variables ...string) (source string) {
	var withheld []string
	for _, name := range variables {
		if r.Getenv(name) != "" && r.Frame.Getenv(name) == "" {
			r.needed = append(r.needed, name)
			withheld = append(withheld, "$"+name)
		}
	}
	return strings.Join(withheld, " and ")
}

func expand(text string, getenv func(string) string) string {
	if !strings.Contains(text, "${") {
		return text
	}
	return variablePattern().ReplaceAllStringFunc(text, func(reference string) string {
		match := variablePattern().FindStringSubmatch(reference)
		return cmp.Or(getenv(match[1]), match[2])
	})
}

// variablesIn names the variables that a text refers to.
func variablesIn(text string) []string {
	if !strings.Contains(text, "${") {
		return nil
	}
	var names []string
	for _, match := range variablePattern().FindAllStringSubmatch(text, -1) {
		names = append(names, match[1])
	}
	return names
}

// variableName spells a name as Cargo, uv and Poetry do in a variable's.
func variableName(name string) string {
	return strings.ToUpper(strings.NewReplacer("-", "_", ".", "_").Replace(name))
}

// An element is a piece of XML, without its attributes and comments.
type element struct {
	XMLName  xml.Name
	Text     string     `xml:",chardata"`
	Children []*element `xml:",any"`
}

// parseXML returns the outermost element, or nil if the text is not XML.
func parseXML(text string) *element {
	decoder := xml.NewDecoder(strings.NewReader(text))
	decoder.CharsetReader = charset.NewReaderLabel
	decoder.Entity = xml.HTMLEntity // Maven knows these too
	var root element
	if decoder.Decode(&root) != nil {
		return nil
	}
	return &root
}

// all returns the elements at a path of names below e, which may be nil.
func (e *element) all(path string) []*element {
	if e == nil {
		return nil
	}
	name, rest, deeper := strings.Cut(path, "/")
	var found []*element
	for _, child := range e.Children {
		if child.XMLName.Local == name && deeper {
			found = append(found, child.all(rest)...)
		} else if child.XMLName.Local == name {
			found = append(found, child)
		}
	}
	return found
}

// text returns what the first element at a path holds.
func (e *element) text(path string) string {
	if found := e.all(path); len(found) > 0 {
		return strings.TrimSpace(found[0].Text)
	}
	return ""
}

// netrc returns the credential that the user's .netrc has for a registry's host, or nil.
func (r *reader) netrc(registry *registry) *credential {
	path := r.setting("NETRC", r.home(".netrc"))
	login, password := netrc.Find(r.read(path), registry.url)
	return basic(r.short(path), login, password)
}
