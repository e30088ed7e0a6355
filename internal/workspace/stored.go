package workspace

import (
	"cmp"
	"os"
	"path/filepath"

	"github.com/exarch-go/exarch/internal/checkpoint"
	"github.com/exarch-go/exarch/internal/state"
	"github.com/exarch-go/exarch/internal/workspace/spare"
)

// Kept lists what is kept for a project in exarch's cache and state directories.
func Kept(opts Options) []string {
	return []string{opts.checkpointStore(), opts.memoryDir(), opts.smallMapFile(), SpareDir(opts)}
}

// SpareDir is where spare copies of the project's git repository are kept.
func SpareDir(opts Options) string {
	old, current := opts.ownPaths(opts.State, "spare")
	spare.MoveCopies(old, current)
	return current
}

func (o Options) checkpointStore() string {
	return checkpoint.MoveStore(o.ownPaths(o.State, "checkpoints"))
}

func (o Options) memoryDir() string { return state.Migrate(o.sharedPaths(o.State, "memory")) }

func (o Options) smallMapFile() string { return state.Migrate(o.sharedPaths(o.Cache, "maps")) }

func (o Options) ownPaths(base, folder string) (old, current string) {
	return storedPaths(cmp.Or(o.Copy, o.Project), base, folder)
}

func (o Options) sharedPaths(base, folder string) (old, current string) {
	return storedPaths(cmp.Or(o.Original, o.Project), base, folder)
}

// storedPaths returns a project's path in a folder of base: under the key of version 0.1.0, and under today's.
func storedPaths(root, base, folder string) (old, current string) {
	project := state.Project(root)
	oldKey := slug(filepath.Base(root)) + "-" + project.Hash()[:12]
	return filepath.Join(base, folder, oldKey), filepath.Join(base, folder, project.Key())
}

// moveSparesOutOfHistory moves the spare copies that version 0.1.0 kept among the prompt history, which users clear
// freely. It moves every project's, because a project that needs its copy may not be opened again until too late.
func moveSparesOutOfHistory(stateDir string) {
	history := filepath.Join(stateDir, "history")
	entries, _ := os.ReadDir(history)
	for _, entry := range entries {
		if entry.IsDir() {
			spare.MoveCopies(filepath.Join(history, entry.Name()), filepath.Join(stateDir, "spare", entry.Name()))
		}
	}
}
