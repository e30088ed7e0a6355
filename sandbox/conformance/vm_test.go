//go:build linux

package conformance

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/sandbox"
	"github.com/exarch-go/exarch/sandbox/vm"
	"github.com/exarch-go/exarch/sandbox/world"
)

// machine serves every case in the suite, since an emulated boot takes seconds. Its
// QEMU may use all of their files, so the guest alone has to enforce each grant.
var machine = sync.OnceValue(func() *vm.Machine {
	return vm.Boot(vm.Options{
		Settings: sandbox.Settings{Emulate: true, Memory: 1024},
		Reach: func() (sandbox.Reach, error) {
			everything := grant.Region{Path: "/", Read: grant.Allow, Write: grant.Deny}
			temp := grant.Region{Path: grant.RealPath(os.TempDir()), Read: grant.Allow, Write: grant.Allow}
			null := grant.Region{Path: os.DevNull, Read: grant.Allow, Write: grant.Allow}
			return sandbox.Reach{Regions: grant.Regions{everything, temp, null}, Scratch: filepath.Dir(tools)}, nil
		},
	})
})

// notInAMachine are the cases that need one kernel on both sides.
var notInAMachine = map[string]string{
	"reach a Unix socket that was allowed":            "--allow-socket is refused",
	"a narrower grant loses the user's sockets":       "--allow-socket is refused",
	"cancelling ends orphans, and no other command's": "the host cannot count them; see TestVMCancels",
	"the warden is killed from outside":               "the host cannot see it; see TestVMIsKilled",
	"exarch is killed":                                "the host cannot count them; see TestVMIsKilled",
}

func (f *fixture) skipIfNotApplicable(name string) {
	if reason := notInAMachine[name]; reason != "" && f.kind == "vm" {
		f.Skip(reason)
	}
}

// adapt allows for QEMU, which makes no sockets or FIFOs among the host's files and shows the host's as dead.
func (f *fixture) adapt(e effect) effect {
	switch {
	case f.kind != "vm":
	case e.name == "use a FIFO":
		e.script = "cd $(mktemp -dp /dev/shm); " + e.script
	case e.name == "use a Unix socket of its own":
		e.script = "TMPDIR=$(mktemp -dp /dev/shm); " + e.script
	case e.name == "reach the user's Unix socket in the project":
		e.note = ""
	}
	return e
}

func TestVMFixesATask(t *testing.T) {
	needs(t, "vm").fixesATask("grep -q exarch-init /proc/cmdline")
}

func TestVMNeedsAKernel(t *testing.T) {
	f := needs(t, "vm")
	f.ownMachine = true
	f.options.Settings.Kernel = "/boot/absent"
	f.refused("cannot read the kernel /boot/absent")
	f.options.Settings.Kernel = f.project + "/file"
	f.refused("the virtual machine did not start: qemu")
}

func TestVMNeedsQEMU(t *testing.T) {
	f := newFixture(t, backend{kind: "vm"})
	exarch := f.command(tools+"/exarch", "ral", "--sandbox", "vm", "-c", "/bin/touch ran")
	exarch.Env = append(exarch.Env, "PATH="+tools)
	if output, err := exarch.CombinedOutput(); err == nil || !strings.Contains(string(output), "install QEMU") {
		t.Errorf("%v\n%s", err, output)
	}
	f.asUser("not test -e ran")
}

func TestVMCancels(t *testing.T) {
	f := needs(t, "vm")
	f.open()
	count := func() string { return f.works(`cat /proc/[0-9]*/comm 2>/dev/null | grep -c '^sleep$'; true`) }
	f.works("sleep 600 >/dev/null 2>&1 &")
	ctx, cancel := context.WithCancel(f.Context())
	ended := make(chan result)
	go func() {
		const script = "echo before; (setsid env -i sleep 600 &); sleep 600 | cat"
		ended <- f.runIn(ctx, f.authority.World, "sh", "-c", script)
	}()
	f.eventually("all are asleep", func() bool { return count() == "3" })
	cancel()
	if r := <-ended; r.Signal == 0 || !strings.HasPrefix(r.output, "before") || count() != "1" {
		t.Errorf("%s are left after %v", count(), r)
	}
}

