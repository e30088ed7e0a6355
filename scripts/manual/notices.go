package main

import (
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// writeNotices gathers the licences of all that is linked into a release. It is run from the module's root.
func writeNotices(path string) error {
	dirs, err := includedSources()
	if err != nil {
		return err
	}
	var notices strings.Builder
	notices.WriteString("exarch includes the following. A module's source is at the address that is its name.\n")
	for _, name := range slices.Sorted(maps.Keys(dirs)) {
		if err := copyNotices(&notices, name, dirs[name]); err != nil {
			return err
		}
	}
	return os.WriteFile(path, []byte(notices.String()), 0o644)
}

// includedSources returns the directory of each outside work that any platform's binary includes, by name.
func includedSources() (map[string]string, error) {
	goRoot, err := exec.Command("go", "env", "GOROOT").Output()
	if err != nil {
		return nil, err
	}
	dirs := map[string]string{
		"Go":              strings.TrimSpace(string(goRoot)),
		"Chroma's-lexers": "internal/tui/markup/lexers",
	}

	const format = "{{with .Module}}{{if not .Main}}{{.Path}} {{.Dir}}{{end}}{{end}}"
	for _, system := range []string{"linux", "darwin", "windows"} {
		list := exec.Command("go", "list", "-deps", "-f", format, "./cmd/exarch")
		list.Env = append(os.Environ(), "GOOS="+system)
		list.Stderr = os.Stderr
		output, err := list.Output()
		if err != nil {
			return nil, err
		}
		for line := range strings.Lines(string(output)) {
			module, dir, _ := strings.Cut(strings.TrimSpace(line), " ")
			dirs[module] = dir
		}
	}
	return dirs, nil
}

// copyNotices copies the licence files of one work. It is an error for there to be none.
func copyNotices(w io.Writer, name, dir string) error {
	entries, _ := os.ReadDir(dir)
	entries = slices.DeleteFunc(entries, func(e os.DirEntry) bool { return !isNotice(e.Name()) })
	if len(entries) == 0 {
		return fmt.Errorf("%s has no licence file in %s", name, dir)
	}
	for _, entry := range entries {
		text, err := os.ReadFile(filepath.Join(dir, entry.Name()))
		if err != nil {
			return err
		}
		fmt.Fprintf(w, "\n======== %s: %s\n\n%s", name, entry.Name(), text)
	}
	return nil
}

func isNotice(name string) bool {
	name = strings.ToUpper(name)
	return strings.HasPrefix(name, "LICEN") || strings.HasPrefix(name, "COPYING") || strings.HasPrefix(name, "NOTICE")
}
