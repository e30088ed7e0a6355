package policy

import (
	"context"
	"crypto/rand"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/exarch-go/exarch/internal/proctree"
	"github.com/exarch-go/exarch/sandbox/guard"
)

const (
	// trashName is the folder in exarch's cache that holds what is being removed. No grant lets an agent write there.
	trashName = "trash"
	// trashPatience is how long Discard waits for the trash to be emptied.
	trashPatience = time.Second
)

// Discard removes trees in the build cache. They are out of sight at once. Removing a million files takes many
// seconds, so after the first it is left to a program that may outlive this one.
func (a *Authority) Discard(trees []string) {
	cache := ownDir(a.frame, "xdg-cache")
	for _, tree := range trees {
		if err := moveToTrash(cache, tree); err != nil {
			a.World.RemoveAll(context.Background(), tree)
		}
	}
	emptyTrash(filepath.Join(cache, trashName))
}

// moveToTrash follows no link out of the cache, where an agent may have left one.
func moveToTrash(cache, tree string) error {
	name, err := filepath.Rel(cache, tree)
	if err != nil {
		return err
	}
	root, err := os.OpenRoot(cache)
	if err != nil {
		return err
	}
	defer root.Close()
	if err := root.MkdirAll(trashName, 0o700); err != nil {
		return err
	}
	return root.Rename(name, filepath.Join(trashName, rand.Text()))
}

// emptyTrash also removes whatever an earlier attempt that was cut short has left.
func emptyTrash(trash string) {
	remover := exec.Command("/bin/rm", "-rf", "--", trash)
	remover.Dir = "/"
	remover.Env = []string{}
	remover.SysProcAttr = proctree.Attributes(true)
	if err := remover.Start(); err != nil {
		guard.RemoveTree(trash)
		return
	}

	done := make(chan struct{})
	go func() {
		defer close(done)
		if err := remover.Wait(); err != nil {
			guard.RemoveTree(trash) // rm leaves what is in a read-only folder
		}
	}()
	select {
	case <-done:
	case <-time.After(trashPatience):
	}
}
