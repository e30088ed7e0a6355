package ral_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/exarch-go/exarch/ral"
	"github.com/exarch-go/exarch/ral/value"
)

// A countingStore adds up the bytes that it is handed, whether it has them already or not.
type countingStore struct {
	memoryStore
	handed int
}

func (s *countingStore) Put(data []byte) (string, error) {
	s.handed += len(data)
	return s.memoryStore.Put(data)
}

func (s memoryStore) size() (total int) {
	for _, data := range s {
		total += len(data)
	}
	return total
}

func mustSnapshot(t *testing.T, shell *ral.Shell, store ral.Store) string {
	t.Helper()
	id, err := shell.Snapshot(store)
	if err != nil {
		t.Fatal(err)
	}
	return id
}

func randomLetters(random *rand.Rand, count int) string {
	letters := make([]byte, count)
	for i := range letters {
		letters[i] = byte('a' + random.IntN(26))
	}
	return string(letters)
}

// wantSameData compares two shells' bindings, but for blocks, by their JSON and their source.
func wantSameData(t *testing.T, got, want *ral.Shell) {
	t.Helper()
	gotBindings := got.Bindings()
	for i, b := range want.Bindings() {
		gotJSON, _ := ral.AppendJSON(nil, gotBindings[i].Value)
		wantJSON, _ := ral.AppendJSON(nil, b.Value)
		sameSource := value.Source(gotBindings[i].Value, 100) == value.Source(b.Value, 100)
		if !bytes.Equal(gotJSON, wantJSON) || !sameSource || gotBindings[i].Type != b.Type {
			t.Errorf("$%s came back as %s", b.Name, value.Source(gotBindings[i].Value, 200))
		}
	}
}

func TestSnapshotsGrowWithWhatChanged(t *testing.T) {
	const steps, gain = 300, 800
	// In each step, NEW stands for new text.
	for name, c := range map[string]struct{ start, step string }{
		"a list":         {start: "[]", step: "let v = [...$v, NEW]"},
		"a list's front": {start: "[]", step: "let v = [NEW, ...$v]"},
		"a sorted list":  {start: "[]", step: "let v = sort-list [...$v, NEW]"},
		"rows":           {start: "[]", step: "let v = [...$v, [text: NEW, at: [1.5, -0.0]]]"},
		"a Map":          {start: "[:]", step: "let s = NEW; let v = [...$v, !{slice $s 0 9}: $s]"},
		"a text":         {start: "''", step: `let s = NEW; let v = "$v$s"`},
		"a text's front": {start: "''", step: `let s = NEW; let v = "$s$v"`},
		"a record":       {start: "[a: [], b: []]", step: "let v = [a: $v[b], b: [...$v[a], NEW]]"},
		"a block":        {start: "[]", step: "let v = [...$v, NEW]; let f = { length $v }"},
		"a shared value": {start: "map $str !{range 0 40000}", step: "let s = NEW; let w = [of: $v, text: $s]"},
	} {
		t.Run(name, func(t *testing.T) {
			random := rand.New(rand.NewPCG(1, 2))
			shell := newShell(t)
			store := &countingStore{memoryStore: memoryStore{}}
			mustRun(t, shell, "let v = "+c.start)
			id := ""
			for range steps {
				mustRun(t, shell, strings.ReplaceAll(c.step, "NEW", "'"+randomLetters(random, gain)+"'"))
				id = mustSnapshot(t, shell, store)
			}
			if size := store.size(); size > 12*steps*gain || store.handed > 20*steps*gain {
				t.Errorf("a gain of %d bytes stored %d, and encoded %d", steps*gain, size, store.handed)
			}
			wantSameData(t, restored(t, store.memoryStore, id), shell)
		})
	}
}

func TestEverySnapshotOfRandomChangesComesBack(t *testing.T) {
	changes := []string{
		"let l = [...$l, ...!{map $str !{range 0 COUNT}}]",
		"let l = [...!{take COUNT $l}, NEW, ...!{drop COUNT $l}]",
		"let l = drop COUNT $l",
		"let l = take COUNT $l",
		"let m = fold { |m i| [...$m, !{str $i}: !{take 2 $l}] } $m !{range 0 COUNT}",
		"let m = [:, ...$m, 'COUNT': [NEW, $s]]",
		`let n = NEW; let s = "!{slice $s 0 COUNT}$n$n!{slice $s COUNT 30000}"`,
		"let raw = to-string $s | from-bytes",
		"let zeros = map { |_| 0.0 } !{range 0 COUNT}",
		"let zeros = map { |_| -0.0 } !{range 0 COUNT}",
		"let all = `some [l: $l, m: $m, s: $s]",
	}
	random := rand.New(rand.NewPCG(3, 4))
	shell := newShell(t)
	store := memoryStore{}
	mustRun(t, shell, "let l = [a]; let m = [:, a: $l]; let s = 'a'")
	for step := range 150 {
		size := random.IntN(3000)
		filler := strings.NewReplacer("COUNT", fmt.Sprint(size), "NEW", "'x"+randomLetters(random, size)+"'")
		mustRun(t, shell, filler.Replace(changes[random.IntN(len(changes))]))
		id := mustSnapshot(t, shell, store)
		if step%10 == 0 {
			again := restored(t, store, id)
			wantSameData(t, again, shell)
			shell = again
		}
	}
}

func TestSharedPartsStayShared(t *testing.T) {
	shell := newShell(t)
	store := memoryStore{}
	mustRun(t, shell, "let a = [1]\n"+strings.Repeat("let a = [$a, $a]\n", 40)+
		"let big = range 0 100000; let same = $big; let blocks = map { |i| { $[$i + $big[5]] } } !{range 0 500}")
	again := restored(t, store, mustSnapshot(t, shell, store))
	bound := map[string]value.Value{}
	for _, b := range again.Bindings() {
		bound[b.Name] = b.Value
	}
	if bound["big"] != bound["same"] || store.size() > 1<<20 {
		t.Errorf("a value came back as two, or %d bytes are too many", store.size())
	}
	if got := mustRun(t, again, "let f = $blocks[499]; f"); got != "504" {
		t.Error(got)
	}
}
