package bench

import (
	"context"
	"fmt"
	"os/exec"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/exarch-go/exarch/internal/collector"
	"github.com/exarch-go/exarch/ral"
	"github.com/exarch-go/exarch/ral/value"
	"github.com/exarch-go/exarch/sandbox/guard"
)

// Each workload is written as its language's users would write it, and all must give the same answer.
var workloads = []struct{ name, ral, python, bash string }{
	{
		name:   "calls",
		ral:    `let fib = { |n| if $[$n < 2] { $n } else { $[!{fib $[$n - 1]} + !{fib $[$n - 2]}] } }; fib 25`,
		python: "def fib(n): return n if n < 2 else fib(n - 1) + fib(n - 2)\nreturn fib(25)",
		bash: `fib() { if (($1 < 2)); then r=$1; else fib $(($1 - 1)); local a=$r; fib $(($1 - 2)); r=$((a + r)); fi; }
			fib 25; echo $r`,
	},
	{
		name:   "loops",
		ral:    `fold { |total i| if $[$i % 3 == 0] { $[$total + $i * $i] } else { $total } } 0 !{range 0 500000}`,
		python: "total = 0\nfor i in range(500000):\n  if i % 3 == 0: total += i * i\nreturn total",
		bash:   `t=0; for ((i = 0; i < 500000; i++)); do if ((i % 3 == 0)); then ((t += i * i)); fi; done; echo $t`,
	},
	{
		name: "lists",
		ral: `let xs = map { |i| $[$i * 7919 % 100003] } !{range 0 200000}
			let even = filter { |x| $[$x % 2 == 0] } $xs
			let grown = fold { |list x| [...$list, $[$x + 1]] } [] !{sort-list $even}
			sum !{take 1000 !{reverse $grown}}`,
		python: "xs = [i * 7919 % 100003 for i in range(200000)]\n" +
			"even = [x for x in xs if x % 2 == 0]\n" +
			"grown = []\n" +
			"for x in sorted(even): grown.append(x + 1)\n" +
			"return sum(grown[::-1][:1000])",
	},
	{
		name: "maps",
		ral: `let count = { |m i| let k = "k$[$i % 5003]"; [...$m, $k: $[!{get $m $k 0} + 1]] }
			let counts = fold $count [:] !{range 0 200000}
			$[!{length $counts} + !{maximum !{values $counts}}]`,
		python: "counts = {}\n" +
			"for i in range(200000):\n" +
			"  k = f'k{i % 5003}'\n" +
			"  counts[k] = counts.get(k, 0) + 1\n" +
			"return len(counts) + max(counts.values())",
		bash: `declare -A m; for ((i = 0; i < 200000; i++)); do k=k$((i % 5003)); m[$k]=$((${m[$k]:-0} + 1)); done
			echo $((${#m[@]} + ${m[k0]}))`,
	},
	{
		name: "strings",
		ral: `let text = intercalate "\n" !{map { |i| "row $i: value-$[$i % 97] end" } !{range 0 100000}}
			let kept = filter { |line| has-text '-1' $line } !{lines $text}
			sum !{map { |line| length !{upper !{replace-all value v !{words $line}[2]}} } $kept}`,
		python: "text = '\\n'.join(f'row {i}: value-{i % 97} end' for i in range(100000))\n" +
			"kept = [line for line in text.splitlines() if '-1' in line]\n" +
			"return sum(len(line.split()[2].replace('value', 'v').upper()) for line in kept)",
	},
	{
		name: "json",
		ral: `let rows = map { |i| [id: $i, name: "n$i", tags: [a, b], ok: true] } !{range 0 50000}
			let text = to-json $rows
			sum !{map { |row| $row[id] } !{from-json << $text}}`,
		python: "rows = [{'id': i, 'name': f'n{i}', 'tags': ['a', 'b'], 'ok': True} for i in range(50000)]\n" +
			"return sum(row['id'] for row in json.loads(json.dumps(rows)))",
	},
}

// BenchmarkLanguage reports how many times faster ral is than CPython and bash,
// comparing the best of several runs. ral's time includes parsing and checking;
// Python's leaves out its start-up.
func BenchmarkLanguage(b *testing.B) {
	pacer := new(collector.Pacer) // as in `exarch ral`
	for _, w := range workloads {
		b.Run(w.name, func(b *testing.B) {
			shell := ral.New(ral.Options{World: guard.None(), Dir: "/", OnBusy: pacer.Ease})
			best := time.Hour
			answer := ""
			for b.Loop() {
				start := time.Now()
				result := shell.Fork().Run(context.Background(), ral.Unit{Source: w.ral})
				if result.Err != nil {
					b.Fatal(result.Err)
				}
				best = min(best, time.Since(start))
				answer = value.Text(result.Value)
			}
			script := "import json, timeit\ndef work():\n " + strings.ReplaceAll(w.python, "\n", "\n ") +
				"\nprint(work(), min(timeit.repeat(work, setup='import gc; gc.enable()', number=1, repeat=10)))"
			b.ReportMetric(peerSeconds(b, answer, "python3", script)/best.Seconds(), "x-python")
			if w.bash != "" {
				timed := "TIMEFORMAT=%R; time { " + w.bash + "; }"
				b.ReportMetric(peerSeconds(b, answer, "bash", timed)/best.Seconds(), "x-bash")
			}
		})
	}
}

// peerSeconds runs a script that prints its answer and then its time.
func peerSeconds(b *testing.B, answer, program, script string) float64 {
	output, err := exec.Command(program, "-c", script).CombinedOutput()
	fields := strings.Fields(string(output))
	if err != nil || len(fields) != 2 || fields[0] != answer {
		b.Fatalf("%s gave %q (%v), and ral %s", program, output, err, answer)
	}
	seconds, _ := strconv.ParseFloat(fields[1], 64)
	return seconds
}

// BenchmarkCheck parses and checks a call of 30 lines in a session of 1,000 bindings.
func BenchmarkCheck(b *testing.B) {
	shell := ral.New(ral.Options{World: guard.None(), Dir: "/"})
	var session, call strings.Builder
	for i := range 500 {
		fmt.Fprintf(&session, "let rows%d = [[file: a, line: 1]]\nlet pick%[1]d = { |r| \"$r[file]:$r[line]\" }\n", i)
	}
	for i := range 10 {
		fmt.Fprintf(&call, "let names%d = map $pick%[1]d !{filter { |r| $[$r[line] > 3] } $rows%[1]d}\n", i)
		fmt.Fprintf(&call, "if !{is-empty $names%d} { echo none } "+
			"else { wc -l ...$names%[1]d | sort -n > out.txt }\n", i)
		fmt.Fprintf(&call, "cd src && X=1 go test ./... 2>&1 | tail -n 20\n")
	}
	if result := shell.Run(context.Background(), ral.Unit{Source: session.String()}); result.Err != nil {
		b.Fatal(result.Err)
	}
	for b.Loop() {
		if err := shell.Check(context.Background(), "turn.ral", call.String()); err != nil {
			b.Fatal(err)
		}
	}
}
