package testfiles

import (
	"encoding/json"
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
// the root's package.json and Makefile, and the shell scripts that it finds. read gives a file's content, or nil.
func Scripts(commands []string, read func(file string) []byte) (scripts []string) {
	text := func(file string) string { return decode(read(file)) }
	texts := slices.Concat(commands, packageCommands(text("package.json")), []string{text("Makefile")})
	for i := 0; i < len(texts); i++ {
		for _, command := range commandBreak().Split(texts[i], -1) {
			script := programOf(command)
			if !checkingName().MatchString(script) || slices.Contains(scripts, script) {
				continue
			}
			scripts = append(scripts, script)
			if extension := path.Ext(script); extension == ".sh" || extension == "" {
				texts = append(texts, text(script))
			}
		}
	}
	return scripts
}

// packageCommands returns the text of the scripts in a package.json that its tests may run.
func packageCommands(text string) (commands []string) {
	var manifest struct{ Scripts map[string]any }
	json.Unmarshal([]byte(text), &manifest)
	for _, name := range testScripts(manifest.Scripts) {
		command, _ := manifest.Scripts[name].(string)
		commands = append(commands, command)
	}
	return commands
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
