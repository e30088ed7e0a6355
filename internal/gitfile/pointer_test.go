package gitfile

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func git(t *testing.T, dir string, args ...string) string {
	t.Helper()
	identity := []string{"-c", "user.name=test", "-c", "user.email=test@example.org"}
	cmd := exec.Command("git", append(identity, args...)...)
	cmd.Dir = dir
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1"}
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("git %v: %v\n%s", args, err, output)
	}
	return strings.TrimSpace(string(output))
}

func TestLocateAgreesWithGit(t *testing.T) {
	root, _ := filepath.EvalSymlinks(t.TempDir())
	git(t, root, "init", "main")
	git(t, root, "-C", "main", "commit", "--allow-empty", "-m", "first")
	git(t, root, "-C", "main", "worktree", "add", "--detach", "../linked tree")
	git(t, root, "init", "--separate-git-dir", "store", "separate")
	os.Mkdir(filepath.Join(root, "relative"), 0o700)
	os.WriteFile(filepath.Join(root, "relative", ".git"), []byte("gitdir: ../store\r\n"), 0o600)
	read := func(path string) []byte {
		content, _ := os.ReadFile(path)
		return content
	}

	for _, name := range []string{"main", "linked tree", "separate", "relative"} {
		top := filepath.Join(root, name)
		want := Dirs{
			Git:    git(t, top, "rev-parse", "--absolute-git-dir"),
			Common: git(t, top, "rev-parse", "--path-format=absolute", "--git-common-dir"),
		}
		if got := Locate(top, read); got != want {
			t.Errorf("%s: got %+v, want %+v", name, got, want)
		}
	}
}

func TestReadPointer(t *testing.T) {
	dir := t.TempDir()
	file := filepath.Join(dir, "pointer")
	for content, want := range map[string]string{
		"gitdir: /a/b\n":                      "/a/b",
		"gitdir: link/../b \r\n":              dir + "/link/../b ",
		"../..\n":                             dir + "/../..",
		"\n":                                  "",
		strings.Repeat("a", maxPointerSize+1): "",
	} {
		os.WriteFile(file, []byte(content), 0o600)
		if got := ReadPointer(file); got != want {
			t.Errorf("%.20q: got %q, want %q", content, got, want)
		}
	}
	if got := ReadPointer(dir); got != "" {
		t.Errorf("a directory points to %q", got)
	}
}
