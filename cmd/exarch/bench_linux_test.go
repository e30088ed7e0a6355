package main

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/scripted"
)

// memory is the proportional set size, in MiB, of a process and its descendants.
// Unlike a sum of resident sizes, it counts the pages that they share once.
func memory(pid string) (mib float64) {
	const forkedOnly = 0x40 // it has not called exec yet, and still shows its parent's pages
	stat, _ := os.ReadFile("/proc/" + pid + "/stat")
	const flagsField = 6 // counted from the end of the program's name
	fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
	if len(fields) <= flagsField {
		return 0
	}
	if flags, _ := strconv.Atoi(fields[flagsField]); flags&forkedOnly != 0 {
		return 0
	}

	rollup, _ := os.ReadFile("/proc/" + pid + "/smaps_rollup")
	if _, rest, ok := strings.Cut(string(rollup), "\nPss:"); ok {
		kib, _ := strconv.Atoi(strings.Fields(rest)[0])
		mib = float64(kib) / 1024
	}
	lists, _ := filepath.Glob("/proc/" + pid + "/task/*/children")
	for _, list := range lists {
		children, _ := os.ReadFile(list)
		for child := range strings.FieldsSeq(string(children)) {
			mib += memory(child)
		}
	}
	return mib
}

// measured runs exarch, and gives its memory every interval.
func (r *rig) measured(interval time.Duration, args ...string) (samples []float64) {
	cmd := r.command(args...)
	var out bytes.Buffer
	cmd.Stdout = &out
	cmd.Stderr = &out
	r.must(cmd.Start())
	done := make(chan error)
	go func() { done <- cmd.Wait() }()
	for {
		select {
		case err := <-done:
			if err != nil {
				r.Fatalf("%v\n%s", err, out.Bytes()[max(0, out.Len()-3000):])
			}
			return samples
		case <-time.After(interval):
			samples = append(samples, memory(strconv.Itoa(cmd.Process.Pid)))
		}
	}
}

func Benchmark200Children(b *testing.B) {
	r := newRig(b, "anthropic", 200_000, func(req scripted.Request) scripted.Turn {
		name, turns := speaker(req)
		switch {
		case turns > 0:
			return scripted.Turn{Status: 400, Body: req.Last()}
		case name != "":
			return call("exarch-agents `reply !{int !{cat %s/n}}", name)
		}
		return call("let names = glob '*'\n" +
			"for $names { |name| exarch-agents `start [name: $name, prompt: 'Read.', " +
			"grant: `restrict [net: `offline, fs: [read: [`cwd $name]]]] }\n" +
			"let _ = exarch-agents `wait []\n" +
			"let total = sum !{map { |name| let r = exarch-agents `read $name; $r[reply] } $names}\n" +
			"if $[$total == 200] { exarch-agents `reply ok }")
	})
	for i := range 200 {
		dir := filepath.Join(r.project, fmt.Sprint("d", i))
		r.must(os.Mkdir(dir, 0o755))
		r.must(os.WriteFile(filepath.Join(dir, "n"), []byte("1"), 0o644))
	}
	peak := 0.0
	for b.Loop() {
		peak = max(peak, slices.Max(r.measured(25*time.Millisecond, "--output-format", "json", "--prompt", "Gather.")))
	}
	b.ReportMetric(peak, "peak-MiB")
}

func longSession(steps int64) scripted.Script {
	var step atomic.Int64
	return func(scripted.Request) scripted.Turn {
		n := step.Add(1)
		if n > steps {
			return scripted.Turn{Text: "Done."}
		}
		return call("let v%d = %d\nseq 500", n%50, n)
	}
}

