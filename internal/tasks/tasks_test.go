package tasks

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/internal/state"
)

func newStore(t *testing.T) Store {
	return Store{Dirs: state.Dirs{State: t.TempDir(), Data: t.TempDir()}, Project: "/work/shop"}
}

func save(t *testing.T, store Store, status Status) Folder {
	t.Helper()
	folder := store.Folder(status.ID)
	if err := folder.Save(status); err != nil {
		t.Fatal(err)
	}
	return folder
}

func TestFind(t *testing.T) {
	store := newStore(t)
	for i, id := range []string{"20270101-aaa", "20270101-abb", "20270102-bbb"} {
		save(t, store, Status{ID: id, Name: []string{"fix", "bbb", "fix"}[i], Started: time.Unix(int64(i), 0)})
	}
	for word, want := range map[string]string{
		"20270101-aaa": "20270101-aaa",
		"aaa":          "20270101-aaa",
		"20270102":     "20270102-bbb",
		"fix":          "20270102-bbb",
		"bbb":          "20270101-abb",
		"bb":           "2 tasks match",
		"":             "is empty",
		"..":           "has no task",
		"../x":         "has no task",
	} {
		folder, err := store.Find(word)
		if folder.ID != want && !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%q: %q, %v", word, folder.ID, err)
		}
	}
}

func TestADamagedOrNewerStatusHidesNoOtherTask(t *testing.T) {
	store := newStore(t)
	for id, content := range map[string]string{"a": "\x00\x00", "b": `{"version": 2, "state": []}`, "c": "{}"} {
		os.WriteFile(save(t, store, Status{ID: id}).statusFile().Path, []byte(content), 0o600)
	}
	save(t, store, Status{ID: "d", State: Done})
	statuses, err := store.List()
	if err != nil || len(statuses) != 4 {
		t.Fatal(statuses, err)
	}
	for i, want := range []string{"is damaged", "newer exarch", "is damaged", ""} {
		if got := statuses[i]; !strings.Contains(got.Error, want) || (got.State == Failed) != (want != "") {
			t.Errorf("%+v", got)
		}
	}
}

func TestNoMoreTasksRunThanTheLimit(t *testing.T) {
	const limit = 3
	dirs := newStore(t).Dirs
	var running, finished atomic.Int32
	var all sync.WaitGroup
	for n := range 12 {
		all.Go(func() {
			ticket, err := Enqueue(dirs, fmt.Sprint(n), time.Now())
			if err != nil || ticket.Await(t.Context(), limit) != nil {
				return
			}
			defer ticket.Release()
			if now := running.Add(1); now > limit {
				t.Errorf("%d run at once", now)
			}
			time.Sleep(10 * time.Millisecond)
			running.Add(-1)
			finished.Add(1)
		})
	}
	all.Wait()
	if finished.Load() != 12 {
		t.Errorf("%d have run", finished.Load())
	}
}

func TestWatchShowsAKillAndNothingOfThePast(t *testing.T) {
	store := newStore(t)
	Announce(store.Dirs, save(t, store, Status{ID: "past", State: Done, Ended: time.Now().Add(-time.Second)}))
	folder := save(t, store, Status{ID: "present", State: Running})
	lease, _ := folder.Acquire(t.Context())
	Announce(store.Dirs, folder)

	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	var shown []string
	Watch(ctx, store.Dirs, func(s Status) {
		shown = append(shown, s.ID+" "+string(s.State))
		lease.Release()
		if s.Killed {
			cancel()
		}
	})
	if !slices.Equal(shown, []string{"present running", "present stopped"}) {
		t.Errorf("shown %q", shown)
	}
}

func TestRanking(t *testing.T) {
	attempt := func(why, verdict string, stop event.Stop, a Attempt) Status {
		status := Status{Name: why, State: Done, Stop: stop, Attempt: &a, Files: make([]string, a.Lines)}
		status.Verification.Status = verdict
		return status
	}
	fromBest := []Status{
		attempt("passed; 9 lines changed", event.Passed, event.StopDone, Attempt{Lines: 9}),
		attempt("passed; passes the others' 1 new test; 10 lines changed", event.Passed, event.StopDone,
			Attempt{Lines: 10, Passes: []string{"a"}}),
		attempt("passed; not tried under the others' tests; 2 lines changed", event.Passed, event.StopDone,
			Attempt{Lines: 2, Untried: true}),
		attempt("passed; fails 1 of the others' 1 new test (b); 1 line changed", event.Passed, event.StopDone,
			Attempt{Lines: 1, Fails: []string{"b"}}),
		attempt("needs review; 1 line changed", event.NeedsReview, event.StopNeedsReview, Attempt{Lines: 1}),
		attempt("changed nothing", event.Skipped, event.StopDone, Attempt{}),
		attempt("failed; 1 line changed", event.Failed, event.StopUnverified, Attempt{Lines: 1}),
		attempt("did not finish; 1 line changed", event.Passed, event.StopSpend, Attempt{Lines: 1}),
	}
	reversed := slices.Clone(fromBest)
	slices.Reverse(reversed)
	rankAttempts(reversed)
	for i, status := range fromBest {
		if a := status.Attempt; a.Rank != i+1 || a.Why != status.Name {
			t.Errorf("%q ranks %d: %s", status.Name, a.Rank, a.Why)
		}
	}
}

func TestNameFor(t *testing.T) {
	for task, want := range map[string]string{
		"Fix the failing test in a parser, please": "fix-failing-test-in",
		"  --force `rm -rf`\x1b[2J":                "force-rm-rf-2j",
		"Überprüfe den Zähler":                     "überprüfe-den-zähler",
		"!!!":                                      "task",
		strings.Repeat("x", 99):                    "task",
	} {
		if got := NameFor(task); got != want {
			t.Errorf("%q: %q", task, got)
		}
	}
}
