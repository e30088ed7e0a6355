package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// writeNotices gathers the licences of all that is linked into a release. It is run from the module's root.
func writeNotices(path string) error {
	var modules []string
	for _, system := range []string{"linux", "darwin", "windows"} {
		list := exec.Command("go", "list", "-deps", "-f", "{{with .Module}}{{if not .Main}}{{.Path}} {{.Dir}}{{end}}{{end}}", "./cmd/exarch")
		list.Env = append(os.Environ(), "GOOS="+system)
		list.Stderr = os.Stderr
		output, err := list.Output()
		if err != nil {
			return err
		}
		modules = append(modules, strings.Split(strings.TrimSpace(string(output)), "\n")...)
	}
	goRoot, err := exec.Command("go", "env", "GOROOT").Output()
	if err != nil {
		return err
	}
	modules = append(modules, "Go "+strings.TrimSpace(string(goRoot)), "Chroma's-lexers internal/tui/markup/lexers")
	slices.Sort(modules)
	var notices strings.Builder
	notices.WriteString("exarch includes the following. A module's source is at the address that is its name.\n")
	for _, module := range slices.Compact(modules) {
		name, dir, _ := strings.Cut(module, " ")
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
			fmt.Fprintf(&notices, "\n======== %s: %s\n\n%s", name, entry.Name(), text)
		}
	}
	return os.WriteFile(path, []byte(notices.String()), 0o644)
}

func isNotice(name string) bool {
	name = strings.ToUpper(name)
	return strings.HasPrefix(name, "LICEN") || strings.HasPrefix(name, "COPYING") || strings.HasPrefix(name, "NOTICE")
}
