//go:build linux && (amd64 || arm64)

package warden

import (
	"maps"

	"github.com/exarch-go/exarch/internal/openfiles"
	"github.com/exarch-go/exarch/sandbox"
)

// This file keeps cells from using up the warden's threads, or the files that it may have open. Each agent has a cell
// of its own. One that is dropped leaves its programs running, and is made again when it is next needed.

const (
	maxCells = 512
	// leastFilesOfCell allows for its null device, its namespace and its listener, which the host may hold too.
	leastFilesOfCell = 4
)

// mostBuilding bounds the cells that are made at once, since each then has twice its usual files open.
func mostBuilding() int {
	const most, filesForEach = 4, 256
	return min(max(openfiles.Limit()/filesForEach, 1), most)
}

// filesOfCell returns about how many files a policy's cell keeps open.
func (s setup) filesOfCell(policy *sandbox.Policy) int {
	files := leastFilesOfCell
	if !s.Namespaces {
		return files
	}
	planned := &mounts{view: viewOf(policy)}
	planned.plan(policy)
	files += len(planned.binds)
	for _, private := range policy.Private {
		files += len(private.Kept)
	}
	return files
}

// makeRoom forgets the cells that have gone unused for longest, until there is room for one with so many files.
// It returns those that the warden is to drop. The caller holds the lock.
func (r *remote) makeRoom(files int) (dropped []uint64) {
	for _, cell := range r.cells {
		files += cell.files
	}
	// The other half is for the streams of commands that are starting, and for connections.
	budget := openfiles.Limit() / 2
	for len(r.cells) > 0 && (len(r.cells) >= maxCells || files > budget) {
		oldest := r.oldestCell()
		delete(r.cells, oldest.policy.Key)
		files -= oldest.files
		dropped = append(dropped, oldest.id)
	}
	return dropped
}

func (r *remote) oldestCell() (oldest *remoteCell) {
	for _, cell := range r.cells {
		if oldest == nil || cell.used < oldest.used {
			oldest = cell
		}
	}
	return oldest
}

// forgetDropped is for when no process is left. The caller holds the lock.
func (r *remote) forgetDropped() {
	if len(r.byID) > len(r.cells) {
		maps.DeleteFunc(r.byID, func(_ uint64, cell *remoteCell) bool { return r.cells[cell.policy.Key] != cell })
	}
}
