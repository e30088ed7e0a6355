package ready

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/exarch-go/exarch/grant"
	gitindex "github.com/exarch-go/exarch/internal/gitundo/index"
	"github.com/exarch-go/exarch/internal/nolinks"
	"github.com/exarch-go/exarch/sandbox/guard"
)

// This file is about what the grant denies in the project, which no copy has.

// maxPlaceholders bounds the entries that stand for one denied path.
const maxPlaceholders = 10_000

// denied lists the original's outermost denied paths, below its root and with slashes.
func (c Copy) denied() (rels []string) {
	for _, real := range guard.DeniedIn(c.World.Stack().Regions(), c.Source) {
		rels = append(rels, filepath.ToSlash(real[len(c.Source)+1:]))
	}
	return rels
}

// addPlaceholders gives a stage an empty file for each denied one. The stage's grant denies those too, so a test that
// trips over one in the project does so here, and the task is not blamed for it.
func (c Copy) addPlaceholders(root *os.Root) {
	for _, rel := range c.denied() {
		if info, err := nolinks.Lstat(c.inSource(rel)); err == nil {
			left := maxPlaceholders
			c.addPlaceholder(root, rel, info.Mode().Type(), &left)
		}
	}
}

func (c Copy) addPlaceholder(root *os.Root, rel string, kind fs.FileMode, left *int) {
	*left--
	if kind.IsRegular() {
		create(root, rel, 0o600, strings.NewReader(""))
	}
	if !kind.IsDir() || root.Mkdir(rel, 0o700) != nil {
		return
	}
	children, _ := readDir(c.inSource(rel))
	for _, child := range children {
		if *left > 0 {
			c.addPlaceholder(root, path.Join(rel, child.Name()), child.Type(), left)
		}
	}
}

// skipDenied tells the copy's git not to look for the denied files that it tracks.
// It would take them for deleted, and `git commit -a` would commit that.
func (r *repositoryCopier) skipDenied(gitDir string) error {
	denied := r.denied()
	if len(denied) == 0 {
		return nil
	}
	info, err := nolinks.Lstat(filepath.Join(gitDir, "index"))
	if err != nil || !r.mayRead(filepath.Join(gitDir, "index")) {
		return nil
	}
	staged, idSize, err := gitindex.Read(gitDir)
	if err != nil {
		return nil // git will say what is wrong with it
	}

	isDenied := func(rel string) bool { return grant.WithinAny(filepath.FromSlash(rel), denied) }
	if !staged.SkipInWorkTree(isDenied) {
		return nil
	}
	return r.root.WriteFile(".git/index", staged.Encode(idSize, info.ModTime()), 0o666)
}