// Benchmark2000Steps compares the second hundred steps with the last, in a window that the rig never lets overflow.
func Benchmark2000Steps(b *testing.B) {
	for b.Loop() {
		r := newRig(b, "anthropic", 32_000, longSession(2000))
		samples := r.measured(100*time.Millisecond, "--output-format", "json", "--prompt", "Work.")
		var steps []time.Duration
		var replied time.Time
		for _, e := range r.record().Events {
			if e.Type == "reply" {
				replied = e.Time
			} else if e.Type == "request" && !replied.IsZero() {
				steps = append(steps, e.Time.Sub(replied))
				replied = time.Time{}
			}
		}
		for name, part := range map[string][]time.Duration{"early": steps[100:200], "late": steps[1900:]} {
			slices.Sort(part)
			b.ReportMetric(part[len(part)/2].Seconds()*1000, name+"-step-ms")
		}
		b.ReportMetric(slices.Max(samples[:len(samples)/10+1]), "early-MiB")
		b.ReportMetric(slices.Max(samples[len(samples)*9/10:]), "late-MiB")
	}
}

// BenchmarkResume times a session of over 10,000 events from exec to its first request.
func BenchmarkResume(b *testing.B) {
	r := newRig(b, "anthropic", 32_000, longSession(2000))
	r.run("--output-format", "json", "--prompt", "Work.")
	var took []time.Duration
	for b.Loop() {
		start := time.Now()
		r.run("--resume", "--prompt", "Go on.")
		events := r.record().Events
		i := slices.IndexFunc(events, func(e event.Event) bool { return e.Type == "request" && e.Time.After(start) })
		took = append(took, events[i].Time.Sub(start))
		b.ReportMetric(float64(i), "events")
	}
	reportMedian(b, "resume-ms", took)
}

// BenchmarkGrowingValue gives one binding 800 new bytes in each of 1,500 steps, and then resumes the session.
func BenchmarkGrowingValue(b *testing.B) {
	const steps = 1500
	for _, kind := range []struct{ name, start, step string }{
		{name: "list", start: "[]", step: "[...$v, $new]"},
		{name: "Map", start: "[:]", step: "[...$v, !{slice $new 0 16}: $new]"},
		{name: "text", start: "''", step: `"$v$new"`},
	} {
		b.Run(kind.name, func(b *testing.B) {
			for b.Loop() {
				r := newRig(b, "anthropic", 32_000, growingSession(steps, kind.start, kind.step))
				start := time.Now()
				r.run("--output-format", "json", "--prompt", "Work.")
				b.ReportMetric(time.Since(start).Seconds(), "session-s")
				start = time.Now()
				r.run("--resume", "--prompt", "Go on.")
				b.ReportMetric(time.Since(start).Seconds()*1000, "resumed-run-ms")
				b.ReportMetric(storeSize(r)/1e6, "store-MB")
			}
		})
	}
}

func TestTheStoreGrowsWithWhatAListGains(t *testing.T) {
	// Stored whole at each step, the list would take 64 MB.
	const steps, most = 400, 4e6
	r := newRig(t, "anthropic", 32_000, growingSession(steps, "[]", "[...$v, $new]"))
	r.run("--prompt", "Work.")
	if size := storeSize(r); size < steps*400 || size > most {
		t.Errorf("the store has %.0f bytes", size)
	}
}

// growingSession binds $v to start, and then again and again to step, in which $new is 800 random bytes.
func growingSession(steps int64, start, step string) scripted.Script {
	var taken atomic.Int64
	return func(scripted.Request) scripted.Turn {
		n := taken.Add(1)
		switch {
		case n == 1:
			return call("let v = %s", start)
		case n > steps:
			return scripted.Turn{Text: "Done."}
		}
		random := make([]byte, 400)
		rand.Read(random)
		return call("let new = 'x%x'; let v = %s", random, step)
	}
}

// storeSize returns the bytes in the store of the rig's one session.
func storeSize(r *rig) float64 {
	entries, err := r.sessions().List()
	r.must(err)
	info, err := os.Stat(filepath.Join(entries[0].Dir, "store"))
	r.must(err)
	return float64(info.Size())
}
