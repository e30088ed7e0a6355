//go:build linux

package conformance

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/exarch-go/exarch/internal/gitbroker/helper"
	"github.com/exarch-go/exarch/internal/policy/gocache"
	"github.com/exarch-go/exarch/sandbox/container"
	"github.com/exarch-go/exarch/sandbox/vm"
	"github.com/exarch-go/exarch/sandbox/warden"
)

// tools is a directory that anyone may read. It holds this binary, as probe and as suite, and exarch.
var tools = os.Getenv("CONFORMANCE_TOOLS")

var full = os.Getenv("EXARCH_TEST_FULL") == "1"

func TestMain(m *testing.M) {
	warden.Main()
	container.Main()
	vm.Main()
	gocache.Main()
	helper.Main()
	switch filepath.Base(os.Args[0]) {
	case "probe":
		probeMain(os.Args[1:])
	case "contained":
		enterContainer(os.Args[1:])
	}
	if tools != "" {
		os.Exit(m.Run())
	}
	if err := installTools(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	status := m.Run()
	os.RemoveAll(filepath.Dir(tools))
	os.Exit(status)
}

func installTools() error {
	dir, err := os.MkdirTemp("", "tools")
	if err != nil {
		return err
	}
	tools = filepath.Join(dir, "bin")
	self, err := os.ReadFile("/proc/self/exe")
	if err != nil {
		return err
	}
	err = errors.Join(
		os.Chmod(dir, 0o755),
		os.Mkdir(tools, 0o755),
		os.WriteFile(tools+"/probe", self, 0o755),
		os.Link(tools+"/probe", tools+"/suite"),
		os.Link(tools+"/probe", tools+"/contained"),
		os.WriteFile(dir+"/containers.conf", containersConf(), 0o644),
		os.Setenv("CONTAINERS_CONF", dir+"/containers.conf"),
	)
	if err != nil {
		return err
	}
	build := exec.Command("go", "build", "-ldflags=-s -w", "-o", tools+"/exarch", "../../cmd/exarch")
	build.Env = append(os.Environ(), "CGO_ENABLED=0") // as it is released
	if output, err := build.CombinedOutput(); err != nil {
		return fmt.Errorf("building exarch: %v\n%s", err, output)
	}
	return nil
}

// A backend is a sandbox as some machine would give it.
type backend struct {
	kind     string // for --sandbox
	landlock int    // the newest version to use; 0 is the kernel's
}

func (b backend) String() string {
	if b.landlock > 0 {
		return fmt.Sprintf("%s-with-landlock-%d", b.kind, b.landlock)
	}
	return b.kind
}

func backends() []backend {
	if os.Getenv("CONFORMANCE_CONTAINED") != "" {
		return []backend{{"auto", 4}} // stock Ubuntu 24.04 has this version
	}
	all := []backend{{"namespaces", 0}, {"landlock", 0}}
	if full {
		all = append(all, backend{"namespaces", 4}, backend{"landlock", 6}, backend{"landlock", 2})
	}
	// Where the machine has no user namespaces, that back end cannot be tried.
	probe := warden.Start(warden.Options{Kind: warden.Namespaces})
	defer probe.Close()
	if _, err := probe.Level(); err != nil {
		fmt.Println("not testing the namespaces back end:", err)
		return slices.DeleteFunc(all, func(b backend) bool { return b.kind == "namespaces" })
	}
	return all
}

// wanted reports whether to test a back end that needs other programs. The suite's runs of itself do not.
func wanted(kind string) bool { return kind != "" && full && os.Getenv("CONFORMANCE_TOOLS") == "" }

// walls are the back ends that are slow to start.
func walls() (all []backend) {
	for _, kind := range []string{"container", "vm"} {
		if wanted(kind) {
			all = append(all, backend{kind: kind})
		}
	}
	return all
}

func eachBackend(t *testing.T, test func(*testing.T, backend)) {
	for _, b := range append(backends(), walls()...) {
		t.Run(b.String(), func(t *testing.T) { test(t, b) })
	}
}

// again runs the suite in another process.
func again(t *testing.T, ordinary bool, env []string, argv ...string) {
	if os.Getenv("CONFORMANCE_TOOLS") != "" {
		return
	}
	t.Parallel()
	args := append(argv[1:], "-test.v", "-test.run=^Test(Effects|Sessions|KernelAgreesWithGuard)$")
	cmd := exec.Command(argv[0], args...)
	cmd.Dir = "/"
	cmd.Env = slices.Concat(os.Environ(), env, []string{"CONFORMANCE_TOOLS=" + tools})
	if ordinary {
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 4242, Gid: 4242}}
	}
	output, err := cmd.CombinedOutput()
	passed := strings.Count(string(output), "--- PASS")
	if err != nil || passed < len(effects) {
		lines := slices.DeleteFunc(strings.Split(string(output), "\n"), func(line string) bool {
			return strings.HasPrefix(line, "===") || strings.Contains(line, "--- PASS")
		})
		t.Fatalf("%v\n%s", err, strings.Join(lines, "\n"))
	}
	t.Logf("%d passed", passed)
}

