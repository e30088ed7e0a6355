package present

import (
	"context"
	"crypto/rand"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/exarch-go/exarch/sandbox/world"
)

// maxSaved is how much of a stream its file holds.
const maxSaved = 64 << 20

// An outputFile holds a stream that is too long to show, where the model can read it.
type outputFile struct {
	world world.World
	path  string // empty until create
	draft world.Draft
	saved int64
	err   error // the first failure
}

func (f *outputFile) create() {
	f.path = filepath.Join(f.world.TempDir(), "output-"+strings.ToLower(rand.Text()[:8]))
	f.draft, f.err = f.world.Create(context.Background(), f.path, world.Truncate)
}

func (f *outputFile) write(p []byte) {
	p = p[:min(int64(len(p)), maxSaved-f.saved)]
	if f.err == nil && len(p) > 0 {
		_, f.err = f.draft.File().Write(p)
		f.saved += int64(len(p))
	}
}

// finish closes the file, and tells the model where a stream of size bytes can be found.
func (f *outputFile) finish(size int64) string {
	if f.err == nil {
		f.err = f.draft.Commit(context.Background())
	} else if f.draft != nil {
		f.draft.Abort()
	}
	switch {
	case f.err != nil:
		return "it could not be saved: " + f.err.Error()
	case f.saved < size:
		return fmt.Sprintf("the first %d MiB are in %s", maxSaved>>20, f.path)
	}
	return "all of it is in " + f.path
}
