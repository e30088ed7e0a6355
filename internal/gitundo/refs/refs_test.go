package refs

import (
	"crypto/sha1"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/exarch-go/exarch/internal/gitundo/gitdir"
)

var (
	inFiles  = Format{IDSize: sha1.Size}
	inTables = Format{IDSize: sha1.Size, Reftable: true}
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// sample returns a table that git 2.56 wrote, with blocks of 256 bytes so that it has many, and indexes.
// Beside it is what "git show-ref" said.
func sample(t testing.TB) []byte {
	table, err := os.ReadFile("testdata/table.ref")
	must(t, err)
	return table
}

func sourceOf(files map[string]string) Source {
	read := func(name string) ([]byte, error) {
		if content, ok := files[name]; ok {
			return []byte(content), nil
		}
		return nil, fs.ErrNotExist
	}
	return Source{Names: slices.Collect(maps.Keys(files)), Read: read}
}

func TestATableOfGitsIsReadAndAddedTo(t *testing.T) {
	root, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	dir := gitdir.Dir{Path: root, Writable: func(string) bool { return true }}
	must(t, dir.Write(tableDir+"first.ref", sample(t)))
	must(t, dir.Write(TableList, []byte("first.ref\n")))
	listing, err := os.ReadFile("testdata/table.txt")
	must(t, err)
	want := inFiles.parsePacked(listing)
	want[Head] = Symbolic + "refs/heads/main"
	want["ORIG_HEAD"] = want["refs/heads/main"]
	entry := LogEntry{want[Stash], "Tester", "tester@example.com", 1700000000, -130, "On main: work"}
	check := func(wantLog ...LogEntry) {
		t.Helper()
		state, err := inTables.Read(Source{Read: dir.Read})
		must(t, err)
		log, err := state.Log(Stash)
		must(t, err)
		if !maps.Equal(state.Values, want) || !slices.Equal(log, wantLog) {
			t.Fatalf("got %v and %v, want %v and %v", state.Values, log, want, wantLog)
		}
	}
	check(entry)

	other := LogEntry{ID: want["refs/heads/main"], Message: "other"}
	old := []LogEntry{entry}
	failures := inTables.Write(dir, []Update{
		{Name: "refs/tags/v", Old: want["refs/tags/v"]},
		{Name: "refs/heads/b10", Old: entry.ID},
		{Name: Stash, Old: entry.ID, New: other.ID, Log: []LogEntry{other}, ReplaceLog: true, OldLog: old},
	})
	if !maps.Equal(failures, map[string]error{"refs/heads/b10": ErrMoved}) {
		t.Fatalf("failures: %v", failures)
	}
	delete(want, "refs/tags/v")
	want[Stash] = other.ID
	check(other)
}

// checkRead fails if any input gives a name or a value that would not be safe to act on.
func checkRead(t *testing.T, format Format, files map[string]string) {
	state, err := format.Read(sourceOf(files))
	must(t, err)
	for name, value := range state.Values {
		isSafe := IsName(name) && filepath.IsLocal(name) && (format.IsValue(value) || value == Broken)
		if !isSafe && name != Damage {
			t.Errorf("read %q as %q", name, value)
		}
	}
	log, _ := state.Log(Stash)
	for _, entry := range log {
		if !format.IsID(entry.ID) {
			t.Errorf("read the entry %+v", entry)
		}
	}
}

func FuzzTable(f *testing.F) {
	f.Add(sample(f))
	id := strings.Repeat("1a", sha1.Size)
	ref := refRecord{name: Stash, value: id}.encode()
	log := logRecord{name: Stash, number: 1, from: id, LogEntry: LogEntry{ID: id}}.encode()
	small, err := inTables.encodeTable([]record{ref}, []record{log}, 1, 1)
	must(f, err)
	f.Add(small)
	f.Fuzz(func(t *testing.T, table []byte) {
		checkRead(t, inTables, map[string]string{TableList: "t\n", tableDir + "t": string(table)})
	})
}

func FuzzFiles(f *testing.F) {
	id := strings.Repeat("1a", sha1.Size)
	f.Add("ref: refs/heads/main\n", id+" refs/tags/v\n^"+id+"\n", id+" "+id+" A <a> 1 -0130\tOn main\n")
	f.Fuzz(func(t *testing.T, loose, packed, log string) {
		checkRead(t, inFiles, map[string]string{Head: loose, packedFile: packed, "logs/" + Stash: log})

		want := inFiles.parsePacked([]byte(packed))
		delete(want, Damage)
		delete(want, "refs/tags/v")
		rest := inFiles.withoutPacked([]byte(packed), map[string]bool{Damage: true, "refs/tags/v": true})
		if got := inFiles.parsePacked(rest); !maps.Equal(got, want) {
			t.Errorf("dropping a ref left %v, want %v", got, want)
		}
	})
}
