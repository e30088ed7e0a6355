package gitundo

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/exarch-go/exarch/internal/gitundo/refs"
)

// Branch returns the name of the branch that is checked out, or "" if none is.
func Branch(gitDir string) string {
	r := Git{}.open(gitDir)
	names := []string{refs.Head}
	if r.format.Reftable {
		names = Files(gitDir, Refs)
	}
	state, _ := r.format.Read(refs.Source{Names: names, Read: r.dir.Read})
	return strings.TrimPrefix(target(state.Values[refs.Head]), branchPrefix)
}

// HasLeft reports whether the work tree has gone from a branch to another commit.
func HasLeft(gitDir, branch string) bool {
	if Branch(gitDir) == branch {
		return false
	}
	own, common, err := Git{}.open(gitDir).readBoth()
	now := resolve(own.Values[refs.Head], common.Values)
	return err == nil && now != "" && now != common.Values[branchPrefix+branch]
}

// IsBare reports whether a repository has no work tree, and so is there for others to push to and fetch from.
func IsBare(gitDir string) bool {
	inWorkTree := strings.Contains(gitDir+separator, separator+".git"+separator)
	isLinked := filepath.Base(filepath.Dir(gitDir)) == "worktrees"
	_, err := os.Lstat(filepath.Join(gitDir, "index"))
	return !inWorkTree && !isLinked && err != nil && !isDirectory(filepath.Join(gitDir, "worktrees"))
}
