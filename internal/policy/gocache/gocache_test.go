package gocache

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func TestMain(m *testing.M) {
	Main()
	os.Exit(m.Run())
}

func TestReadsThroughAndWritesOnlyItsOwn(t *testing.T) {
	project := t.TempDir()
	users := t.TempDir()
	own := t.TempDir()
	write := func(name, content string) { os.WriteFile(filepath.Join(project, name), []byte(content), 0o644) }
	compiles := func(env ...string) bool {
		build := exec.Command("go", "build", "-x", ".")
		build.Dir = project
		build.Env = append(os.Environ(), env...)
		output, err := build.CombinedOutput()
		if err != nil {
			t.Fatalf("%v\n%s", err, output)
		}
		return strings.Contains(string(output), "/compile ")
	}
	entries := func() int {
		files, _ := filepath.Glob(users + "/*/*")
		return len(files)
	}
	through := []string{"GOCACHE=" + own, "GOCACHEPROG=" + Command(users)}
	write("go.mod", "module m\n")
	write("m.go", "package m\n")
	if !compiles("GOCACHE="+users) || compiles(through...) {
		t.Error("what the user had built was built again")
	}
	before := entries()
	write("m.go", "package m\nfunc F() {}\n")
	if !compiles(through...) || compiles(through...) || entries() != before {
		t.Error("a new build was not kept, or not kept apart")
	}
}
