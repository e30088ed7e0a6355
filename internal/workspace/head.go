package workspace

import (
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/exarch-go/exarch/grant"
)

// headOf names what a project has checked out, or gives "". It does not run git,
// which would run whatever the repository configures.
func headOf(project, home string) string {
	_, dirs := grant.FindProject(project, home)
	if len(dirs) == 0 {
		return ""
	}
	read := func(dir, name string) string {
		path := filepath.Join(dir, name)
		if info, err := os.Lstat(path); err != nil || !info.Mode().IsRegular() || !filepath.IsLocal(name) {
			return ""
		}
		f, err := os.Open(path)
		if err != nil {
			return ""
		}
		defer f.Close()
		text, _ := io.ReadAll(io.LimitReader(f, 64<<20))
		return strings.TrimSpace(string(text))
	}
	own, common := dirs[0], dirs[len(dirs)-1]
	if tables := read(common, "reftable/tables.list"); tables != "" { // any change of a ref counts
		return fmt.Sprintf("%x", sha256.Sum256([]byte(tables+read(own, "reftable/tables.list"))))[:12]
	}
	commit := read(own, "HEAD")
	ref, symbolic := strings.CutPrefix(commit, "ref: ")
	if !symbolic {
		return commit[:min(len(commit), 12)]
	}
	commit = read(common, ref)
	if commit == "" {
		before, _, packed := strings.Cut(read(common, "packed-refs")+"\n", " "+ref+"\n")
		if packed {
			commit = before[strings.LastIndexByte(before, '\n')+1:]
		}
	}
	return strings.TrimSpace(strings.TrimPrefix(ref, "refs/heads/") + " " + commit[:min(len(commit), 12)])
}
