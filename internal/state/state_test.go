package state

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestDirsComeFromTheGivenEnvironment(t *testing.T) {
	env := map[string]string{"HOME": "/h/", "XDG_STATE_HOME": "/s//x", "XDG_CACHE_HOME": "relative"}
	getenv := func(name string) string { return env[name] }
	got, err := FindDirs(getenv)
	must(t, err)
	want := Dirs{
		Home:       "/h",
		ConfigHome: "/h/.config",
		Config:     "/h/.config/exarch",
		State:      "/s/x/exarch",
		Cache:      "/h/.cache/exarch",
		Data:       "/h/.local/share/exarch",
		Claude:     "/h/.claude",
		Codex:      "/h/.codex",
	}
	if got != want {
		t.Errorf("got %+v", got)
	}
	if BaseDir("bin", "", getenv) != "" || BaseDir("music", "/h", getenv) != "" {
		t.Error("a directory was made up")
	}
	env["HOME"] = "relative"
	if _, err := FindDirs(getenv); err == nil {
		t.Error("a relative home was accepted")
	}
}

func TestProjectKey(t *testing.T) {
	if got := Project("/tmp/fixture/project").Key(); got != "project-20fde3cfd956b6a3" {
		t.Errorf("got %s", got)
	}
	long := Project("/a/é b." + strings.Repeat("x", 300)).Key()
	if !strings.HasPrefix(long, "__b_"+strings.Repeat("x", 28)+"-") {
		t.Errorf("got %s", long)
	}
}

func TestMigrateFromManyGoroutines(t *testing.T) {
	for range 50 {
		dir := t.TempDir()
		old := filepath.Join(dir, "old")
		current := filepath.Join(dir, "below", "current")
		must(t, os.MkdirAll(filepath.Join(old, "data"), 0o700))
		var all sync.WaitGroup
		for range 8 {
			all.Go(func() {
				if got := Migrate(old, current); got != current || !Exists(filepath.Join(got, "data")) {
					t.Errorf("the data is not in %s", got)
				}
			})
		}
		all.Wait()
	}
}

func TestMigrateLosesNothing(t *testing.T) {
	dir := t.TempDir()
	old := filepath.Join(dir, "old")
	current := filepath.Join(dir, "current")
	must(t, os.WriteFile(old, []byte("old"), 0o600))
	must(t, os.WriteFile(current, []byte("current"), 0o600))
	data, _ := os.ReadFile(Migrate(old, current))
	if string(data) != "current" || !Exists(old) {
		t.Errorf("a file was replaced: %s", data)
	}
	if got := Migrate(old, filepath.Join(current, "below a file")); got != old {
		t.Errorf("after a failed move the path is %s", got)
	}
}

type counter struct {
	Version int `json:"version"`
	Count   int `json:"count"`
}

func TestUpdatesExcludeEachOther(t *testing.T) {
	file := File{Path: filepath.Join(t.TempDir(), "new", "count.json"), Version: 1}
	var all sync.WaitGroup
	for range 10 {
		all.Go(func() {
			content := counter{Version: 1}
			err := file.Update(context.Background(), &content, func() error {
				content.Count++
				return nil
			})
			if err != nil {
				t.Error(err)
			}
		})
	}
	all.Wait()

	var content counter
	must(t, file.Update(t.Context(), &content, func() error {
		content.Count = 0
		return ErrUnchanged
	}))
	must(t, file.Read(&content))
	if content.Count != 10 {
		t.Errorf("the count is %d", content.Count)
	}

	must(t, os.Chmod(file.Path, 0o644))
	must(t, file.Write(content))
	if info, _ := os.Stat(file.Path); info.Mode() != 0o600 {
		t.Errorf("the mode is %v", info.Mode())
	}
}

func TestFilesThatCannotBeReadAreLeftAlone(t *testing.T) {
	file := File{Path: filepath.Join(t.TempDir(), "f"), Version: 1, Remedy: "remove it", Editable: true, Secret: true}
	if err := file.Read(&counter{}); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a missing file gives %v", err)
	}
	for text, want := range map[string]error{
		`{"version": 2, "count": "many"}`: ErrNewer,
		`{"format": 2}`:                   ErrNewer,
		`{"version": 1, "count": 1.2345}`: ErrDamaged,
		`{"version": 1`:                   ErrDamaged,
		``:                                ErrDamaged,
	} {
		must(t, os.WriteFile(file.Path, []byte(text), 0o600))
		err := file.Update(t.Context(), &counter{}, func() error { return nil })
		after, _ := os.ReadFile(file.Path)
		if !errors.Is(err, want) || strings.Contains(err.Error(), "1.2345") || string(after) != text {
			t.Errorf("%s: %v, leaving %s", text, err, after)
		}
	}
}

func TestSweepFindsOnlyAbandonedLeases(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "[a]")
	must(t, os.MkdirAll(filepath.Join(dir, "folder.lock"), 0o700))
	living, err := Acquire(filepath.Join(dir, "new"))
	must(t, err)
	defer living.Release()
	must(t, living.Rename(filepath.Join(dir, "living.lock")))
	dead, err := Acquire(filepath.Join(dir, "dead.lock"))
	must(t, err)
	dead.Release()

	if _, err := Acquire(living.Path()); !errors.Is(err, ErrHeld) || !Held(living.Path()) || Held(dead.Path()) {
		t.Errorf("the leases are mistaken for each other: %v", err)
	}
	ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
	defer cancel()
	if _, err := Await(ctx, living.Path()); err == nil {
		t.Error("a lease was given twice")
	}

	var swept []string
	Sweep(append(Glob(dir, "*.lock"), filepath.Join(dir, "missing")), func(lease *Lease) {
		swept = append(swept, lease.Path())
		must(t, lease.Remove())
	})
	if !slices.Equal(swept, []string{dead.Path()}) || Exists(dead.Path()) {
		t.Errorf("swept %v", swept)
	}
}
