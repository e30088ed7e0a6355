//go:build linux

package ready

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/internal/filestamp"
	"github.com/exarch-go/exarch/internal/policy"
	"github.com/exarch-go/exarch/internal/state"
)

func (s *session) snapshot() snapshot { return snapshot(policy.Snapshot(s.cache(), s.Source)) }

// listing shows all that a stage must have as the original does.
const listing = `find . -name .git -prune -o ! -type d -printf '%p %y %m %l\n' -o -printf '%p\n' | sort
	find . -name .git -prune -o -type f -printf '%p %T@ ' -exec cksum {} \; | sort`

// randomChanges returns a script that makes, changes and removes a few entries.
func randomChanges(random *rand.Rand) string {
	var script strings.Builder
	for range 6 {
		path := string(rune('a' + random.IntN(3)))
		for range random.IntN(3) {
			path += "/" + string(rune('a'+random.IntN(3)))
		}
		changes := []string{
			"rm -rf %s", "mkdir -p %s", "mkdir -p %s", "echo $$ >> %s", "echo $$ > %s", "chmod u+x,o-r %s",
			"ln -s nowhere/$$ %s", "mv %s c/b", "touch -t 200101010000 %s",
		}
		fmt.Fprintf(&script, "("+changes[random.IntN(len(changes))]+") 2> /dev/null || true\n", path)
	}
	return script.String()
}

func TestEachOverlayHasTheProjectAsItWasThen(t *testing.T) {
	s := newSession(t, overlaid, "")
	other := s.start(overlaid, policy.Flags{})
	random := rand.New(rand.NewPCG(1, 2))
	wanted := map[*Stage]string{}
	for step := range 24 {
		s.sh(s.Source, randomChanges(random))
		stage := []*session{s, other}[step%2].open(StageRequest{})
		wanted[stage] = s.sh(s.Source, listing)
		if step%3 > 0 {
			continue
		}
		for stage, want := range wanted {
			s.expectIn(stage, listing, want)
			s.run(stage, randomChanges(random))
			stage.Close()
		}
		clear(wanted)
	}
}

func TestASnapshotIsKeptAndMended(t *testing.T) {
	s := newSession(t, overlaid, "mkdir -p lib/deep same; echo a | tee lib/a lib/deep/b same/c")
	for filestamp.At(s.Source+"/same/c").Settled() == (filestamp.Stamp{}) {
		time.Sleep(10 * time.Millisecond)
	}
	s.open(StageRequest{}).Close()
	kept := filestamp.At(s.snapshot().tree() + "/same/c")
	s.sh(s.snapshot().tree(), "rm -r lib/deep lib/a; echo wrong | tee lib/a extra")

	s = s.start(overlaid, policy.Flags{})
	stage := s.open(StageRequest{})
	s.expectIn(stage, listing, s.sh(s.Source, listing))
	stage.Close()
	if now := filestamp.At(s.snapshot().tree() + "/same/c"); now != kept {
		t.Error("a file that had not changed was copied again")
	}
	s.sh(string(s.snapshot()), "echo damaged > index-1; touch tree/lib/extra")
	s.expectIn(s.open(StageRequest{}), listing, s.sh(s.Source, listing))
}

func TestSnapshotsAreOutOfReachAndDoNotPileUp(t *testing.T) {
	s := newSession(t, overlaid, "echo a > code; mkdir -p ../.cache/exarch/snapshots")
	snapshots := policy.Snapshots(s.cache())
	s.sh(snapshots, "mkdir old new; touch old.lock new.lock new/size; touch -t 200101010000 old/size")
	s.open(StageRequest{})
	if state.Exists(snapshots+"/old") || !state.Exists(snapshots+"/new") {
		t.Errorf("there are %s", s.sh(snapshots, "ls"))
	}

	wide := s.start(overlaid, policy.Flags{AddDirs: []string{filepath.Dir(s.cache())}})
	inSession := &Stage{World: wide.authority.World, Root: s.Source, Env: wide.authority.Env}
	wide.expectIn(inSession, "cat "+s.snapshot().tree()+"/code 2> /dev/null || echo refused", "refused")
}

