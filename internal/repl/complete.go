package repl

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"
)

// complete offers names after $, functions and programs at the start of a command, and otherwise files.
func (r *REPL) complete(line string, cursor int) (head string, completions []string, tail string) {
	before := string([]rune(line)[:cursor])
	tail = string([]rune(line)[cursor:])
	start := strings.LastIndexAny(before, " \t|;&{([<>'\"") + 1
	head, word := before[:start], before[start:]
	previous := strings.TrimRight(head, " \t")
	var candidates []string
	switch {
	case strings.HasPrefix(word, "$"):
		head = head + "$"
		word = word[1:]
		candidates = r.Shell.Names()
	case word != "" && !strings.Contains(word, "/") && (previous == "" || strings.ContainsAny(previous[len(previous)-1:], "|;&{(=")):
		candidates = append(r.Shell.Names(), r.programs()...)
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

func (r *REPL) programs() (names []string) {
	for _, entry := range r.Shell.Env() {
		if path, isPath := strings.CutPrefix(entry, "PATH="); isPath {
			for _, dir := range filepath.SplitList(path) {
				entries, _ := os.ReadDir(dir)
				for _, program := range entries {
					names = append(names, program.Name())
				}
			}
		}
	}
	return names
}

func (r *REPL) files(word string) (paths []string) {
	written, name := filepath.Split(word)
	dir := written
	if strings.HasPrefix(dir, "~/") {
		dir = r.Home + dir[1:]
	} else if !filepath.IsAbs(dir) {
		dir = filepath.Join(r.Shell.Dir(), dir)
	}
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if entry.Name()[0] == '.' && name == "" {
			continue
		}
		path := written + escape(entry.Name())
		if entry.IsDir() {
			path += "/"
		}
		paths = append(paths, path)
	}
	return paths
}

// escape keeps a file's name one plain word.
func escape(name string) string {
	var b strings.Builder
	for _, c := range name {
		if strings.ContainsRune(" |&;<>(){}[]$!'\"`\\*?#~,", c) {
			b.WriteByte('\\')
		}
		b.WriteRune(c)
	}
	return b.String()
}
