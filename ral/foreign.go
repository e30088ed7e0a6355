package ral

import (
	"fmt"
	"strings"

	"github.com/exarch-go/exarch/internal/lazy"
)

// These match the first line of a file that is not blank or a comment. None matches a file that returns settings.
var (
	startsAsJSON = lazy.Regexp(`^(\{\s*($|["“}/])|//|"[^"]*"\s*:)`)
	startsAsTOML = lazy.Regexp(`^(\[\[?[\w."-]+\]\]?\s*(#.*)?$|[\w.-]+\s*=\s*\S)`)
	startsAsYAML = lazy.Regexp(`^(---$|[\w-]+:(\s|$))`)
)

// foreignFormat returns an error for a file of settings that is in another language, or else nil.
// It is for a file that has failed, whose own error would be about some command. It quotes nothing,
// since such a file often holds another program's keys.
func foreignFormat(name, source string) error {
	for line := range strings.Lines(source) {
		line = strings.TrimSpace(line)
		var format string
		switch {
		case line == "" || line[0] == '#':
			continue
		case startsAsJSON().MatchString(line):
			format = "JSON"
		case startsAsTOML().MatchString(line):
			format = "TOML"
		case startsAsYAML().MatchString(line):
			format = "YAML"
		default:
			return nil
		}
		return fmt.Errorf("%s looks like %s, but it must be ral, which returns a record in square brackets: "+
			"return [name: 'text', list: ['a', 'b'], inner: [count: 1]]", name, format)
	}
	return nil
}
