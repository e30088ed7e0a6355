package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/scripted"
)

func reportMedian(b *testing.B, unit string, took []time.Duration) {
	slices.Sort(took)
	b.ReportMetric(took[len(took)/2].Seconds()*1000, unit)
}

// repeatedCat calls cat so many times in each task. It looks at no request, so that it costs little.
func repeatedCat(steps int) scripted.Script {
	n := 0
	return func(scripted.Request) scripted.Turn {
		n++
		if n%(steps+1) == 0 {
			return scripted.Turn{Text: "Done."}
		}
		return call("cat f")
	}
}

func (r *rig) withFile(size int) *rig {
	const line = "Some words, and a line's end.\n"
	r.write("f", strings.Repeat(line, size/len(line)))
	return r
}

// steps gives the time from each reply of the newest session to its next request, and when its first request was.
func (r *rig) steps() (took []time.Duration, first time.Time) {
	var replied time.Time
	for _, e := range r.record().Events {
		switch e.Data.(type) {
		case *event.Reply:
			replied = e.Time
		case *event.Request:
			if replied.IsZero() {
				first = e.Time
			} else {
				took = append(took, e.Time.Sub(replied))
			}
		}
	}
	return took, first
}

// speak starts exarch, and returns a way to make JSON-RPC requests of it.
func (r *rig) speak(args ...string) (request func(method string, params object) object, hangUp func()) {
	cmd := r.command()
	cmd.Args = append([]string{"exarch"}, args...)
	in, _ := cmd.StdinPipe()
	out, _ := cmd.StdoutPipe()
	r.must(cmd.Start())
	lines := json.NewDecoder(bufio.NewReader(out))
	request = func(method string, params object) object {
		r.must(json.NewEncoder(in).Encode(object{
			"jsonrpc": "2.0",
			"id":      time.Now().String(),
			"method":  method,
			"params":  params,
		}))
		for {
			var reply struct{ Result, Error object }
			r.must(lines.Decode(&reply))
			if reply.Error != nil {
				r.Fatal(reply.Error)
			}
			if reply.Result != nil {
				return reply.Result
			}
		}
	}
	hangUp = func() {
		in.Close()
		cmd.Wait()
	}
	return request, hangUp
}

// BenchmarkInterfaces times the start, and one call of cat, through each way in.
func BenchmarkInterfaces(b *testing.B) {
	const steps = 30
	measure := func(name, protocol string, size int, task func(*rig)) {
		b.Run(name, func(b *testing.B) {
			r := newRig(b, protocol, 1_000_000, repeatedCat(steps)).withFile(size)
			var starts, all []time.Duration
			for b.Loop() {
				began := time.Now()
				task(r)
				took, first := r.steps()
				starts = append(starts, first.Sub(began))
				all = append(all, took...)
			}
			reportMedian(b, "start-ms", starts)
			reportMedian(b, "step-ms", all)
		})
	}
	headless := func(flags ...string) func(*rig) {
		return func(r *rig) { r.run(append(flags, "--output-format", "json", "--prompt", "Work.")...) }
	}
	for _, protocol := range []string{"anthropic", "responses", "completions", "gemini", "ollama"} {
		measure(protocol, protocol, 2000, headless())
	}
	measure("landlock", "anthropic", 2000, headless("--sandbox", "landlock"))
	measure("2MB-output", "anthropic", 2_000_000, headless())
	measure("20-MCP-servers", "anthropic", 2000, func(r *rig) {
		path := filepath.Join(r.home, ".config", "exarch", "config.ral")
		if config, _ := os.ReadFile(path); !strings.Contains(string(config), "mcp:") {
			servers := ""
			for i := range 20 {
				servers += fmt.Sprintf("s%d: [command: mcp-fake, args: [good]], ", i)
			}
			r.must(os.WriteFile(path, []byte(strings.Replace(string(config), "[", "[mcp: ["+servers+"], ", 1)), 0o600))
		}
		headless()(r)
	})
	measure("acp", "anthropic", 2000, func(r *rig) {
		request, hangUp := r.speak("acp", "--trust")
		defer hangUp()
		request("initialize", object{"protocolVersion": 1})
		id := request("session/new", object{"cwd": r.project, "mcpServers": []any{}})["sessionId"]
		request("session/prompt", object{"sessionId": id, "prompt": []object{{"type": "text", "text": "Work."}}})
	})
	b.Run("mcp-serve", func(b *testing.B) {
		r := newRig(b, "anthropic", 1, nil).withFile(2000)
		var starts, calls []time.Duration
		for b.Loop() {
			began := time.Now()
			request, hangUp := r.speak("mcp", "serve")
			request("initialize", object{
				"protocolVersion": "2025-06-18",
				"capabilities":    object{},
				"clientInfo":      object{"name": "b", "version": "1"},
			})
			starts = append(starts, time.Since(began))
			for range steps {
				began = time.Now()
				request("tools/call", object{"name": "ral", "arguments": object{"command": "cat f"}})
				calls = append(calls, time.Since(began))
			}
			hangUp()
		}
		reportMedian(b, "start-ms", starts)
		reportMedian(b, "step-ms", calls)
	})
	b.Run("ral", func(b *testing.B) {
		r := newRig(b, "anthropic", 1, nil).withFile(2000)
		var runs []time.Duration
		for b.Loop() {
			cmd := r.command()
			began := time.Now()
			cmd.Args = []string{"exarch", "ral", "-c", "cat f"}
			r.must(cmd.Run())
			runs = append(runs, time.Since(began))
		}
		reportMedian(b, "whole-ms", runs)
	})
}
