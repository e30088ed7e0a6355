// Package netrc reads the names and passwords in a .netrc file.
package netrc

import (
	"net/url"
	"regexp"
	"strings"
	"sync"
)

// Find returns what a .netrc has for an address's host, or nothing.
// Its default entry is for no host in particular, so it is given to none.
func Find(text string, address *url.URL) (login, password string) {
	for _, entry := range parse(text) {
		machine := entry["machine"]
		isForHost := strings.EqualFold(machine, address.Hostname()) || strings.EqualFold(machine, address.Host)
		if machine != "" && isForHost && entry["password"] != "" {
			return entry["login"], entry["password"]
		}
	}
	return "", ""
}

var wordPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`"(?:[^"\\]|\\.)*"|\S+`) })

// parse returns each entry of a .netrc as its keywords and their values.
func parse(text string) []map[string]string {
	var entries []map[string]string
	keyword := "" // which awaits its value
	inMacro := false
	for line := range strings.Lines(text) {
		if inMacro {
			inMacro = strings.TrimSpace(line) != ""
			continue
		}
		for _, word := range wordPattern().FindAllString(line, -1) {
			if keyword == "" && (word == "macdef" || strings.HasPrefix(word, "#")) {
				inMacro = word == "macdef"
				break
			}
			switch {
			case keyword != "":
				if len(entries) > 0 {
					entries[len(entries)-1][keyword] = unquote(word)
				}
				keyword = ""
			case word == "default":
				entries = append(entries, map[string]string{})
			case word == "machine":
				entries = append(entries, map[string]string{})
				keyword = word
			default:
				keyword = word
			}
		}
	}
	return entries
}

func unquote(word string) string {
	if len(word) < 2 || word[0] != '"' || word[len(word)-1] != '"' {
		return word
	}
	return strings.NewReplacer(`\"`, `"`, `\\`, `\`).Replace(word[1 : len(word)-1])
}
