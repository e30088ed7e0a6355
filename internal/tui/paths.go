package tui

import (
	"slices"
	"strings"

	"github.com/exarch-go/exarch"
)

// This file reads paths as people type them for a shell, and as a terminal writes a file that is dropped on it.

// mentionedPaths finds the paths in a draft: those after "@", and those of images.
func mentionedPaths(draft string) (paths []string) {
	for draft != "" {
		draft = strings.TrimLeft(draft, " \t\n(")
		text, hasAt := strings.CutPrefix(draft, "@")
		var word string
		word, draft = cutWord(text)

		isPath := word != "" && (hasAt || exarch.IsImage(word))
		if isPath && !slices.Contains(paths, word) {
			paths = append(paths, word)
		}
	}
	return paths
}

// cutWord returns the word that text starts with, without its quotes, escapes or closing punctuation.
func cutWord(text string) (word, rest string) {
	if strings.HasPrefix(text, `'`) || strings.HasPrefix(text, `"`) {
		quote := text[:1]
		if quoted, after, closed := strings.Cut(text[1:], quote); closed {
			return quoted, after
		}
	}

	end := 0
	for end < len(text) && !isUnescapedSpace(text, end) {
		end++
	}
	return strings.TrimRight(unescapeSpaces(text[:end]), ".,;:!?)"), text[end:]
}

func isUnescapedSpace(text string, i int) bool {
	isSpace := text[i] == ' ' || text[i] == '\t' || text[i] == '\n'
	return isSpace && !strings.HasSuffix(text[:i], `\`)
}

func unescapeSpaces(path string) string { return strings.ReplaceAll(path, `\ `, " ") }

// unquotePath reads a command's argument. Text may follow the closing quote, as in 'my dir':ro.
func unquotePath(argument string) string {
	if rest, ok := strings.CutPrefix(argument, "'"); ok {
		return strings.NewReplacer(`'\''`, "'", "'", "").Replace(rest)
	}
	if rest, ok := strings.CutPrefix(argument, `"`); ok {
		return strings.Replace(rest, `"`, "", 1)
	}
	return unescapeSpaces(argument)
}