func TestTheShellSeesAnOverlaysFiles(t *testing.T) {
	s := newSession(t, overlaid, "mkdir lib; echo old > lib/code; echo gone > gone; ln -s $SOURCE/lib link")
	stage := s.open(StageRequest{})
	s.sh(s.Source, "echo live > lib/code; echo live > lib/later; rm link; ln -s nowhere link")
	s.run(stage, "rm gone; mkdir made; printf '#!/bin/sh\necho ran\n' > made/tool; chmod +x made/tool")

	s.expectOfRal(stage, "cat < link/code; cd made; ./tool; echo !{exists ../gone} !{exists ../lib/later}",
		"old\nran\nfalse false")
	s.expectOfRal(stage, "echo more >> link/code; echo new > made/file; cat lib/code made/file", "old\nmore\nnew")
	s.expectOfRal(stage, "edit-replace lib/code more edited; for !{grep-files 'edited|live' .} { |m| echo $m[text] }",
		"edited")
	dir, err := stage.World.Open(t.Context(), s.Source+"/made")
	if err != nil {
		t.Fatal(err)
	}
	defer dir.Close()
	entries, _ := dir.ReadDir(1)
	if _, err := entries[0].Info(); err != nil {
		t.Error(err)
	}

	stage.Close()
	if err := stage.World.Mkdir(t.Context(), s.Source+"/late", 0o777); err == nil {
		t.Error("a closed stage could be written")
	}
	s.expectOfOriginal("cat lib/code; ls", "live\ngone\nlib\nlink")
}

func (s *session) expectOfOriginal(script, want string) {
	s.Helper()
	if got := s.sh(s.Source, script); got != want {
		s.Errorf("in the original: %s\n got %q\nwant %q", script, got, want)
	}
}

func TestDirectoriesCanBeRenamedInAnOverlay(t *testing.T) {
	s := newSession(t, overlaid, `mkdir -p lib/deep/er kept/in; echo a | tee lib/deep/er/a kept/in/b
		ln -s a lib/link; chmod 750 lib/deep; chmod 444 lib/deep/er/a; `+commit)
	stage := s.open(StageRequest{})
	// Git calls rename and nothing else, where mv would fall back to copying.
	s.expectIn(stage, "git mv lib kept/moved; git mv kept all; cat all/moved/deep/er/a; ls; stat -c %a all/moved/deep",
		"a\nall\n750")
	s.expectIn(stage, "mkdir lib; ls -A lib; git status --short | wc -l", "3")

	stage = s.open(StageRequest{})
	var err error
	stage.World, err = stage.World.Under("", grant.Spec{FS: &grant.FSSpec{
		Deny: []grant.Place{{Anchor: "project", Path: "lib/deep"}},
	}}, "")
	if err != nil {
		t.Fatal(err)
	}
	s.expectIn(stage, "git mv lib moved 2> /dev/null; ls; cat */deep/er/a 2> /dev/null", "kept\nlib")
	s.expectOfOriginal("git status --short", "")
}

// packages makes two versions of a package for npm, and installs the first.
const packages = `echo node_modules > .gitignore; echo '{"name": "app"}' > package.json; mkdir -p vendor ../package/lib
	for version in 1 2 3; do
		echo '{"name": "dep", "version": "'$version'.0.0", "main": "lib/main.js"}' > ../package/package.json
		echo "console.log($version)" > ../package/lib/main.js; tar czf vendor/dep$version.tgz -C .. package
	done
	` + npmInstall + "1.tgz\n"

const npmInstall = "npm install --offline --no-audit --no-fund --silent ./vendor/dep"

