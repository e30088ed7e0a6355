package config

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Strays returns a warning for each file in some folders that was surely meant as a config, but is not read.
// real is the path of the one that is.
func Strays(real string, dirs ...string) (warnings []string) {
	meant := []string{
		FileName, "config", "config.ral.txt", "config.toml", "config.json", "config.jsonc", "config.yaml", "config.yml",
		"settings.json", "settings.ral",
	}
	for _, dir := range dirs {
		entries, _ := os.ReadDir(dir)
		for _, entry := range entries {
			path := filepath.Join(dir, entry.Name())
			if slices.Contains(meant, strings.ToLower(entry.Name())) && !entry.IsDir() && !isSameFile(path, real) {
				warnings = append(warnings, fmt.Sprintf("%s is not read; settings go in %s, written in ral, "+
					"such as: return [model: 'provider/model']", path, real))
			}
		}
	}
	return warnings
}

// isSameFile allows for links, and for file systems that ignore case.
func isSameFile(a, b string) bool {
	first, firstErr := os.Stat(a)
	second, secondErr := os.Stat(b)
	return a == b || (firstErr == nil && secondErr == nil && os.SameFile(first, second))
}
