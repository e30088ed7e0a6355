package record

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/internal/secret"
)

func reply(id string) *event.Reply {
	return &event.Reply{
		Stop: event.FinishCalls,
		Message: &event.Message{Role: event.Assistant, Origin: "p/m", Parts: []event.Part{
			{Kind: event.ReasoningPart, Text: "hm", Signature: "sig"},
			{Kind: event.CallPart, ID: id, Name: "ral", Arguments: `{ "command" : "ls <x>" }`},
		}},
	}
}

func plainGate() *Gate { return NewGate(new(secret.Redactor), func() {}) }

func write(t testing.TB, bodies ...event.Body) (dir string, live []event.Event) {
	t.Helper()
	dir = filepath.Join(t.TempDir(), "s")
	l, err := Create(dir, event.Session{ID: "s", Version: "9.9"}, plainGate())
	if err != nil {
		t.Fatal(err)
	}
	defer l.Close()
	for _, b := range bodies {
		if _, err := l.Append(event.Root, b); err != nil {
			t.Fatal(err)
		}
	}
	return dir, l.Events()
}

func TestReadsWhatWasWritten(t *testing.T) {
	dir, live := write(t,
		&event.Task{},
		&event.Prompt{From: event.FromUser, Text: `a "type":"call" <b>` + "\u2028\n"},
		reply("1"),
		&event.Verdict{Verify: event.Verify{Command: "make"}, Status: 2},
		&event.End{Stop: event.StopDone},
	)
	rec, err := Read(dir)
	if err != nil || rec.Damage != nil || !reflect.DeepEqual(rec.Events, live) {
		t.Fatalf("got %+v, %v\nwant %+v", rec, err, live)
	}
	if info, _ := os.Stat(filepath.Join(dir, FileName)); info.Mode().Perm() != 0o600 {
		t.Errorf("mode is %v", info.Mode())
	}
}

func TestDamageIsKeptAside(t *testing.T) {
	for name, c := range map[string]struct {
		damage func([]byte) []byte
		good   int
	}{
		"torn":       {func(b []byte) []byte { return b[:len(b)-9] }, 3},
		"no newline": {func(b []byte) []byte { return b[:len(b)-1] }, 3},
		"NULs":       {func(b []byte) []byte { return append(b, make([]byte, 4096)...) }, 4},
		"altered":    {func(b []byte) []byte { return bytes.Replace(b, []byte("two"), []byte("2"), 1) }, 2},
		"removed": {func(b []byte) []byte {
			lines := bytes.SplitAfter(b, []byte("\n"))
			return bytes.Join(append(lines[:1:1], lines[2:]...), nil)
		}, 1},
	} {
		t.Run(name, func(t *testing.T) {
			dir, _ := write(t, &event.Notice{Text: "one"}, &event.Notice{Text: "two"}, &event.Notice{Text: "three"})
			file := filepath.Join(dir, FileName)
			whole, _ := os.ReadFile(file)
			damaged := c.damage(whole)
			os.WriteFile(file, damaged, 0o600)

			l, damage, err := Open(dir, plainGate())
			if err != nil || len(l.Events()) != c.good || damage.Line != c.good+1 {
				t.Fatalf("got %+v, %v", damage, err)
			}
			kept, _ := os.ReadFile(file)
			aside, _ := os.ReadFile(damage.SavedAs)
			if !bytes.Equal(append(kept, aside...), damaged) {
				t.Error("bytes were lost")
			}
			l.Append(event.Root, &event.Notice{Text: "more"})
			l.Close()
			if rec, err := Read(dir); err != nil || rec.Damage != nil || len(rec.Events) != c.good+1 {
				t.Errorf("after mending: %+v, %v", rec, err)
			}
		})
	}
}

func TestNewerFormatIsRefused(t *testing.T) {
	_, err := parse([]byte(`{"seq":1,"type":"session","data":{"format":2,"version":"3.0"}}` + "\n"))
	if err == nil || !strings.Contains(err.Error(), "exarch 3.0 wrote this record in format 2") {
		t.Errorf("got %v", err)
	}
}

