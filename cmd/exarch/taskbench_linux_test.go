package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/exarch-go/exarch/internal/proctree"
	"github.com/exarch-go/exarch/internal/state"
	"github.com/exarch-go/exarch/internal/tasks"
)

// BenchmarkTaskStart times the command, in a git project that has had a task before and one edit since.
func BenchmarkTaskStart(b *testing.B) {
	for _, sources := range []int{100, 5000} {
		b.Run(fmt.Sprint(sources), func(b *testing.B) {
			r := newTaskRig(b)
			for n := range sources {
				r.write(fmt.Sprintf("d%d/f%d", n/25, n), strings.Repeat(fmt.Sprintln(n), 1000))
			}
			shell(b, r.project, "git init -q; git add .")
			start := func() time.Duration {
				began := time.Now()
				id := r.start("Go.")
				took := time.Since(began)
				r.exarch(0, "wait", id)
				return took
			}
			first := start()
			var took []time.Duration
			for b.Loop() {
				r.write("d0/f0", fmt.Sprintln(len(took)))
				took = append(took, start())
			}
			b.ReportMetric(float64(first.Microseconds())/1000, "first-ms")
			reportMedian(b, "start-ms", took)
		})
	}
}

// Benchmark50Tasks adds up the memory of their hosts and sandboxes, once each has run a program and asks its model.
// A page that processes share is divided among them.
func Benchmark50Tasks(b *testing.B) {
	for b.Loop() {
		r := newTaskRig(b)
		r.configure(strings.NewReplacer("model: 'test/m',", "model: 'test/m', limits: [tasks: 50],"))
		r.write("a", "a\n")
		for n := range 50 {
			r.start(fmt.Sprintf("run: cp a b; echo 'gate' '%d;'", n))
			r.awaitGate(fmt.Sprint(n))
		}
		var pids []int
		for _, task := range r.tasks() {
			isTasks := func(pid int) bool { return pid == task.Process || proctree.Descends(pid, task.Process) }
			pids = append(pids, proctree.Select(isTasks)...)
		}
		b.ReportMetric(float64(len(pids)), "processes")
		b.ReportMetric(mebibytesOf(r.rig, "Pss", pids), "MiB")
		b.ReportMetric(mebibytesOf(r.rig, "Rss", pids), "MiB-counted-in-each")
		r.stopAll()
	}
}

func newRigWith1000Tasks(b *testing.B) *taskRig {
	r := newTaskRig(b)
	id := r.start("--verify", "true", "run: echo 1 > a; echo 2 > b; echo 3 > c\n"+strings.Repeat("More words. ", 40))
	r.exarch(0, "wait", id)
	project, err := filepath.EvalSymlinks(r.project)
	r.must(err)
	store := tasks.Store{Dirs: state.Dirs{State: filepath.Join(r.home, ".local/state/exarch")}, Project: project}
	status, err := store.Folder(id).Stored()
	r.must(err)
	for n := range 999 {
		status.ID = fmt.Sprint(id, n)
		r.must(os.Mkdir(store.Folder(status.ID).Private, 0o700))
		r.must(store.Folder(status.ID).Save(status))
	}
	return r
}

// mebibytesOf adds up a field of some processes' smaps_rollup.
func mebibytesOf(r *rig, field string, pids []int) (sum float64) {
	for _, pid := range pids {
		rollup, err := os.ReadFile(fmt.Sprintf("/proc/%d/smaps_rollup", pid))
		r.must(err)
		_, rest, _ := strings.Cut(string(rollup), "\n"+field+":")
		var kibibytes float64
		_, err = fmt.Sscan(rest, &kibibytes)
		r.must(err)
		sum += kibibytes / 1024
	}
	return sum
}

// BenchmarkPs times the command over 1,000 tasks that have ended.
func BenchmarkPs(b *testing.B) {
	r := newRigWith1000Tasks(b)
	for name, args := range map[string][]string{"table": {"ps"}, "json": {"ps", "--json"}} {
		b.Run(name, func(b *testing.B) {
			var took []time.Duration
			for b.Loop() {
				began := time.Now()
				r.exarch(0, args...)
				took = append(took, time.Since(began))
			}
			reportMedian(b, "ps-ms", took)
		})
	}
}
