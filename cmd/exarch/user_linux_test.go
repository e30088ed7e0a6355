package main

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
)

const nobody = 65534

// TestAsOrdinaryUser gives a run of the suite by root the other half of the
// story: the kernel treats the two differently.
func TestAsOrdinaryUser(t *testing.T) {
	if os.Getuid() != 0 {
		t.Skip("TestScripts already runs as an ordinary user")
	}
	scripts := []string{"outside", "demo"}
	if os.Getenv("EXARCH_TEST_FULL") != "" {
		scripts = append(scripts, "fix") // with an empty build cache
	}
	out := runAsNobody(t, "^TestScripts$/^("+strings.Join(scripts, "|")+")$")
	if strings.Count(out, "--- PASS: TestScripts/") != len(scripts) {
		t.Fatal(out)
	}
}

func TestLosingNothingAsOrdinaryUser(t *testing.T) {
	skipUnlessWorthRepeating(t)
	out := runAsNobody(t, "^Test(Limits|Workers|Files)")
	for _, group := range []string{"TestLimits", "TestWorkers", "TestFiles"} {
		if !strings.Contains(out, "--- PASS: "+group) {
			t.Fatal(out)
		}
	}
}

func TestOrdinaryUserUndoes(t *testing.T) {
	skipUnlessWorthRepeating(t)
	if out := runAsNobody(t, "^TestUndo"); !strings.Contains(out, "--- PASS: TestUndoOpensClosedDirectories") {
		t.Fatal(out)
	}
}

func TestOrdinaryUserGetsVerdicts(t *testing.T) {
	skipUnlessWorthRepeating(t)
	out := runAsNobody(t, "^Test(Verdict|ABaseline|TheModelVerifies|FalsePassesInAScript)")
	if !strings.Contains(out, "--- PASS: TestTheModelVerifiesAndTriesTheBaseline") {
		t.Fatal(out)
	}
}

func TestOrdinaryUserGetsTaskCopies(t *testing.T) {
	skipUnlessWorthRepeating(t)
	if out := runAsNobody(t, "^TestTaskCopy"); !strings.Contains(out, "--- PASS: TestTaskCopyRenames") {
		t.Fatal(out)
	}
}

func skipUnlessWorthRepeating(t *testing.T) {
	if os.Getuid() != 0 {
		t.Skip("those tests already run as an ordinary user")
	}
	if os.Getenv("EXARCH_TEST_ONE_USER") != "" {
		t.Skip("EXARCH_TEST_ONE_USER is set")
	}
}

// runAsNobody runs the tests that match a pattern, which must pass, and returns what they printed.
func runAsNobody(t *testing.T, pattern string) string {
	dir, err := os.MkdirTemp("", "exarch-user-")
	if err != nil {
		t.Fatal(err)
	}
	defer os.RemoveAll(dir)
	self, err := os.ReadFile("/proc/self/exe")
	err = errors.Join(err, os.WriteFile(filepath.Join(dir, "test"), self, 0o755),
		os.CopyFS(filepath.Join(dir, "testdata"), os.DirFS("testdata")), os.Chown(dir, nobody, nobody))
	if err != nil {
		t.Fatal(err)
	}
	cmd := exec.Command("./test", "-test.v", "-test.run", pattern)
	cmd.Dir = dir
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + dir, "TMPDIR=" + dir, quickExit}
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	out, err := cmd.CombinedOutput()
	if err != nil {
		progress := regexp.MustCompile(`(?m)^\s*(=== |--- (PASS|SKIP)).*\n`)
		t.Fatalf("%v\n%s", err, progress.ReplaceAll(out, nil))
	}
	return string(out)
}
