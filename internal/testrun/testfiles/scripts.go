package testfiles

import (
	"path"
	"slices"
	"strings"

	"github.com/exarch-go/exarch/internal/lazy"
)

var (
	commandBreak = lazy.Regexp("[;&|\n(){}`\"']+")
	// launcher matches the words that may come before a script's name in a command.
	launcher = lazy.Regexp(`^(-.*|\w+=.*|\$.*|env|exec|time|source|\.|run|npx|uv|poetry|go|` +
		`(.*/)?((ba|z|da)?sh|python[\d.]*|node|tsx|ts-node|deno|bun|ruby|perl|php|make))$`)
	checkingName = lazy.Regexp(`(?i)test|check|verif|validate|lint|smoke|assert|spec|(\b|_)(ci|qa|run)(\b|_)`)
)

// Scripts lists the project's own scripts that some commands run in order to check it, such as check.sh. It follows
// the root's package.json and Makefile, and the shell scripts that it finds. read gives a file's text, or "".
func Scripts(commands []string, read func(file string) string) (scripts []string) {
	texts := slices.Concat(commands, []string{packageSettings(read("package.json")), read("Makefile")})
	for i := 0; i < len(texts); i++ {
		for _, command := range commandBreak().Split(texts[i], -1) {
			script := programOf(command)
			if !checkingName().MatchString(script) || slices.Contains(scripts, script) {
				continue
			}
			scripts = append(scripts, script)
			if extension := path.Ext(script); extension == ".sh" || extension == "" {
				texts = append(texts, read(script))
			}
		}
	}
	return scripts
}

// programOf returns the first word of a command that does not merely start another program.
func programOf(command string) string {
	for word := range strings.FieldsSeq(command) {
		word = strings.TrimPrefix(word, "@") // make's mark for a quiet command
		if !launcher().MatchString(word) {
			return path.Clean(word)
		}
	}
	return ""
}
