package gitbroker

import (
	"encoding/base64"
	"strings"

	"github.com/exarch-go/exarch/internal/gitbroker/address"
	"github.com/exarch-go/exarch/internal/gitfile"
)

// shortestToken is the length from which a name with no password, in an address, is taken for a token.
const shortestToken = 20

// Tokens returns the credentials in one of git's settings, in each form in which they could show.
func Tokens(entry gitfile.Entry) (tokens []string) {
	for _, text := range []string{entry.Subsection, entry.Value} {
		if address.WithoutLogin(text) == text {
			continue
		}
		_, rest, _ := strings.Cut(text, "://")
		authority, _, _ := strings.Cut(rest, "/")
		name, password, _ := strings.Cut(authority[:strings.LastIndexByte(authority, '@')], ":")
		if len(name) >= shortestToken {
			tokens = append(tokens, name)
		}
		if password != "" {
			tokens = append(tokens, password)
		}
	}
	if words := strings.Fields(entry.Value); entry.Key() == "http.extraheader" && len(words) > 1 {
		token := words[len(words)-1]
		tokens = append(tokens, token)
		login, _ := base64.StdEncoding.DecodeString(token)
		if _, password, ok := strings.Cut(string(login), ":"); ok {
			tokens = append(tokens, password)
		}
	}
	return tokens
}
