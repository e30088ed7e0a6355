package worktree

import (
	"crypto/rand"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/exarch-go/exarch/internal/gitfile"
)

// formatSettings say how a repository is stored, and run nothing.
var formatSettings = []string{
	"core.repositoryformatversion", "core.filemode", "core.symlinks", "core.ignorecase", "core.precomposeunicode",
	"extensions.objectformat", "extensions.refstorage",
}

var plainWord = regexp.MustCompile(`^\w+$`)

// inUntrusted is for a copy that an agent has worked in, and whose config may name any program. Git gets a directory
// that stands in for the copy's .git: links to its data, and a config with none of the agent's choices.
func (b *batch) inUntrusted(dir string) repo {
	gitDir := filepath.Join(dir, ".git")
	standIn := filepath.Join(b.World.TempDir(), "git-"+rand.Text())
	b.temporary = append(b.temporary, standIn)

	var config []byte
	entries, _ := gitfile.ParseConfig(string(b.read(b.ctx, filepath.Join(gitDir, "config"))))
	for _, entry := range entries {
		if slices.Contains(formatSettings, entry.Key()) && plainWord.MatchString(entry.Value) {
			config = fmt.Appendf(config, "[%s]\n%s = %s\n", entry.Section, entry.Name, entry.Value)
		}
	}
	b.try(func() error { return b.World.Mkdir(b.ctx, standIn, 0o700) })
	b.try(func() error { return b.write(b.ctx, filepath.Join(standIn, "config"), config) })
	b.try(func() error { return b.write(b.ctx, filepath.Join(standIn, "HEAD"), []byte("ref: refs/heads/none\n")) })

	link := []string{"ln", "-s", "--"}
	for _, name := range []string{"objects", "refs", "packed-refs", "reftable", "index", "info"} {
		if _, err := b.World.Lstat(filepath.Join(gitDir, name)); err == nil {
			link = append(link, filepath.Join(gitDir, name))
		}
	}
	r := b.in(dir)
	r.run(nil, append(link, standIn)...)
	return r.withEnv("GIT_DIR", standIn).withEnv("GIT_WORK_TREE", dir)
}
