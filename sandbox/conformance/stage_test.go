//go:build linux

package conformance

import (
	"testing"

	"github.com/exarch-go/exarch/internal/ready"
)

func TestAStageLeavesTheProjectAlone(t *testing.T) {
	eachBackend(t, func(t *testing.T, b backend) {
		f := newFixture(t, b)
		f.open()
		stager := ready.NewStager(ready.StagerOptions{Source: f.project, Cache: f.home + "/.cache/exarch"})
		defer stager.Close()
		stage, err := stager.Open(t.Context(), ready.StageRequest{World: f.authority.World, Env: f.authority.Env})
		must(t, err)

		f.dir = stage.Root
		const script = `{ echo lost > $PROJECT/file; cat $OUT/file; } 2> /dev/null
			echo changed > file && git add file && git show :file`
		if r := f.runIn(t.Context(), stage.World, "sh", "-c", script); r.output != "changed\n" {
			t.Errorf("in the stage: %v", r)
		}
		f.dir = f.project
		if got := f.works("cat file; git diff --cached"); got != "hello" {
			t.Errorf("the original has %q", got)
		}
	})
}
