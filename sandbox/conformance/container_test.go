//go:build linux

package conformance

import (
	"archive/tar"
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/exarch-go/exarch/internal/proctree"
	"github.com/exarch-go/exarch/scripted"
)

// containersConf suits machines that have no systemd, and on which root cannot raise its limits.
func containersConf() []byte {
	var files, processes unix.Rlimit
	unix.Getrlimit(unix.RLIMIT_NOFILE, &files)
	unix.Getrlimit(unix.RLIMIT_NPROC, &processes)
	return fmt.Appendf(nil, `[containers]
default_ulimits = ["nofile=%d:%[1]d", "nproc=%d:%[2]d"]
[engine]
runtime = "runc"
cgroup_manager = "cgroupfs"
events_logger = "none"
`, files.Max, min(processes.Max, 1<<14))
}

func needs(t *testing.T, kind string) *fixture {
	if !wanted(kind) {
		t.Skip("needs EXARCH_TEST_FULL=1")
	}
	t.Parallel()
	return newFixture(t, backend{kind: kind})
}

// refused holds that no program runs, and that the reason says what to do.
func (f *fixture) refused(advice string) {
	f.Helper()
	f.open()
	if r := f.inside("touch ran"); r.err == nil || !strings.Contains(r.err.Error(), advice) {
		f.Errorf("want %q, got %v", advice, r)
	}
	f.asUser("not test -e ran")
}

// fixesATask has the real binary repair a script, with its own verification in the sandbox.
// Proof is a command that works only there.
func (f *fixture) fixesATask(proof string) {
	f.write(f.project+"/add.sh", "echo $(($1 - $2))\n")
	status, output, model := f.task([]scripted.Turn{
		{Calls: []scripted.Call{scripted.Ral("sed -i s/-/%/ add.sh")}},
		{Text: "Done."},
		{Calls: []scripted.Call{scripted.Ral("sed -i s/%/+/ add.sh")}},
		{Text: "Fixed."},
	}, "--trust", "--verify", proof+` && test "$(sh add.sh 2 3)" = 5`)
	ranInSandbox := strings.Contains(output, f.kind)
	if status != 0 || len(model.Requests()) != 4 || !ranInSandbox || f.asUser("sh add.sh 2 3") != "5" {
		f.Errorf("exit %d after %d requests\n%s", status, len(model.Requests()), output)
	}
}

func TestContainerFixesATask(t *testing.T) {
	needs(t, "container").fixesATask("test -e /.exarch/container")
}

func TestContainerNeedsARuntime(t *testing.T) {
	f := newFixture(t, backend{kind: "container"})
	f.options.Settings.Runtime = "absent-runtime"
	f.refused("absent-runtime is not installed")
}

func TestContainerIsNotTheProjects(t *testing.T) {
	f := newFixture(t, backend{kind: "container"})
	must(t, os.WriteFile(f.project+"/podman", []byte("#!/bin/sh\necho > "+f.project+"/ran\n"), 0o755))
	for flags, want := range map[string]string{
		"--base=reasonable": "neither podman nor docker",
		"--base=dangerous":  "would not run in a container",
	} {
		exarch := f.command(tools+"/exarch", "ral", "--sandbox", "container", flags, "-c", "/bin/touch ran")
		exarch.Env = append(exarch.Env, "PATH="+f.project)
		if output, err := exarch.CombinedOutput(); err == nil || !strings.Contains(string(output), want) {
			t.Errorf("%v\n%s", err, output)
		}
		f.asUser("not test -e ran")
	}
}

func TestContainerNeedsItsImage(t *testing.T) {
	f := needs(t, "container")
	f.options.Settings.Image = "localhost/absent"
	f.refused("podman pull localhost/absent")
}

func TestContainerHasOnlyTheGrant(t *testing.T) {
	f := needs(t, "container")
	f.open()
	f.works("test -e /usr/bin/env && ! test -e /var/log")
}

// TestContainerImage uses an image in which /bin is a directory, with a program that the machine lacks.
func TestContainerImage(t *testing.T) {
	f := needs(t, "container")
	var archive bytes.Buffer
	writer := tar.NewWriter(&archive)
	for name, content := range map[string]string{
		"bin/busybox":         f.read("/bin/busybox"),
		"etc/greeting":        "hello from the image\n",
		"usr/lib/tools/greet": "#!/bin/sh\nbusybox cat /etc/greeting; echo $FLAVOUR; echo new > new\n",
	} {
		must(t, writer.WriteHeader(&tar.Header{Name: name, Mode: 0o755, Size: int64(len(content))}))
		writer.Write([]byte(content))
	}
	must(t, writer.WriteHeader(&tar.Header{Typeflag: tar.TypeSymlink, Name: "bin/sh", Linkname: "/bin/busybox"}))
	must(t, writer.Close())
	image := "localhost/exarch-test:" + filepath.Base(f.root)
	load := exec.Command("podman", "import",
		"--change=ENV FLAVOUR=plain", "--change=ENV PATH=/usr/lib/tools:/bin", "-", image)
	load.Stdin = &archive
	if output, err := load.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	t.Cleanup(func() { exec.Command("podman", "rmi", image).Run() })

	f.write(f.home+"/.config/exarch/config.ral", "return [sandbox: [image: '"+image+"']]")
	const program = "greet; sh -c 'echo x > /etc/greeting'"
	output, _ := f.command(tools+"/exarch", "ral", "--base", "reasonable", "-c", program).CombinedOutput()
	greeted := strings.HasPrefix(string(output), "hello from the image\nplain\n")
	if !greeted || !strings.Contains(string(output), "Read-only") || f.read(f.project+"/new") != "new\n" {
		t.Errorf("%s", output)
	}
}

// TestContainerAfterAKill kills exarch alone, and then the runtime's processes with it, as a power cut would.
func TestContainerAfterAKill(t *testing.T) {
	f := needs(t, "container")
	f.env = append(f.env, "TMPDIR="+f.outside)
	for _, runtimeToo := range []bool{false, true} {
		sleep, count := f.sleeper()
		exarch := f.command(tools+"/exarch", "ral", "--sandbox", "container", "-c", sleep)
		must(t, exarch.Start())
		f.eventually("it is asleep", func() bool { return count() == 1 })
		dirs, _ := filepath.Glob(f.outside + "/exarch-container-*")
		name := filepath.Base(dirs[0])
		exists := func() bool { return exec.Command("podman", "container", "exists", name).Run() == nil }
		if runtimeToo {
			must(t, exarch.Process.Signal(syscall.SIGSTOP))
			namesContainer := func(pid int) bool { return strings.Contains(f.commandLine(pid), name) }
			for _, pid := range proctree.Select(namesContainer) {
				syscall.Kill(pid, syscall.SIGKILL)
			}
		}
		exarch.Process.Kill()
		exarch.Wait()
		f.eventually("its programs are gone", func() bool { return count() == 0 })
		if !runtimeToo {
			f.eventually("the container has removed itself", func() bool { return !exists() })
		} else if !exists() {
			t.Fatal("nothing was left to clear up")
		}
		f.asUser("exarch ral --sandbox container -c 'cat file'")
		if _, err := os.Stat(dirs[0]); err == nil || exists() {
			t.Error("the next start left the container")
		}
	}
}
