//go:build linux

package ready

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/exarch-go/exarch/internal/state"
	"github.com/exarch-go/exarch/internal/trash"
	"github.com/exarch-go/exarch/sandbox/guard"
)

var lastingIgnored = []string{"deps", "gone"}

const lastingProject = `printf 'deps\ngone\n' > .gitignore; echo code > code; mkdir -p deps/a deps/b deps/c deps/d gone
	for name in a b c d; do echo $name > deps/$name/file; done; touch gone/file; ` + commit

// makeLasting makes a copy of the session's kind.
func (s *session) makeLasting(name string) (Lasting, *Layout) {
	s.Helper()
	l := Lasting{Source: s.Source, Tree: filepath.Join(filepath.Dir(s.Source), name, "tree"), Cache: s.cache()}
	request := LastingRequest{World: s.authority.World, MayOverlay: s.kind == overlaid, Ignored: lastingIgnored}
	if err := l.Make(s.Context(), request); err != nil {
		s.Fatal(err)
	}
	layout, err := l.Layout()
	if err != nil {
		s.Fatal(err)
	}
	if layout.IsOverlay() != request.MayOverlay {
		s.Skip("no overlay can be mounted over the directory for temporary files")
	}
	return l, layout
}

// inLasting runs a script in a copy, and returns what it printed.
func (s *session) inLasting(l Lasting, layout *Layout, script string) string {
	s.Helper()
	if !layout.IsOverlay() {
		return s.sh(l.Tree, script)
	}
	overlay, err := l.Overlay(layout)
	if err != nil {
		s.Fatal(err)
	}
	mounted, err := s.authority.World.Stage(guard.StageOptions{Source: l.Source, Dir: l.Source, Overlay: overlay})
	if err != nil {
		s.Fatal(err)
	}
	defer guard.RemoveTree(overlay.Work)
	defer mounted.Close()
	return s.run(&Stage{World: mounted, Root: l.Source, Env: mounted.Env(s.authority.Env)}, script)
}

func TestALastingCopyTellsWhatBecameOfItsIgnoredFiles(t *testing.T) {
	for _, k := range []kind{overlaid, {name: "portable", sandbox: "landlock"}} {
		t.Run(k.name, func(t *testing.T) {
			s := newSession(t, k, lastingProject)
			l, layout := s.makeLasting("task")
			if edits, err := l.Changes(lastingIgnored); len(edits) > 0 || err != nil {
				t.Fatalf("at first: %+v, %v", edits, err)
			}
			s.inLasting(l, layout, `sleep 0.05; echo "$PWD/x" > deps/a/path; rm deps/b/file; mv deps/c deps/e
				rm -r deps/d gone; mkdir deps/d deps/__pycache__; touch deps/__pycache__/x
				ln -s "$PWD/code" deps/d/link`)
			s.sh(s.Source, "touch deps/b/users")

			edits, err := l.Changes(lastingIgnored)
			if err != nil {
				t.Fatal(err)
			}
			var got []string
			for _, edit := range edits {
				var content strings.Builder
				if edit.Remove {
					content.WriteString("removed")
				} else if !edit.Mode.IsDir() {
					err = errors.Join(err, edit.Content(&content))
				}
				text := strings.ReplaceAll(content.String(), s.Source, "SOURCE")
				got = append(got, strings.TrimSpace(edit.Path+" "+text))
			}
			want := []string{
				"deps/a/path SOURCE/x", "deps/b/file removed", "deps/c removed", "deps/d/file removed",
				"deps/d/link SOURCE/code", "deps/e", "deps/e/file c", "gone removed",
			}
			if !slices.Equal(got, want) || err != nil {
				t.Errorf("%v\n got %q\nwant %q", err, got, want)
			}
		})
	}
}

func TestLastingCopiesShareASnapshotUntilMuchHasChanged(t *testing.T) {
	s := newSession(t, overlaid, lastingProject)
	first, firstLayout := s.makeLasting("first")
	s.sh(s.Source, "echo new > deps/a/file; rm -r deps/b")
	second, secondLayout := s.makeLasting("second")
	// A file that may still change within the same tick of the clock is not shared.
	s.sh(s.Source, fmt.Sprintf("truncate -s %d deps/large; sleep 0.05", mostUnshared(0)+1))
	third, thirdLayout := s.makeLasting("third")
	if firstLayout.Snapshot != secondLayout.Snapshot || thirdLayout.Snapshot == firstLayout.Snapshot {
		t.Errorf("they lie over %s, %s and %s", firstLayout.Snapshot, secondLayout.Snapshot, thirdLayout.Snapshot)
	}
	if state.Exists(snapshot(firstLayout.Snapshot).tree()+"/code") || DiskUse(third.home()) > 1<<20 {
		t.Error("the sources belong in the copy, and the ignored files in the snapshot")
	}

	const look = "echo $(cat deps/*/file)"
	if got := s.inLasting(first, firstLayout, look); got != "a b c d" {
		t.Errorf("the first has %q", got)
	}
	if err := first.Remove(); err != nil {
		t.Fatal(err)
	}
	if got := s.inLasting(second, secondLayout, look); got != "new c d" {
		t.Errorf("the second has %q", got)
	}
	if err := errors.Join(second.Remove(), third.Remove()); err != nil {
		t.Fatal(err)
	}
	if left := third.snapshots(); len(left) != 1 || string(left[0]) != thirdLayout.Snapshot {
		t.Errorf("the snapshots that are left: %q", left)
	}
	if _, err := third.Layout(); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a copy that was removed has a layout: %v", err)
	}
	<-trash.Empty(s.cache())
}

func TestALastingCopyGetsOverDamageToItsSnapshot(t *testing.T) {
	for _, damage := range []string{"rm tree/deps/a/file", "rm index-1; : > tree/deps/a/file", "rm -r ./*"} {
		s := newSession(t, overlaid, lastingProject)
		s.makeLasting("other")
		l, layout := s.makeLasting("task")
		s.inLasting(l, layout, "echo work > code; echo mine > deps/b/file")
		if isIntact, err := l.IsIntact(t.Context(), layout); !isIntact || err != nil {
			t.Fatalf("at first: %v, %v", isIntact, err)
		}

		s.sh(layout.Snapshot, damage)
		if isIntact, err := l.IsIntact(t.Context(), layout); isIntact || err != nil {
			t.Fatalf("after %s: %v, %v", damage, isIntact, err)
		}
		request := LastingRequest{World: s.authority.World, Ignored: lastingIgnored}
		if err := l.ReplaceSnapshot(t.Context(), request, layout); err != nil {
			t.Fatal(err)
		}
		if got := s.inLasting(l, layout, "echo $(cat code deps/*/file)"); got != "work a mine c d" {
			t.Errorf("after %s it has %q", damage, got)
		}
	}
}