func TestOneProcessAtATime(t *testing.T) {
	dir, _ := write(t)
	l, _, err := Open(dir, plainGate())
	if err != nil {
		t.Fatal(err)
	}
	if _, _, err := Open(dir, plainGate()); !errors.Is(err, ErrRunning) || !(Entry{Dir: dir}).Running() {
		t.Errorf("second open: %v", err)
	}
	l.Close()
	if (Entry{Dir: dir}).Running() {
		t.Error("still running after Close")
	}
}

func TestNothingFollowsAFailedWrite(t *testing.T) {
	dir, _ := write(t)
	l, _, _ := Open(dir, plainGate())
	defer l.Close()
	writable := l.file
	l.file, _ = os.Open(writable.Name())
	_, first := l.Append(event.Root, &event.Task{})
	l.file.Close()
	l.file = writable
	if _, second := l.Append(event.Root, &event.Task{}); first == nil || second == nil {
		t.Errorf("got %v, then %v", first, second)
	}
	if len(l.Events()) != 1 {
		t.Error("an unwritten event was announced")
	}
}

func TestEpochs(t *testing.T) {
	_, events := write(t,
		&event.Epoch{System: "system"},
		&event.Prompt{From: event.FromUser, Text: "task"},
		&event.Request{},
		reply("1"),
		&event.Result{ID: "1", Text: "old"},
		reply("2"),
		&event.Result{ID: "2", Text: "new"},
		&event.Epoch{Carry: []int{3}, Summary: "summary", Keep: [2]int{3, 5}},
		reply("3"),
		&event.Call{ID: "3"},
	)
	var c Conversation
	for _, e := range events {
		c.Apply(e)
	}
	var got []string
	for _, m := range c.Messages {
		for _, p := range m.Parts {
			got = append(got, fmt.Sprint(p.Kind, ":", p.ID, p.Text))
		}
	}
	want := "text:task text:summary call:2 result:2new reasoning:hm call:3"
	if strings.Join(got, " ") != want || c.System != "system" || len(c.Open) != 1 || !c.Started {
		t.Errorf("got %q, %+v", got, c)
	}
}

func FuzzParse(f *testing.F) {
	dir, _ := write(f, reply("1"), &event.Result{ID: "1"})
	data, _ := os.ReadFile(filepath.Join(dir, FileName))
	f.Add(data)
	f.Fuzz(func(t *testing.T, data []byte) {
		if rec, err := parse(data); err == nil && len(rec.Events) == 0 {
			t.Error("a record with no events")
		}
	})
}

func BenchmarkRead10000(b *testing.B) {
	var bodies []event.Body
	for i := range 2000 {
		id := fmt.Sprint(i)
		bodies = append(bodies,
			&event.Request{Model: "p/m"},
			&event.Charge{},
			reply(id),
			&event.Call{ID: id, Command: "ls"},
			&event.Result{ID: id, Text: strings.Repeat("The quick brown fox jumps over the lazy dog.\n", 45)},
		)
	}
	dir, _ := write(b, bodies...)
	for b.Loop() {
		rec, _ := Read(dir)
		var c Conversation
		for _, e := range rec.Events {
			c.Apply(e)
		}
	}
}

func TestStoreSurvivesATornEnd(t *testing.T) {
	name := filepath.Join(t.TempDir(), storeName)
	s := &Store{name: name}
	kept, _ := s.Put([]byte("kept"))
	torn, _ := s.Put([]byte("a longer value, which is torn"))
	s.close()
	whole, _ := os.ReadFile(name)
	for size := len(storeMagic) + entryHead + 4; size < len(whole); size++ {
		os.WriteFile(name, whole[:size], 0o600)
		s = &Store{name: name}
		added, _ := s.Put([]byte("new"))
		s.close()
		s = &Store{name: name}
		for id, want := range map[string]string{kept: "kept", added: "new", torn: ""} {
			if got, err := s.Get(id); string(got) != want || (err != nil) != (want == "") {
				t.Errorf("cut at %d: got %q, %v; want %q", size, got, err, want)
			}
		}
		s.close()
	}
}
