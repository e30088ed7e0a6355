package policy

import (
	"context"
	"time"

	"github.com/exarch-go/exarch/internal/trash"
)

// trashPatience is how long Discard waits for the trash to be emptied.
const trashPatience = time.Second

// Discard removes trees in the build cache. They are out of sight at once, and may be removed after it has returned.
func (a *Authority) Discard(trees []string) {
	cache := ownDir(a.frame, "xdg-cache")
	for _, tree := range trees {
		if err := trash.Put(cache, tree); err != nil {
			a.World.RemoveAll(context.Background(), tree)
		}
	}
	select {
	case <-trash.Empty(cache):
	case <-time.After(trashPatience):
	}
}
