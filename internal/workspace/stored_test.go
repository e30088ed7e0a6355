package workspace

import (
	"path/filepath"
	"testing"

	"github.com/exarch-go/exarch/internal/state"
)

// The old names are version 1's for this project, and never change.
func TestSpareCopiesAndMapsOfVersion1AreMoved(t *testing.T) {
	const oldSpares = "~/state/history/project-20fde3cfd956/"
	b := newBench(t, nil)
	b.write(oldSpares+"abandoned/HEAD", "abandoned")
	b.write(oldSpares+"running/HEAD", "running")
	b.write("~/state/history/20fde3cfd956b6a3.jsonl", "prompts")
	b.write("~/cache/maps/project-20fde3cfd956", "map")
	running, err := state.Acquire(b.path(oldSpares + "running.lock"))
	b.must(err)
	opts := b.ws.opts
	opts.Project = "/tmp/fixture/project"
	start := func() {
		b.must(New(opts).Close())
		Kept(opts)
	}

	start()
	b.holds("~/state/spare/project-20fde3cfd956b6a3/abandoned/HEAD", "abandoned")
	b.holds(oldSpares+"running/HEAD", "running")
	b.holds("~/cache/maps/project-20fde3cfd956b6a3", "map")

	running.Release()
	start()
	b.holds("~/state/spare/project-20fde3cfd956b6a3/running/HEAD", "running")
	left, _ := filepath.Glob(b.path("~/state/history/*"))
	if len(left) != 1 {
		t.Errorf("history/ should hold only the prompts: %q", left)
	}
}
