package trust

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/exarch-go/exarch/internal/state"
)

func project(t *testing.T, files map[string]string) string {
	dir := t.TempDir()
	for name, text := range files {
		os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o755)
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

// oldFile is where version 0.1.0 kept the decision for the project /p.
func oldFile(s Store) string {
	return filepath.Join(string(s), fmt.Sprintf("%x.json", sha256.Sum256([]byte("/p"))))
}

func TestFormat1Opens(t *testing.T) {
	s := Store(t.TempDir())
	const stored = `{"format":1,"project":"/p","level":"full","config":"return [:]\n","verify":["make"]}`
	os.WriteFile(oldFile(s), []byte(stored), 0o600)
	want := Decision{Level: Full, Config: "return [:]\n", Verify: []string{"make"}}
	for range 2 { // once to move it, and once after
		if got, err := s.Get("/p"); err != nil || !reflect.DeepEqual(got, want) || state.Exists(oldFile(s)) {
			t.Errorf("got %v, %v", got, err)
		}
	}
}

func TestAFileUnderTheOldKeyNeverWidensTrust(t *testing.T) {
	s := Store(t.TempDir())
	storeOld := func(level Level) {
		os.WriteFile(oldFile(s), fmt.Appendf(nil, `{"format":1,"project":"/p","level":%q}`, level), 0o600)
	}
	expect := func(want Level, when string) {
		t.Helper()
		if got, err := s.Get("/p"); got.Level != want || err != nil {
			t.Errorf("%s: got %q, %v", when, got.Level, err)
		}
	}
	storeOld(Full)
	s.Set("/p", Decision{})
	expect(Undecided, "after forgetting")

	s.Set("/p", Decision{Level: ReadOnly})
	storeOld(Full)
	expect(ReadOnly, "with more trust under the old key")

	s.Set("/p", Decision{Level: Full})
	storeOld(ReadOnly)
	expect(ReadOnly, "with less trust under the old key")

	s.Set("/p", Decision{Level: Full})
	expect(Full, "after deciding again")
}

func TestADecisionIsOnlyForItsOwnProject(t *testing.T) {
	s := Store(t.TempDir())
	const trusted = "/caf\xe9\xe9"
	s.Set(trusted, Decision{Level: Full})
	if got, err := s.Get(trusted); got.Level != Full {
		t.Errorf("a path that is not UTF-8 gives %v, %v", got, err)
	}
	_, from := s.paths(trusted)
	_, to := s.paths("/other")
	os.Rename(from, to)
	if got, _ := s.Get("/other"); got.Level != Undecided {
		t.Errorf("another project's file gives %v", got)
	}
}

func TestBadFilesGrantNothing(t *testing.T) {
	s := Store(t.TempDir())
	for text, want := range map[string]string{
		`{"format":2,"level":"full"}`: "newer",
		`{"format":1,"level":"fu`:     "damaged",
		`{}`:                          "damaged",
	} {
		_, file := s.paths("/p")
		os.WriteFile(file, []byte(text), 0o600)
		if d, err := s.Get("/p"); d.Level != Undecided || err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, %v", text, d, err)
		}
	}
}

func TestChange(t *testing.T) {
	accepted := Decision{Level: Full, Config: "return [model: 'a']\n"}
	resaved, _ := ReadConfig(project(t, map[string]string{ConfigPath: "\uFEFFreturn [model: 'a']\r\n"}))
	if diff := accepted.Change(resaved); diff != "" {
		t.Errorf("CRLF and a BOM count as a change:\n%s", diff)
	}
	if diff := accepted.Change("return [model: 'b']\n"); !strings.Contains(diff, "+return [model: 'b']") {
		t.Errorf("diff is %q", diff)
	}
}

func TestConfigCannotLinkOutside(t *testing.T) {
	outside := project(t, map[string]string{"config.ral": "private"})
	dir := t.TempDir()
	if err := os.Symlink(outside, filepath.Join(dir, ".exarch")); err != nil {
		t.Fatal(err)
	}
	if text, err := ReadConfig(dir); text != "" || err == nil {
		t.Errorf("got %q, %v", text, err)
	}
}