func TestNpmInstallsInTheOriginalAndInAStageAtOnce(t *testing.T) {
	needs(t, "npm")
	t.Parallel()
	s := newSession(t, overlaid, packages)
	stage := s.open(StageRequest{})
	original := exec.Command("sh", "-c", npmInstall+"2.tgz")
	original.Dir = s.Source
	original.Env = s.Env
	if err := original.Start(); err != nil {
		t.Fatal(err)
	}
	s.expectIn(stage, npmInstall+`3.tgz; node -e 'require("dep")'; ls -A node_modules`, "3\n.package-lock.json\ndep")
	if err := original.Wait(); err != nil {
		t.Fatal(err)
	}
	s.expectOfOriginal(`node -e 'require("dep")'`, "2")
	s.expectIn(s.open(StageRequest{}), `node -e 'require("dep")'`, "2")
}

func TestAStageNeverHasHalfAnInstallation(t *testing.T) {
	t.Parallel()
	s := newSession(t, overlaid, "mkdir -p node_modules/first node_modules/@scope/slow; touch node_modules/first/a")
	ctx, cancel := context.WithTimeout(t.Context(), quietTime*3/2)
	defer cancel()
	_, err := s.stager.Open(ctx, StageRequest{World: s.authority.World})
	if !errors.Is(err, context.DeadlineExceeded) && !s.stager.hasNoOverlays.Load() {
		t.Errorf("it did not wait for the download: %v", err)
	}

	s.stager.installPatience = 0
	stage := s.open(StageRequest{})
	if len(stage.Gaps) != 1 || stage.Gaps[0].Path != "node_modules" || s.run(stage, "ls") != "" {
		t.Errorf("the gaps are %v", stage.Gaps)
	}

	s.stager.installPatience = time.Hour
	s.sh(s.Source, "touch node_modules/@scope/slow/b node_modules/.package-lock.json")
	s.expectIn(s.open(StageRequest{}), "ls node_modules/@scope/slow", "b")
}

func TestAnEditableInstallReachesTheStagesCode(t *testing.T) {
	needs(t, "python3")
	t.Parallel()
	f := newFixture(t, `mkdir src; touch pyproject.toml; echo 'print("new")' > src/app.py
		python3 -m venv --without-pip .venv; cd .venv/lib/*/site-packages; echo $SOURCE/src > app.pth
		$SOURCE/.venv/bin/python -c 'import app'`)
	python := filepath.Dir(filepath.Dir(grant.RealPath(f.Source + "/.venv/bin/python")))
	f.Env[0] = "PATH=" + f.Source + "/.venv/bin:" + python + "/bin:/usr/bin:/bin"
	edits := []Edit{{Path: "src/app.py", Mode: 0o644, Content: writing("print(\"old\")\n")}}
	for _, k := range kinds {
		s := f.start(k, policy.Flags{AddDirs: []string{python + ":ro"}})
		request := StageRequest{Sealed: true, Edits: func() ([]Edit, error) { return edits, nil }}
		s.expectIn(s.open(request), "python -c 'import app'", "old")
	}
}

func TestStagesAsAnOrdinaryUser(t *testing.T) {
	if os.Geteuid() != 0 || os.Getenv("EXARCH_TEST_ONE_USER") != "" {
		t.Skip("needs to be root")
	}
	t.Parallel()
	const tests = "^Test(AStageIsTheProject|EditsChange|DirectoriesCanBe|TheShellSees|ClosingAStage|ASealedStageHas)"
	cmd := exec.Command("/proc/self/exe", "-test.v", "-test.run="+tests)
	cmd.Dir = "/"
	cmd.Env = []string{"PATH=/usr/bin:/bin", "EXARCH_TEST_FULL=" + os.Getenv("EXARCH_TEST_FULL")}
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 4242, Gid: 4242}}
	output, err := cmd.CombinedOutput()
	if err != nil || !strings.Contains(string(output), "--- PASS") {
		t.Errorf("%v\n%s", err, output)
	}
}
