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

// headOf names what a project has checked out, or returns "". It does not run git,
// which would run whatever the repository configures.
func headOf(project, home string) string {
	_, gitDirs := grant.FindProject(project, home)
	if len(gitDirs) == 0 {
		return ""
	}
	own := gitDirs[0]
	common := gitDirs[len(gitDirs)-1]

	// Reftables are not read, so there any change of a ref counts as a new head.
	if tables := readGitFile(common, "reftable/tables.list"); tables != "" {
		tables += readGitFile(own, "reftable/tables.list")
		return shortHash(fmt.Sprintf("%x", sha256.Sum256([]byte(tables))))
	}
	head := readGitFile(own, "HEAD")
	ref, symbolic := strings.CutPrefix(head, "ref: ")
	if !symbolic {
		return shortHash(head)
	}
	branch := strings.TrimPrefix(ref, "refs/heads/")
	return strings.TrimSpace(branch + " " + shortHash(resolveRef(common, ref)))
}

// resolveRef returns the commit of a loose or packed ref, or "" if it has none yet.
func resolveRef(gitDir, ref string) string {
	if commit := readGitFile(gitDir, ref); commit != "" {
		return commit
	}
	before, _, packed := strings.Cut(readGitFile(gitDir, "packed-refs")+"\n", " "+ref+"\n")
	if !packed {
		return ""
	}
	lineStart := strings.LastIndexByte(before, '\n') + 1
	return before[lineStart:]
}

func shortHash(hash string) string {
	const digits = 12
	return hash[:min(len(hash), digits)]
}

// readGitFile returns the trimmed text of a regular file in gitDir, or "".
func readGitFile(gitDir, name string) string {
	const maxSize = 64 << 20
	path := filepath.Join(gitDir, name)
	if info, err := os.Lstat(path); err != nil || !info.Mode().IsRegular() || !filepath.IsLocal(name) {
		return ""
	}
	f, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer f.Close()
	text, _ := io.ReadAll(io.LimitReader(f, maxSize))
	return strings.TrimSpace(string(text))
}
