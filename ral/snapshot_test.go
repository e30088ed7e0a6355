package ral_test

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"testing"

	"github.com/exarch-go/exarch/ral"
	"github.com/exarch-go/exarch/ral/internal/eval"
	"github.com/exarch-go/exarch/ral/value"
)

type memoryStore map[string][]byte

func (s memoryStore) Put(data []byte) (string, error) {
	id := fmt.Sprintf("%.8x", sha256.Sum256(data))
	s[id] = data
	return id, nil
}

func (s memoryStore) Get(id string) ([]byte, error) {
	if s[id] == nil {
		return nil, fs.ErrNotExist
	}
	return s[id], nil
}

func mustRun(t testing.TB, shell *ral.Shell, source string) string {
	t.Helper()
	result := shell.Run(context.Background(), ral.Unit{Name: "turn.ral", Source: source})
	if result.Err != nil {
		t.Fatal(result.Err)
	}
	return value.Source(result.Value, 1000)
}

var storedTurns = []string{
	`echo 'let twice = { |n| $[$n * 2] }' > m.ral; export ADDED=yes; unset LC_ALL; let base = 10`,
	`let m = use 'm.ral'
	let data = [text: a, raw: !{printf '\377' | from-bytes}, tags: [` + "`a 1.5, `b" + `], map: [:, k: true]]
	let make = { |a| { |b| $[$a + $b + $base] } }; let add = make 1; let first = take 1; let id = { |x| $x }
	let even = { |n| if $[$n == 0] { true } else { odd $[$n - 1] } }
	let odd = { |n| if $[$n == 0] { false } else { even $[$n - 1] } }
	let json = from-json <<< '{"n": 2}'; let read = $from-json; $[!{read <<< 1} % 2]
	let slow = spawn { sleep 60 }; rm m.ral`,
	`let base = 'rebound'`,
}

const (
	storedProbe = `[a: !{add 2}, b: !{first [x, y]}, c: !{id 1}, d: !{id x}, e: !{even 10}, f: !{$m[twice] 4},
	g: $json[n], h: !{read <<< 5}, i: $base, j: $ADDED, k: !{has !{env} LC_ALL},
		l: $data[tags], m: !{length $data[raw]}, n: !{try { await $slow; 0 } { |e| $e[status] }}]`
	storedAnswer = "[a: 13, b: ['x'], c: 1, d: 'x', e: true, f: 8, g: 2, h: 5, " +
		"i: 'rebound', j: 'yes', k: false, l: [`a 1.5, `b], m: 1, n: 143]"
)

func restored(t *testing.T, store memoryStore, id string) *ral.Shell {
	t.Helper()
	shell := newShell(t)
	if lost, err := shell.Restore(context.Background(), store, id); err != nil || lost != nil {
		t.Fatal(lost, err)
	}
	return shell
}

func TestSnapshotBringsEverythingBack(t *testing.T) {
	shell := newShell(t)
	store := memoryStore{}
	id := ""
	for _, source := range storedTurns {
		mustRun(t, shell, source)
		id, _ = shell.Snapshot(store)
	}
	again := restored(t, store, id)
	if got := mustRun(t, again, storedProbe); got != storedAnswer || again.Dir() != shell.Dir() {
		t.Errorf("in %s: %s", again.Dir(), got)
	}
	for _, data := range store {
		if strings.Contains(string(data), "tester") {
			t.Errorf("a variable that the shell did not set is stored: %s", data)
		}
	}
}

// The file was written by the first release, and is never made again.
func TestFormatOneStillOpens(t *testing.T) {
	var store memoryStore
	if data, err := os.ReadFile("testdata/snapshot-1.json"); err != nil || json.Unmarshal(data, &store) != nil {
		t.Fatal("cannot read the fixture", err)
	}
	if got := mustRun(t, restored(t, store, string(store["newest"])), storedProbe); got != storedAnswer {
		t.Error(got)
	}
}

// The file has storedTurns and largeTurn in format 2, and is never made again.
func TestFormatTwoStillOpens(t *testing.T) {
	var store memoryStore
	if data, err := os.ReadFile("testdata/snapshot-2.json"); err != nil || json.Unmarshal(data, &store) != nil {
		t.Fatal("cannot read the fixture", err)
	}
	shell := restored(t, store, string(store["newest"]))
	if got := mustRun(t, shell, storedProbe); got != storedAnswer {
		t.Error(got)
	}
	if got := mustRun(t, shell, "let stored = $large; "+largeTurn+"; $[$stored == $large]"); got != "true" {
		t.Error("the value that was stored in pieces has changed")
	}
}

const largeTurn = `let large = [list: !{range 0 3000}, text: !{str !{range 0 2000}},
	raw: !{from-bytes <<< !{repeat 3000 x}}, map: !{group-by $str !{range 0 600}}]`

func TestSnapshotsHoldOnlyWhatChanged(t *testing.T) {
	shell := newShell(t)
	store := memoryStore{}
	mustRun(t, shell, "let big = range 0 100000")
	ids := map[int]string{}
	for i := range 200 {
		mustRun(t, shell, fmt.Sprintf("let n = %d", i))
		ids[i], _ = shell.Snapshot(store)
	}
	mustRun(t, shell, "length $big")
	total := 0
	for _, data := range store {
		total += len(data)
	}
	if id, _ := shell.Snapshot(store); id != ids[199] || total > 600_000 {
		t.Errorf("%d bytes are stored, and a turn that changed nothing gave %s after %s", total, id, ids[199])
	}
	for _, i := range []int{0, 64, 65, 199} {
		got := mustRun(t, restored(t, store, ids[i]), "[$n, !{length $big}]")
		want := fmt.Sprintf("[%d, 100000]", i)
		if got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestAMissingFunctionCostsOnlyItsBindings(t *testing.T) {
	shell := newShell(t)
	store := memoryStore{}
	shell.Define(ral.Function{
		Name: "extra",
		Type: "Int",
		Run:  func(*ral.Call, []value.Value) (value.Value, error) { return value.Int(1), nil },
	})
	mustRun(t, shell, "let f = $extra; let kept = 2")
	id, _ := shell.Snapshot(store)
	again := newShell(t)
	lost, err := again.Restore(context.Background(), store, id)
	if err != nil || len(lost) != 1 || mustRun(t, again, "$kept") != "2" {
		t.Error(lost, err)
	}
}

func FuzzDecode(f *testing.F) {
	shared := value.Strings([]string{"a"})
	seed, _ := eval.Encode(value.NewRecord(map[string]value.Value{
		"a": shared,
		"b": value.Some(shared),
		"c": value.Float(1),
	}), nil)
	f.Add(seed)
	f.Fuzz(func(t *testing.T, encoded []byte) {
		if v, err := eval.Decode(encoded, nil); err == nil && v == nil {
			t.Error("neither a value nor an error")
		}
	})
}
