//go:build linux

package conformance

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/sandbox/world"
)

// TestManyCommands mixes grants, failures and cancellations.
// It holds that each command gets its own answer, and that nothing is left over.
func TestManyCommands(t *testing.T) {
	each := 20
	if full {
		each = 90 // more grants than the warden keeps threads for
	}
	for _, b := range append(backends(), walls()...) {
		if b.landlock > 0 {
			continue
		}
		if b.kind == "vm" {
			each = 4
		}
		f := newFixture(t, b)
		sleep, sleepers := f.sleeper()
		f.open()
		f.works("true")
		descriptors := func() int {
			open, _ := filepath.Glob("/proc/self/fd/*")
			// Each cell that is kept for its grant's next command has a listener.
			open = slices.DeleteFunc(open, func(fd string) bool {
				target, _ := os.Readlink(fd)
				return target == "anon_inode:seccomp notify"
			})
			return len(open)
		}
		before := descriptors()
		var workers sync.WaitGroup
		for worker := range 8 {
			workers.Go(func() {
				for i := range each {
					n := worker*each + i
					spec := grant.Spec{FS: &grant.FSSpec{Read: project("src", strconv.Itoa(n))}}
					w, err := f.authority.World.Narrow(spec, f.dir)
					if err != nil {
						t.Error(err)
						return
					}
					if i%4 == 0 {
						ctx, cancel := context.WithTimeout(t.Context(), time.Duration(n%7)*time.Millisecond)
						if r := f.runIn(ctx, w, "sh", "-c", sleep+" & "+sleep); r.ok() {
							t.Errorf("%v: a cancelled command gave %v", b, r)
						}
						cancel()
						continue
					}
					r := f.runIn(t.Context(), w, "sh", "-c", fmt.Sprintf("echo %d; exit %d", n, n%100))
					if r.err != nil || r.Code != n%100 || strings.TrimSpace(r.output) != strconv.Itoa(n) {
						t.Errorf("%v: command %d gave %v", b, n, r)
					}
				}
			})
		}
		workers.Wait()
		f.eventually("the warden is idle", func() bool { return !f.authority.World.Sandbox().Lingering() })
		f.eventually("descriptors are closed", func() bool { return descriptors() <= before })
		if sleepers() > 0 {
			t.Errorf("%v: %d processes are left", b, sleepers())
		}
	}
}

// The warden is sent an environment only when it changes, so one command's must never reach another.
func TestEachCommandHasItsOwnEnvironment(t *testing.T) {
	eachBackend(t, func(t *testing.T, b backend) {
		f := newFixture(t, b)
		f.open()
		var workers sync.WaitGroup
		for range 4 {
			workers.Go(func() {
				for _, word := range []string{"one", "one", "two", "", "", "one"} {
					var out strings.Builder
					command := world.Command{
						Argv:   []string{"/bin/sh", "-c", `printf %s "$WORD"`},
						Dir:    f.dir,
						Stdout: &out,
					}
					if word != "" {
						command.Env = []string{"WORD=" + word}
					}
					_, err := f.authority.World.Run(t.Context(), command)
					if err != nil || out.String() != word {
						t.Errorf("a command with WORD=%s printed %q: %v", word, out.String(), err)
					}
				}
			})
		}
		workers.Wait()
	})
}
