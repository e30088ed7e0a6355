//go:build linux

package conformance

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/sandbox/world"
)

var (
	treeDirs  = []string{"t", "t/a", "t/a/b", "t/a/b/c", "t/ab", "t/d"}
	treeLinks = map[string]string{"t/d/up": "../a/b", "t/a/over": "../d/file"}
)

func randomGrant(r *rand.Rand) (spec grant.Spec) {
	some := func(chance int) (places []grant.Place) {
		if r.IntN(100) >= chance {
			return nil
		}
		for range 1 + r.IntN(2) {
			path := treeDirs[r.IntN(len(treeDirs))] + []string{"", "", "", "/file", "/program"}[r.IntN(5)]
			places = append(places, project(path)...)
		}
		return places
	}
	targets := func(places []grant.Place) (targets []grant.Target) {
		for _, place := range places {
			targets = append(targets, grant.Target{Place: place, Dir: true})
		}
		return targets
	}
	spec.FS = &grant.FSSpec{Read: some(50), Write: some(60), Ask: some(15), Protect: some(30), Deny: some(30)}
	spec.Exec = (&grant.ExecSpec{Deny: targets(some(25))})
	if r.IntN(3) == 0 {
		spec.Exec.Allow = append(targets(some(100)), grant.Target{Selector: "system"})
	}
	return spec
}

// TestKernelAgreesWithGuard tries every use of every path, from a program, under random stacks of grants.
func TestKernelAgreesWithGuard(t *testing.T) {
	rounds := 25
	if full {
		rounds = 100
	}
	eachBackend(t, func(t *testing.T, b backend) {
		t.Parallel()
		f := newFixture(t, b)
		rounds := rounds
		if b.kind == "vm" {
			rounds = 20
		}
		program, err := os.ReadFile("/bin/true")
		must(t, err)
		type use struct {
			world.Effect
			script string
		}
		var uses []use
		add := func(kind grant.Kind, path, script string) {
			path = filepath.Join(f.project, path)
			script = strings.ReplaceAll(script, "@", path)
			uses = append(uses, use{Effect: world.Effect{Kind: kind, Target: path}, script: script})
		}
		for _, dir := range treeDirs {
			f.write(f.project+"/"+dir+"/file", "x")
			must(t, os.WriteFile(f.project+"/"+dir+"/program", program, 0o755))
		}
		for link, target := range treeLinks {
			must(t, os.Symlink(target, f.project+"/"+link))
		}
		for _, dir := range append(treeDirs, "t/d/up") {
			add(grant.Read, dir+"/file", "true < @")
			add(grant.Write, dir+"/file", "true >> @")
			add(grant.Write, dir+"/new", "true > @")
			add(grant.Exec, dir+"/program", "@")
		}
		add(grant.Read, "t/a/over", "true < @")
		add(grant.Write, "t/a/over", "true >> @")
		var script strings.Builder
		for _, u := range uses {
			fmt.Fprintf(&script, "if { %s; } 2>/dev/null; then printf y; else printf n; fi\n", u.script)
		}
		f.open()

		r := rand.New(rand.NewPCG(4, 4))
		allowed := 0
		stricter := 0
		for round := range rounds {
			w := f.authority.World
			var specs []string
			for range 1 + r.IntN(2) {
				spec := randomGrant(r)
				w, err = w.Under("", spec, f.dir)
				must(t, err)
				specs = append(specs, fmt.Sprintf("%+v %+v", *spec.FS, *spec.Exec))
			}
			result := f.runIn(t.Context(), w, "sh", "-c", script.String())
			if len(result.output) != len(uses) {
				t.Fatalf("round %d, %s: %v", round, specs, result)
			}
			for i, u := range uses {
				request, decision, err := w.Judge(u.Effect)
				must(t, err)
				guard := decision.Verdict == grant.Allow
				kernel := result.output[i] == 'y'
				regions := w.Stack().Regions()
				holdsExclusion := !regions.Below(filepath.Dir(request.Target)).AllWritable()
				isHiddenLink := request.Target != u.Target && regions.At(filepath.Dir(u.Target)).Read == grant.Deny
				switch {
				case guard && kernel:
					allowed++
				case guard && !f.hasMounts() && filepath.Base(u.Target) == "new" && holdsExclusion:
					stricter++ // Landlock alone cannot let a directory take new entries and keep one out
				case guard && !kernel && f.hasMounts() && isHiddenLink:
					stricter++ // mounts may hide a directory that cannot be read, and so the link in it
				case guard != kernel:
					reason := decision.Reason(request)
					t.Errorf("round %d, %s: %s gave %v, but %s", round, specs, u.script, kernel, reason)
				}
				if filepath.Base(u.Target) == "new" {
					os.Remove(u.Target)
				}
			}
		}
		total := rounds * len(uses)
		t.Logf("%d uses: %d allowed, %d where only the kernel refused", total, allowed, stricter)
		if allowed < total/10 || allowed > total*9/10 {
			t.Error("the cases are lopsided")
		}
	})
}
