package watchdog

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/exarch-go/exarch/internal/proctree"
)

func TestTheDefaultLimitGivesWayWhenTheMachineRunsOutFirst(t *testing.T) {
	d := New(Options{})
	defer d.Close()
	d.memory.bytes = func() int64 { return 512 << 20 }
	d.memory.available = func() (int64, bool) { return 1 << 20, true }

	run := func(argv ...string) (notes string, err error) {
		job := &Job{Argv: argv, Mark: proctree.NewMark(), Cancel: func(string) {}}
		d.Begin(job)
		cmd := exec.Command(argv[0], argv[1:]...)
		job.Mark.Apply(func() { err = cmd.Start() })
		if err == nil {
			err = cmd.Wait()
		}
		return strings.Join(d.End(job, false), "\n"), err
	}
	if notes, err := run("sleep", "0.5"); err != nil || notes != "" {
		t.Errorf("a small program ended with %v and %q", err, notes)
	}
	notes, err := run("dd", "if=/dev/zero", "of=/dev/null", "bs=100M", "count=5000")
	if err == nil || !strings.Contains(notes, "the machine had almost no memory left") {
		t.Errorf("a large program ended with %v and %q", err, notes)
	}
}

func TestAProcessThatEndsAfterTheCensusHoldsNothing(t *testing.T) {
	cmd := exec.Command("true")
	if err := cmd.Run(); err != nil {
		t.Fatal(err)
	}
	uses := []use{{processes: []proctree.Process{{PID: cmd.Process.Pid, Memory: 1 << 30}}}}
	if total := countSharedOnce(uses); total != 0 {
		t.Errorf("it is charged %d bytes", total)
	}
}
