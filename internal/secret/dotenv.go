package secret

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/exarch-go/exarch/internal/textfile"
	"github.com/exarch-go/exarch/internal/walk"
)

const (
	// dotenvDepth is how many folders below a project's root .env files are looked for.
	dotenvDepth   = 4
	maxDotenvSize = 1 << 20
)

// A folder is one that waits to be searched for .env files.
type folder struct {
	path  string
	depth int
}

// AddProject hides the credentials in the .env files of a project, and of the working directory in it.
// It stops early if ctx ends.
func (r *Redactor) AddProject(ctx context.Context, root, dir string) {
	start := []folder{{path: root}}
	if dir != root {
		start = append(start, folder{path: dir, depth: dotenvDepth})
	}
	walk.Parallel(start, func(f folder) []folder {
		if ctx.Err() != nil {
			return nil
		}
		return r.addFolder(f)
	})
}

// addFolder reads the .env files of one folder, and returns the folders in it that are worth a search.
func (r *Redactor) addFolder(f folder) (below []folder) {
	dir, err := os.Open(f.path)
	if err != nil {
		return nil
	}
	defer dir.Close()
	entries, _ := dir.ReadDir(-1)
	for _, entry := range entries {
		name := entry.Name()
		switch {
		case entry.IsDir() && f.depth < dotenvDepth && !isSkipped(name):
			below = append(below, folder{path: filepath.Join(f.path, name), depth: f.depth + 1})
		case !entry.IsDir() && isDotenv(name):
			r.addDotenvFile(filepath.Join(f.path, name))
		}
	}
	return below
}

// isSkipped reports whether a folder is hidden, or holds other people's code or build output.
func isSkipped(name string) bool {
	return name[0] == '.' || slices.Contains([]string{"node_modules", "vendor", "target", "venv"}, name)
}

// isDotenv leaves out the templates that are committed with placeholders.
func isDotenv(name string) bool {
	isTemplate := slices.Contains([]string{".example", ".sample", ".template", ".dist"}, filepath.Ext(name))
	return !isTemplate && (strings.HasPrefix(name, ".env") || strings.HasSuffix(name, ".env"))
}

func (r *Redactor) addDotenvFile(path string) {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() || info.Size() > maxDotenvSize {
		return
	}
	content, _ := os.ReadFile(path)
	r.AddDotenv(content)
}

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
