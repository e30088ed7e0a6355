package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/exarch-go/exarch/scripted"
)

// A timedRig has a model that makes one call in each task, and times it from its reply to the next request.
type timedRig struct {
	*rig
	replied time.Time
	took    []time.Duration
}

func newTimedRig(b *testing.B, program string) *timedRig {
	r := &timedRig{}
	r.rig = newRig(b, "anthropic", 1_000_000, func(request scripted.Request) scripted.Turn {
		if _, turns := speaker(request); turns == 0 {
			r.replied = time.Now()
			return call("%s", program)
		}
		r.took = append(r.took, time.Since(r.replied))
		if !strings.Contains(request.Last(), "EXIT: 0") {
			b.Error(request.Last())
		}
		return say("Done.")
	})
	return r
}

// BenchmarkFirstCall times an edit and a program's write, in a new project of 100,000 files and 20 GB.
func BenchmarkFirstCall(b *testing.B) {
	r := newTimedRig(b, "echo x >>d0/d0/f0; cp d0/d0/f1 copy")
	for n := range 100_000 {
		r.write(fmt.Sprintf("d%d/d%d/f%d", n/1000, n/25, n), fmt.Sprintln(n))
	}
	shell(b, r.project, "git init -q; for n in $(seq 20); do fallocate -l 1G large$n; done")
	for b.Loop() {
		r.must(os.RemoveAll(r.home + "/.local"))
		r.must(os.RemoveAll(r.home + "/.cache"))
		r.run("--prompt", "Go.")
	}
	reportMedian(b, "first-call-ms", r.took)
}

// BenchmarkBuilds times builds from nothing, by turns outside exarch and in it. It first fetches their packages.
func BenchmarkBuilds(b *testing.B) {
	const packages = `printf 'node_modules\n.npm\n' >.gitignore; echo {} >package.json
		npm install --silent --cache .npm --omit-lockfile-registry-resolved=false \
			eslint@9 jest@29 webpack@5 lodash@4 date-fns@3`
	for _, build := range []struct{ name, setUp, clean, command string }{
		{
			name:    "npm",
			setUp:   packages,
			clean:   "rm -rf node_modules .npm",
			command: "npm ci --no-audit --cache .npm --logs-max 0",
		},
		{
			name:    "npm-cached",
			setUp:   packages,
			clean:   "rm -rf node_modules",
			command: "npm ci --offline --no-audit --cache .npm --logs-max 0",
		},
		{
			name:    "go",
			setUp:   "echo out >.gitignore; echo module m >go.mod",
			clean:   "rm -rf out",
			command: "go build -a -o out/gofmt cmd/gofmt",
		},
		{
			name: "cargo",
			setUp: `cargo init -q --name m; cargo add -q regex serde_json serde -F serde/derive
				mkdir .cargo; cargo vendor 2>/dev/null >config; mv config .cargo/config.toml`,
			clean:   "rm -rf target",
			command: "cargo build -q --offline",
		},
	} {
		b.Run(build.name, func(b *testing.B) {
			r := newTimedRig(b, build.command)
			shell(b, r.project, "git init -q; "+build.setUp)
			home, _ := os.UserHomeDir()
			var outside []time.Duration
			for b.Loop() {
				shell(b, r.project, build.clean+"; sync")
				start := time.Now()
				shell(b, r.project, build.command)
				outside = append(outside, time.Since(start))

				shell(b, r.project, build.clean+"; sync")
				cmd := r.command("--prompt", "Go.")
				cmd.Env = append(os.Environ(), cmd.Env...) // for the way to the registries
				cmd.Env = append(cmd.Env, "RUSTUP_HOME="+filepath.Join(home, ".rustup"))
				r.must(cmd.Run())
			}
			reportMedian(b, "outside-ms", outside)
			reportMedian(b, "inside-ms", r.took)
		})
	}
}
