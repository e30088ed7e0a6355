package guard

import (
	"path/filepath"
	"strings"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/internal/nolinks"
)

// interpreterOf returns the program that a script's first line names, or "" for any other file.
// After env, that is the name which env looks up.
func interpreterOf(path string) string {
	const longestLine = 256 // the kernel reads no more
	start := string(nolinks.ReadStart(grant.RealPath(path), longestLine))
	line, _, _ := strings.Cut(start, "\n")
	command, isScript := strings.CutPrefix(line, "#!")
	words := strings.Fields(command)
	if !isScript || len(words) == 0 {
		return ""
	}
	if filepath.Base(words[0]) == "env" {
		for _, word := range words[1:] {
			if !strings.HasPrefix(word, "-") && !strings.Contains(word, "=") {
				return word
			}
		}
	}
	return words[0]
}
