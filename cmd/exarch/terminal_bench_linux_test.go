package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/internal/record"
	"github.com/exarch-go/exarch/internal/secret"
)

// storedTask returns the events of five blocks: a prompt, markdown with code, a call, a diff and a closing line.
func storedTask(number int) []event.Body {
	id := fmt.Sprint("call", number)
	prose := strings.Repeat("Some **prose** about `code`. ", 10) + "\n\n```python\ndef f(x):\n    return x + 1\n```"
	reply := &event.Message{Role: event.Assistant, Parts: []event.Part{{Kind: event.TextPart, Text: prose}}}
	return []event.Body{
		&event.Task{},
		&event.Prompt{From: event.FromUser, Text: fmt.Sprint("Task number ", number)},
		&event.Request{Model: "test/m"},
		&event.Reply{Message: reply},
		&event.Call{ID: id, Command: "grep-files needle ."},
		&event.Result{ID: id, Text: numbered(50)},
		&event.Change{Path: "a.go", Diff: "@@ -1,2 +1,2 @@\n func f() {\n-\treturn 1\n+\treturn 2\n"},
		&event.End{Stop: event.StopDone, Verification: event.Verification{Status: event.Skipped}},
	}
}

// storedSession returns a console whose project has a session of 10,000 blocks.
func storedSession(b *testing.B) *console {
	c := newConsole(b, say("hello"))
	c.run("--prompt", "begin")
	c.lengthenRecord()
	return c.window(160, 50)
}

// lengthenRecord adds 10,000 blocks to the newest session.
func (r *rig) lengthenRecord() {
	dir := r.sessions().Dir(r.record().Session.ID)
	log, _, err := record.Open(dir, record.NewGate(new(secret.Redactor), func() {}))
	r.must(err)
	for number := range 2000 {
		for _, body := range storedTask(number) {
			_, err := log.Append(event.Root, body)
			r.must(err)
		}
	}
	r.must(log.Close())
}

// timeKey types a key, and returns how long the screen took to change.
func (c *console) timeKey(key string) time.Duration {
	c.Settle(25 * time.Millisecond)
	before := c.Screen()
	drawn := c.Next()
	start := time.Now()
	c.Type(key)
	for {
		<-drawn
		drawn = c.Next()
		took := time.Since(start)
		if c.Screen() != before {
			return took
		}
	}
}

func reportTimes(b *testing.B, times []time.Duration) {
	slices.Sort(times)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(times[len(times)/2].Seconds()*1000, "median-ms")
	b.ReportMetric(times[len(times)*95/100].Seconds()*1000, "p95-ms")
}

// BenchmarkTerminalKey times from a key's bytes going into the pty until the emulated screen has changed.
func BenchmarkTerminalKey(b *testing.B) {
	c := storedSession(b)
	c.open("--resume").await("Task number 1999")
	for _, test := range []struct {
		name string
		keys []string
	}{
		{name: "letter", keys: []string{"x", keyBackspace}},
		{name: "page", keys: []string{keyPageUp}},
	} {
		b.Run(test.name, func(b *testing.B) {
			var times []time.Duration
			for b.Loop() {
				key := test.keys[len(times)%len(test.keys)]
				times = append(times, c.timeKey(key))
			}
			reportTimes(b, times)
		})
	}
}

// BenchmarkTerminalStart times from starting the process until the screen has some text.
func BenchmarkTerminalStart(b *testing.B) {
	fresh := newConsole(b)
	long := storedSession(b)
	for _, test := range []struct {
		name, text string
		c          *console
		args       []string
	}{
		{name: "first-frame", text: idle, c: fresh},
		{name: "session-open", text: "· sandbox", c: fresh},
		{name: "resumed", text: "Task number 1999", c: long, args: []string{"--resume"}},
	} {
		b.Run(test.name, func(b *testing.B) {
			var times []time.Duration
			for b.Loop() {
				c := test.c.window(100, 30)
				cmd := c.command(test.args...)
				start := time.Now()
				c.start(cmd)
				c.await(test.text)
				times = append(times, time.Since(start))
				c.await("0%")
				c.quit()
			}
			reportTimes(b, times)
		})
	}
}

// BenchmarkTerminalAttach times from starting the process until the screen has the end of a task that has no host.
func BenchmarkTerminalAttach(b *testing.B) {
	for name, text := range map[string]string{"short": "Done.", "long": "Task number 1999"} {
		r := newTaskRig(b)
		r.exarch(0, "wait", r.start("--name", name, "hello"))
		r.exarch(0, "stop", name)
		if name == "long" {
			r.lengthenRecord()
		}
		b.Run(name, func(b *testing.B) {
			var times []time.Duration
			for b.Loop() {
				start := time.Now()
				c := r.attach(name, "done")
				c.await(text)
				times = append(times, time.Since(start))
				c.quit()
				r.exarch(0, "stop", name)
			}
			reportTimes(b, times)
		})
	}
}

// BenchmarkTerminalBoard times a key that moves down a board of 1,000 tasks.
func BenchmarkTerminalBoard(b *testing.B) {
	c := newRigWith1000Tasks(b).openConsole()
	c.Type("/ps\r")
	c.await("1000 done")
	var times []time.Duration
	for b.Loop() {
		times = append(times, c.timeKey(keyDown))
	}
	reportTimes(b, times)
}

// BenchmarkTerminalIdle counts the processor time of all threads, and the bytes drawn, while nothing happens.
func BenchmarkTerminalIdle(b *testing.B) {
	c := storedSession(b)
	c.open("--resume").await("Task number 1999")
	time.Sleep(3 * time.Second)
	used := func() (total time.Duration) {
		threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/schedstat", c.cmd.Process.Pid))
		for _, thread := range threads {
			var ran time.Duration
			data, _ := os.ReadFile(thread)
			fmt.Sscan(string(data), &ran)
			total += ran
		}
		return total
	}
	before := used()
	drawn := len(c.Raw())
	if before == 0 {
		b.Fatal("the kernel keeps no scheduler statistics")
	}
	for b.Loop() {
		time.Sleep(time.Second)
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric((used()-before).Seconds()*1000/float64(b.N), "cpu-ms/s")
	b.ReportMetric(float64(len(c.Raw())-drawn), "bytes")
}
