// Style is the linter for the rules in CONTRIBUTING.md that gofmt, vet and staticcheck do not know.
// It checks the Go files under the folders that it is given, or under the current one.
package main

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

func main() {
	roots := os.Args[1:]
	if len(roots) == 0 {
		roots = []string{"."}
	}
	failed := false
	for _, root := range roots {
		problems, err := checkTree(root)
		if err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(2)
		}
		for _, problem := range problems {
			fmt.Println(problem)
			failed = true
		}
	}
	if failed {
		os.Exit(1)
	}
}

// checkTree reads every file whatever its build tags, so that one run covers all platforms.
func checkTree(root string) ([]string, error) {
	skipped := []string{".git", ".ci", "testdata", "node_modules"}
	var problems []string
	err := filepath.WalkDir(root, func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if entry.IsDir() && slices.Contains(skipped, entry.Name()) {
			return fs.SkipDir
		}
		if entry.IsDir() || !strings.HasSuffix(name, ".go") {
			return nil
		}
		source, err := os.ReadFile(name)
		if err != nil {
			return err
		}
		found, err := checkFile(name, string(source))
		problems = append(problems, found...)
		return err
	})
	return problems, err
}
