package repl

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/exarch-go/exarch"
)

const (
	// wordBreaks are the characters that a word to complete starts after.
	wordBreaks = " \t|;&{([<>'\""
	// commandStarts are the characters that a command comes after.
	commandStarts = "|;&{(="
	// needsEscape are the characters that would end a plain word, or mean something in it.
	needsEscape = " |&;<>(){}[]$!'\"`\\*?#~,"
)

// complete offers names after $, functions and programs at the start of a command, and otherwise files.
// The line is head, the word that a completion replaces, and tail.
func (r *repl) complete(line string, cursor int) (head string, completions []string, tail string) {
	runes := []rune(line)
	before := string(runes[:cursor])
	tail = string(runes[cursor:])
	start := strings.LastIndexAny(before, wordBreaks) + 1
	head = before[:start]
	word := before[start:]

	var candidates []string
	switch {
	case strings.HasPrefix(word, "$"):
		head += "$"
		word = word[1:]
		candidates = r.shell.Names()
	case word != "" && !strings.Contains(word, "/") && expectsCommand(head):
		candidates = append(r.shell.Names(), r.programs()...)
	default:
		candidates = r.files(word)
	}

	for _, candidate := range candidates {
		if strings.HasPrefix(candidate, word) && !strings.ContainsFunc(candidate, unicode.IsControl) {
			completions = append(completions, candidate)
		}
	}
	slices.Sort(completions)
	return head, slices.Compact(completions), tail
}

// expectsCommand reports whether the word after head would start a command.
func expectsCommand(head string) bool {
	head = strings.TrimRight(head, " \t")
	return head == "" || strings.ContainsAny(head[len(head)-1:], commandStarts)
}

// programs lists the files in the shell's PATH.
func (r *repl) programs() (names []string) {
	for _, dir := range r.searchPath() {
		entries, _ := os.ReadDir(dir)
		for _, entry := range entries {
			names = append(names, entry.Name())
		}
	}
	return names
}

func (r *repl) searchPath() []string {
	for _, pair := range r.shell.Env() {
		if path, isPath := strings.CutPrefix(pair, "PATH="); isPath {
			return filepath.SplitList(path)
		}
	}
	return nil
}

// files lists the directory that word is in, with paths that start as word does.
func (r *repl) files(word string) (paths []string) {
	typedDir, typedName := filepath.Split(word)
	here := exarch.Place{Dir: r.shell.Dir(), Home: r.place.Home}
	entries, _ := os.ReadDir(here.Abs(typedDir))
	for _, entry := range entries {
		if typedName == "" && strings.HasPrefix(entry.Name(), ".") {
			continue
		}
		path := typedDir + escape(entry.Name())
		if entry.IsDir() {
			path += "/"
		}
		paths = append(paths, path)
	}
	return paths
}

// escape keeps a file's name one plain word.
func escape(name string) string {
	var escaped strings.Builder
	for _, c := range name {
		if strings.ContainsRune(needsEscape, c) {
			escaped.WriteByte('\\')
		}
		escaped.WriteRune(c)
	}
	return escaped.String()
}
