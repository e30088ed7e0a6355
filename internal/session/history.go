package session

import (
	"context"
	"os"
	"path/filepath"
	"sync"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/internal/workspace"
	"github.com/exarch-go/exarch/internal/workspace/spare"
)

// A historyCopy is a spare copy of the git repository, which may still be in the making.
type historyCopy struct {
	started sync.Once
	making  sync.WaitGroup
	copy    *spare.Copy
}

// wait returns nil if no copy was started, or none could be made.
func (h *historyCopy) wait() *spare.Copy {
	h.making.Wait()
	return h.copy
}

func (h *historyCopy) close() error {
	if made := h.wait(); made != nil {
		return made.Close()
	}
	return nil
}

// startCopies copies the project and its git history, if programs' writes will not be announced.
func (f *Files) startCopies() {
	f.history.started.Do(func() {
		f.history.making.Go(func() {
			if f.workspace.Checkpoints != nil && f.world.HidesWrites() {
				f.workspace.Checkpoints.PrepareToScan(context.Background())
				f.history.copy = f.copyHistory()
			}
		})
	})
}

// copyHistory returns nil if there is no copy to make.
func (f *Files) copyHistory() *spare.Copy {
	_, gitDirs := grant.FindProject(f.place.Dir, f.place.Home)
	for _, dir := range gitDirs {
		info, err := os.Lstat(filepath.Join(dir, "objects"))
		if err != nil || !info.IsDir() {
			continue
		}
		made, err := spare.Make(dir, workspace.SpareDir(f.place.workspaceOptions(nil)))
		if err != nil {
			f.report.warnf("no spare copy of %s is kept: %v", dir, err)
		}
		return made
	}
	return nil
}

// checkHistory tells the user how to get back a repository that has been destroyed.
func (f *Files) checkHistory() {
	made := f.history.wait()
	if made == nil || !made.Needed() {
		return
	}
	f.report.warnf("most of the git history in %s has been deleted. To have it back as it was when the session began, "+
		"copy everything in %s over that directory", made.GitDir, made.Dir)
}
