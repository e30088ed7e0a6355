package toolchain

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/exarch-go/exarch/internal/derived"
)

// These bound the search for a project's manifests, which comes before its first program.
const (
	surveyDepth = 3
	surveyDirs  = 300
)

// surveyProject lists the files near the top of the project, and those in the directory that the session started in.
func (t *Toolchains) surveyProject() (files []string) {
	if t.frame.Project == "" {
		return nil
	}
	queue := slices.Compact([]string{t.frame.Project, t.frame.Dir})
	for i := 0; i < len(queue); i++ {
		dir := queue[i]
		depth := strings.Count(dir[len(t.frame.Project):], string(filepath.Separator))
		entries, _ := os.ReadDir(dir)
		for _, entry := range entries {
			path := filepath.Join(dir, entry.Name())
			isSources := !strings.HasPrefix(entry.Name(), ".") && !derived.IsOutputName(entry.Name())
			if !entry.IsDir() {
				files = append(files, path)
			} else if isSources && depth < surveyDepth && len(queue) < surveyDirs && path != t.frame.Dir {
				queue = append(queue, path)
			}
		}
	}
	return files
}

// manifests returns the project's files that have one of some names, which are separated by spaces.
func (t *Toolchains) manifests(names string) (found []string) {
	wanted := strings.Fields(names)
	for _, file := range t.projectFiles() {
		if slices.Contains(wanted, filepath.Base(file)) {
			found = append(found, file)
		}
	}
	return found
}