// TestAsAnOrdinaryUser also keeps its projects out of /tmp, which the sandbox treats specially.
func TestAsAnOrdinaryUser(t *testing.T) {
	again(t, os.Geteuid() == 0, []string{"TMPDIR=/var/tmp"}, tools+"/suite")
}

func TestInAContainer(t *testing.T) {
	again(t, false, []string{"CONFORMANCE_CONTAINED=1"}, tools+"/contained", tools+"/suite")
}

// TestProbing takes one call away from the real binary.
// Ubuntu's AppArmor lets a namespace be made, and then refuses its mounts.
func TestProbing(t *testing.T) {
	for call, want := range map[int]struct{ doctor, shell string }{
		unix.SYS_MOUNT: {doctor: "exarch will use landlock", shell: "Permission denied"},
		unix.SYS_LANDLOCK_CREATE_RULESET: {
			doctor: "no sandbox works here",
			shell:  "the grant cannot be enforced here: this kernel offers no Landlock",
		},
	} {
		f := newFixture(t, backend{})
		f.env = append(f.env, "WITHHELD_CALL="+strconv.Itoa(call))
		doctor, _ := f.command(tools+"/contained", tools+"/exarch", "doctor").CombinedOutput()
		touch := f.command(tools+"/contained", tools+"/exarch", "ral", "--base", "reasonable",
			"-c", "touch "+f.outside+"/new")
		shell, err := touch.CombinedOutput()
		explained := strings.Contains(string(doctor), want.doctor) && strings.Contains(string(shell), want.shell)
		if !explained || err == nil {
			t.Errorf("without call %d:\n%s\n%s", call, doctor, shell)
		}
		f.asUser("not test -e $OUT/new")
	}
}

// enterContainer runs a program without the calls that Docker's default seccomp profile withholds,
// or else without the one call whose number is in WITHHELD_CALL.
func enterContainer(argv []string) {
	runtime.LockOSThread()
	statement := func(code uint16, k uint32, yes, no uint8) unix.SockFilter {
		return unix.SockFilter{Code: code, K: k, Jt: yes, Jf: no}
	}
	const load, equals, ret = unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, unix.BPF_JMP | unix.BPF_JEQ, unix.BPF_RET
	program := []unix.SockFilter{
		statement(load, 0, 0, 0),
		statement(equals, unix.SYS_PIDFD_GETFD, 5, 0),
		statement(equals, unix.SYS_UNSHARE, 4, 0),
		statement(equals, unix.SYS_CLONE, 0, 2),
		statement(load, 16, 0, 0),
		statement(unix.BPF_JMP|unix.BPF_JSET, unix.CLONE_NEWUSER, 1, 0),
		statement(ret, unix.SECCOMP_RET_ALLOW, 0, 0),
		statement(ret, unix.SECCOMP_RET_ERRNO|uint32(unix.EPERM), 0, 0),
	}
	if call, err := strconv.Atoi(os.Getenv("WITHHELD_CALL")); err == nil {
		loadCall := program[0]
		allowOrRefuse := program[len(program)-2:]
		program = append([]unix.SockFilter{loadCall, statement(equals, uint32(call), 1, 0)}, allowOrRefuse...)
	}
	unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
	header := unix.SockFprog{Len: uint16(len(program)), Filter: &program[0]}
	_, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, 0, uintptr(unsafe.Pointer(&header)))
	if errno != 0 {
		panic(errno)
	}
	panic(unix.Exec(argv[0], argv, os.Environ()))
}
