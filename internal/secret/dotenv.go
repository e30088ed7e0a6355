package secret

import (
	"strings"

	"github.com/exarch-go/exarch/internal/textfile"
)

// AddDotenv hides the credential-like values in the content of a .env file.
func (r *Redactor) AddDotenv(content []byte) {
	text, err := textfile.Decode(content)
	if err != nil {
		text = string(content) // one stray byte must not give the rest away
	}
	for line := range strings.Lines(text) {
		name, value, ok := strings.Cut(strings.TrimPrefix(strings.TrimSpace(line), "export "), "=")
		name = strings.TrimSpace(name)
		value = strings.TrimSpace(value)
		if !ok || value == "" || strings.HasPrefix(name, "#") {
			continue
		}
		value = dotenvValue(value)
		if IsCredential(name, value) && !strings.HasPrefix(value, "${") {
			r.addVariable(name, value)
			r.addVariable(name, strings.ReplaceAll(value, `\"`, `"`)) // as a program that loads it prints it
		}
	}
}

// dotenvValue takes the quotes and the comment off what follows an equals sign.
func dotenvValue(text string) string {
	quote := text[0]
	quoted := strings.IndexByte("\"'`", quote) >= 0
	for i := 1; i < len(text); i++ {
		switch c := text[i]; {
		case quote == '"' && c == '\\':
			i++
		case quoted && c == quote:
			return text[1:i]
		case !quoted && c == '#' && (text[i-1] == ' ' || text[i-1] == '\t'):
			return strings.TrimSpace(text[:i])
		}
	}
	if quoted {
		return text[1:]
	}
	return text
}