// TestVMHostHoldsTheGrant has the guest enforce nothing, as if its kernel had been taken over.
func TestVMHostHoldsTheGrant(t *testing.T) {
	f := needs(t, "vm")
	f.ownMachine = true
	f.open()
	before := f.belongings()
	var output strings.Builder
	root := grant.Region{Path: "/", Read: grant.Allow, Write: grant.Allow, Exec: grant.Allow}
	everything := &sandbox.Policy{Regions: grant.Regions{root}}
	const script = "cat file $OUT/file $HOME/.ssh/id_ed25519; echo x > $OUT/new; chmod 777 $HOME/.gitconfig; ls $OUT"
	_, err := f.authority.World.Sandbox().Run(t.Context(), everything, sandbox.Command{
		Path:   "/bin/sh",
		Dir:    f.dir,
		Env:    f.env,
		Stdout: &output,
		Argv:   []string{"sh", "-c", script},
	})
	if err != nil || output.String() != "hellodir\nfile\n" || f.belongings() != before {
		t.Errorf("%v: %q", err, &output)
	}
}

func TestVMKeepsTheHostsTime(t *testing.T) {
	f := needs(t, "vm")
	f.open()
	f.works("true")
	before := time.Now().UnixNano()
	if guest, _ := strconv.ParseInt(f.works("date +%s%N"), 10, 64); guest < before {
		t.Errorf("the guest is %v behind", time.Duration(before-guest))
	}
}

func TestVMStreams(t *testing.T) {
	f := needs(t, "vm")
	f.open()
	run := func(stdin io.Reader, stdout io.Writer, argv ...string) world.Exit {
		exit, err := f.authority.World.Run(t.Context(), world.Command{
			Argv:   argv,
			Dir:    f.dir,
			Env:    f.authority.Env,
			Stdin:  stdin,
			Stdout: stdout,
		})
		must(t, err)
		return exit
	}
	var echoed strings.Builder
	text := strings.Repeat("\x00\xff\r\nline", 200_000)
	run(strings.NewReader(text), &echoed, "cat")
	if echoed.String() != text {
		t.Errorf("%d bytes of %d came back", echoed.Len(), len(text))
	}
	run(strings.NewReader(text), nil, "true")
	reader, closed := io.Pipe()
	reader.Close()
	if exit := run(nil, closed, "yes"); exit.Code != 141 {
		t.Errorf("writing to a closed pipe gave %+v", exit)
	}
}

func TestVMIsKilled(t *testing.T) {
	f := needs(t, "vm")
	f.env = append(f.env, "TMPDIR="+f.outside)
	qemus := func() (found []string) {
		files, _ := filepath.Glob("/proc/[0-9]*/cmdline")
		for _, file := range files {
			if line := f.read(file); strings.Contains(line, "qemu-system") && strings.Contains(line, f.outside) {
				found = append(found, filepath.Dir(file))
			}
		}
		return found
	}
	f.write(f.home+"/.config/exarch/config.ral", testConfig)
	exarch := f.command(tools+"/exarch", "ral", "--sandbox", "vm", "-c", "sh -c 'echo > started; sleep 600'")
	must(t, exarch.Start())
	defer exarch.Wait()
	defer exarch.Process.Kill()
	f.eventually("a program runs", func() bool { return f.read(f.project+"/started") != "" })
	if len(qemus()) != 1 {
		t.Fatalf("QEMU is %v", qemus())
	}
	status := f.read(qemus()[0] + "/status")
	if !strings.Contains(status, "NoNewPrivs:\t1") || !strings.Contains(status, "Seccomp:\t2") {
		t.Errorf("QEMU is not confined:\n%s", status)
	}
	exarch.Process.Kill()
	f.eventually("QEMU is gone", func() bool { return len(qemus()) == 0 })
}
