//go:build linux

package conformance

import (
	"io"
	"os/exec"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/sandbox/world"
)

// BenchmarkStart runs /bin/true, with its output taken, in each way by turns, and reports the medians.
func BenchmarkStart(b *testing.B) {
	ways := map[string]func() error{}
	direct := func(f *fixture, argv ...string) func() error {
		return func() error {
			cmd := f.command(argv...)
			cmd.Stdout = io.Discard
			cmd.Stderr = io.Discard
			return cmd.Run()
		}
	}
	for _, way := range append([]backend{{kind: "namespaces"}, {kind: "landlock"}}, walls()...) {
		f := newFixture(b, way)
		f.open()
		ways[way.kind] = func() error {
			_, err := f.authority.World.Run(b.Context(), world.Command{
				Argv:   []string{"/bin/true"},
				Dir:    f.dir,
				Env:    f.authority.Env,
				Stdout: io.Discard,
				Stderr: io.Discard,
			})
			return err
		}
		ways["bare"] = direct(f, "/bin/true")
		if bwrap, err := exec.LookPath("bwrap"); err == nil {
			config := f.project + "/.git/config"
			hooks := f.project + "/.git/hooks"
			ways["bubblewrap"] = direct(f, bwrap, "--unshare-all", "--die-with-parent", "--new-session",
				"--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc", "--tmpfs", "/tmp",
				"--bind", f.project, f.project, "--ro-bind", config, config, "--ro-bind", hooks, hooks, "/bin/true")
		}
	}
	times := map[string][]time.Duration{}
	for b.Loop() {
		for name, way := range ways {
			for i := range 10 {
				start := time.Now()
				must(b, way())
				if i > 0 { // the first pays for clearing up after the way before
					times[name] = append(times[name], time.Since(start))
				}
			}
		}
	}
	b.ReportMetric(0, "ns/op")
	for name, all := range times {
		slices.Sort(all)
		b.ReportMetric(float64(all[len(all)/2].Microseconds()), name+"-µs")
	}
}

// BenchmarkAgents starts 200 agents at once, each with its own scratch and grant, and runs one command in each.
func BenchmarkAgents(b *testing.B) {
	for _, kind := range []string{"namespaces", "landlock"} {
		b.Run(kind, func(b *testing.B) {
			for b.Loop() {
				f := newFixture(b, backend{kind: kind})
				f.open()
				var agents sync.WaitGroup
				for range 200 {
					agents.Go(func() {
						w, err := f.authority.World.ForAgent()
						if err == nil {
							w, err = w.Under("", grant.Spec{
								FS:  &grant.FSSpec{Read: project("src")},
								Net: &grant.NetSpec{Offline: true},
							}, f.dir)
						}
						if err != nil {
							b.Error(err)
						} else if r := f.runIn(b.Context(), w, "cat", "src/file"); !r.ok() {
							b.Error(r)
						}
					})
				}
				agents.Wait()
				f.authority.Close()
			}
		})
	}
}
