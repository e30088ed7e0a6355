package gitundo

import (
	"bytes"
	"encoding/json"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const keepName = "session/1"

// A lab is a folder with the repository "repo" in it. It stands in for the package's caller, and undoes ordinary
// files by comparing copies of the whole folder.
type lab struct {
	t       testing.TB
	root    string
	git     Git
	changes []Change
	bursts  []burst
}

// A burst has the content of every file in a lab before and after a script of the task's.
type burst struct{ before, after map[string][]byte }

// A format is a way to make a repository.
type format struct{ name, flags, setUp string }

var plain = format{name: "plain"}

// formats lists those that the git on the PATH knows. Reftables need version 2.45.
func formats(t testing.TB) []format {
	known := []format{
		plain,
		{name: "sha256", flags: "--object-format=sha256", setUp: "git config index.version 4"},
		{name: "split", setUp: "git config core.splitIndex true; git config splitIndex.maxPercentChange 100"},
	}
	if exec.Command("git", "init", "--ref-format=reftable", t.TempDir()).Run() != nil {
		return known
	}
	return append(known,
		format{name: "reftable", flags: "--ref-format=reftable", setUp: "git config feature.manyFiles true"},
		format{
			name:  "reftable-sha256",
			flags: "--ref-format=reftable --object-format=sha256",
			setUp: "git config index.version 4; git config core.splitIndex true",
		},
	)
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newLab(t testing.TB, f format) *lab {
	root, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	l := &lab{t: t, root: root}
	l.git = Git{
		Env:      []string{"PATH=" + os.Getenv("PATH"), "HOME=" + root, "FORMAT=" + f.flags},
		Scratch:  t.TempDir(),
		Writable: func(path string) bool { return strings.HasPrefix(path, root+separator) },
	}
	const config = `[user]
name = Tester
email = tester@example.com
[init]
defaultBranch = main
templateDir =
[protocol "file"]
allow = always
[maintenance]
auto = false
[core]
fsync = none
editor = true
`
	must(t, os.WriteFile(filepath.Join(root, ".gitconfig"), []byte(config), 0o600))
	must(t, os.Mkdir(l.path(""), 0o755))
	l.user("git init $FORMAT\n" + f.setUp)
	return l
}

// path returns the real path of a name in the repository.
func (l *lab) path(name string) string { return filepath.Join(l.root, "repo", name) }

// user runs a script in the repository. In it, "save FILE TEXT" commits a file.
func (l *lab) user(script string) string {
	l.t.Helper()
	const save = `save() { echo "$2" > "$1"; git add "$1"; git commit -qm "$2"; }` + "\n"
	cmd := exec.Command("sh", "-ec", save+script)
	cmd.Dir = l.path("")
	cmd.Env = append(slices.Clone(l.git.Env), "GIT_CONFIG_NOSYSTEM=1")
	// With one date for all commits, no test depends on how long it takes.
	cmd.Env = append(cmd.Env, "GIT_AUTHOR_DATE=1700000000 -0130", "GIT_COMMITTER_DATE=1700000000 -0130")
	var complaints bytes.Buffer
	cmd.Stderr = &complaints
	output, err := cmd.Output()
	if err != nil {
		l.t.Fatalf("%s\n%v\n%s%s", script, err, output, &complaints)
	}
	return strings.TrimSpace(string(output))
}

// task runs a script as one burst of the task's.
func (l *lab) task(script string) {
	l.t.Helper()
	before := l.readFiles()
	partsBefore := l.readParts(before)
	l.user(script)
	after := l.readFiles()
	partsAfter := l.readParts(after)
	l.bursts = append(l.bursts, burst{before: before, after: after})

	changed := map[Place]bool{}
	for _, path := range differing(before, after) {
		if place, _ := Locate(path, false); place.Role == InPart {
			changed[place] = true
		}
	}
	for _, part := range []Part{Index, Refs} {
		for place := range changed {
			if place.Part == part {
				change := Change{GitDir: place.GitDir, Part: part, Before: partsBefore[place], After: partsAfter[place]}
				l.changes = append(l.changes, change)
			}
		}
	}
}

func differing(a, b map[string][]byte) []string {
	var paths []string
	for path, content := range a {
		if b[path] == nil || !bytes.Equal(content, b[path]) {
			paths = append(paths, path)
		}
	}
	for path := range b {
		if a[path] == nil {
			paths = append(paths, path)
		}
	}
	return paths
}

// readFiles reads the regular files in the lab, except those of the remote "origin".
func (l *lab) readFiles() map[string][]byte {
	files := map[string][]byte{}
	must(l.t, filepath.WalkDir(l.root, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && path == filepath.Join(l.root, "origin") {
			return fs.SkipDir
		}
		if err == nil && entry.Type().IsRegular() {
			files[path], err = os.ReadFile(path)
		}
		return err
	}))
	return files
}

func (l *lab) readParts(files map[string][]byte) map[Place]Snapshot {
	parts := map[Place]Snapshot{}
	for path := range files {
		place, _ := Locate(path, false)
		if place.Role == InPart && parts[place] == nil {
			parts[place] = takeSnapshot(l.t, place.GitDir, place.Part)
		}
	}
	return parts
}

func takeSnapshot(t testing.TB, gitDir string, part Part) Snapshot {
	snapshot := Snapshot{}
	for _, name := range Files(gitDir, part) {
		content, err := os.ReadFile(filepath.Join(gitDir, name))
		must(t, err)
		snapshot[name] = func() ([]byte, error) { return content, nil }
	}
	return snapshot
}

// restoreFiles takes files from one side of a burst to the other, as the caller would.
func (l *lab) restoreFiles(from, to map[string][]byte) {
	for _, path := range differing(from, to) {
		now, _ := os.ReadFile(path)
		place, _ := Locate(path, false)
		// A linked work tree that the task made comes and goes as files.
		pointer := filepath.Join(place.GitDir, "commondir")
		isNew := l.bursts[0].before[pointer] == nil && len(from[pointer])+len(to[pointer]) > 0
		isOrdinary := (place.Role == Ordinary || isNew) && bytes.Equal(now, from[path])
		switch {
		case to[path] != nil && (isOrdinary || (place.Role == Kept && now == nil)):
			if os.MkdirAll(filepath.Dir(path), 0o755) == nil {
				os.WriteFile(path, to[path], 0o644)
			}
		case isOrdinary:
			os.Remove(path)
			for dir := filepath.Dir(path); os.Remove(dir) == nil; {
				dir = filepath.Dir(dir)
			}
		}
	}
}

func (l *lab) plan() []Step {
	l.t.Helper()
	for _, burst := range slices.Backward(l.bursts) {
		l.restoreFiles(burst.after, burst.before)
	}
	steps, err := l.git.Plan(l.t.Context(), l.changes)
	must(l.t, err)
	return steps
}

// apply passes steps through JSON on the way in, as the caller's journal does.
func (l *lab) apply(steps []Step) []Step {
	l.t.Helper()
	stored, err := json.Marshal(steps)
	must(l.t, err)
	var loaded []Step
	must(l.t, json.Unmarshal(stored, &loaded))
	done, err := l.git.Apply(l.t.Context(), loaded, keepName)
	must(l.t, err)
	return done
}

func (l *lab) undo() []Step { return l.apply(l.plan()) }

func (l *lab) redo(done []Step) []Step {
	for _, burst := range l.bursts {
		l.restoreFiles(burst.before, burst.after)
	}
	return l.apply(Reverse(done))
}

// state is git's own account of all that undo restores.
func (l *lab) state() string {
	l.t.Helper()
	return l.user(`
		git for-each-ref --format='%(refname) %(objectname) %(*objectname) %(symref)' |
			grep -v -e ^refs/exarch/ -e ^refs/remotes/ || true
		git symbolic-ref -q HEAD || git rev-parse HEAD
		git stash list --format='%H %gs %gn %ge %gd' --date=raw
		git ls-files --stage -v
		git status --porcelain`)
}

// collect makes git drop every object that only a log refers to, and checks that the rest are sound.
func (l *lab) collect() {
	l.t.Helper()
	l.user(`git fsck --strict --no-dangling
		git -c gc.reflogExpire=now -c gc.reflogExpireUnreachable=now gc -q --prune=now`)
	for path := range maps.Keys(l.readFiles()) {
		if strings.HasSuffix(path, ".lock") || strings.Contains(path, "tmp_exarch") {
			l.t.Errorf("%s was left behind", path)
		}
	}
}

func (l *lab) expect(what, got, want string) {
	l.t.Helper()
	if got != want {
		l.t.Fatalf("%s:\n%s\n\nwant:\n%s", what, got, want)
	}
}

// reasons lists why steps were left, with "!" before a failure.
func reasons(steps []Step) string {
	var list []string
	for _, step := range steps {
		if step.Failed {
			list = append(list, "!"+step.Left)
		} else if step.Left != "" {
			list = append(list, step.Left)
		}
	}
	slices.Sort(list)
	return strings.Join(slices.Compact(list), "; ")
}
