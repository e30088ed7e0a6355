// Package trash removes large trees in exarch's cache without keeping anybody waiting.
//
// Removing a million files takes many seconds. A tree is therefore moved to a folder that no grant lets an agent
// write, and a program that may outlive this one empties that.
package trash

import (
	"crypto/rand"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/exarch-go/exarch/internal/proctree"
	"github.com/exarch-go/exarch/sandbox/guard"
)

const folder = "trash"

// Put moves a tree in the cache out of sight. It follows no link out of the cache, where an agent may have left one.
func Put(cache, tree string) error {
	name, err := filepath.Rel(cache, tree)
	if err != nil {
		return err
	}
	root, err := os.OpenRoot(cache)
	if err != nil {
		return err
	}
	defer root.Close()
	if err := root.MkdirAll(folder, 0o700); err != nil {
		return err
	}
	return root.Rename(name, filepath.Join(folder, rand.Text()))
}

// Empty starts to remove what is in the trash, and closes the channel when that is done.
// It also removes whatever an earlier attempt that was cut short has left.
func Empty(cache string) <-chan struct{} {
	done := make(chan struct{})
	// The folder itself stays, since somebody may be putting a tree in it.
	entries, _ := os.ReadDir(filepath.Join(cache, folder))
	var trees []string
	for _, entry := range entries {
		trees = append(trees, filepath.Join(cache, folder, entry.Name()))
	}
	remover := exec.Command("/bin/rm", append([]string{"-rf", "--"}, trees...)...)
	remover.Dir = "/"
	remover.Env = []string{}
	remover.SysProcAttr = proctree.Attributes(true)
	startErr := remover.Start()
	go func() {
		defer close(done)
		if startErr == nil && remover.Wait() == nil {
			return
		}
		for _, tree := range trees {
			guard.RemoveTree(tree) // rm leaves what is in a read-only folder
		}
	}()
	return done
}
