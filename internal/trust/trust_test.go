package trust

import (
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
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

func TestFormat1Opens(t *testing.T) {
	s := Store(t.TempDir())
	os.WriteFile(s.file("/p"), []byte(`{"format":1,"project":"/p","level":"full","config":"return [:]\n","verify":["make"]}`), 0o600)
	got, err := s.Get("/p")
	if want := (Decision{Full, "return [:]\n", []string{"make"}}); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestBadFilesGrantNothing(t *testing.T) {
	s := Store(t.TempDir())
	for text, want := range map[string]string{
		`{"format":2,"level":"full"}`: "newer",
		`{"format":1,"level":"fu`:     "damaged",
		`{}`:                          "damaged",
	} {
		os.WriteFile(s.file("/p"), []byte(text), 0o600)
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

func TestDetectVerify(t *testing.T) {
	for _, c := range []struct {
		files map[string]string
		want  []string
	}{
		{map[string]string{"go.mod": "", "Makefile": "test:\n"}, []string{"go test ./..."}},
		{map[string]string{
			"package.json":   "\uFEFF" + `{"scripts":{"test":"vitest"}}`,
			"pnpm-lock.yaml": "",
			"Cargo.toml":     "",
		}, []string{"cargo test", "pnpm test"}},
		{map[string]string{"package.json": `{"scripts":{"test":"echo \"Error: no test specified\" && exit 1"}}`}, nil},
		{map[string]string{"pyproject.toml": "[tool.pytest.ini_options]", "uv.lock": ""}, []string{"uv run pytest -q"}},
		{map[string]string{"Makefile": "test := 1\r\ncheck:\r\n"}, []string{"make check"}},
	} {
		if got := DetectVerify(project(t, c.files)); !slices.Equal(got, c.want) {
			t.Errorf("%v: got %q, want %q", c.files, got, c.want)
		}
	}
}
