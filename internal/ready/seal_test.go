//go:build linux

package ready

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/exarch-go/exarch/internal/policy"
	"github.com/exarch-go/exarch/internal/state"
	"github.com/exarch-go/exarch/sandbox"
)

// serve starts a server of the user's, and returns its address. It counts its visitors.
func serve(t *testing.T, network, address string, visits *atomic.Int64) string {
	listener, err := net.Listen(network, address)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	go http.Serve(listener, http.HandlerFunc(func(http.ResponseWriter, *http.Request) { visits.Add(1) }))
	return listener.Addr().String()
}

// shortTempDir returns a directory in which a socket's path is not too long.
func shortTempDir(t *testing.T) string {
	dir, err := os.MkdirTemp("", "")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { os.RemoveAll(dir) })
	return dir
}

func TestASealedStageReachesNothingAndSaysWhenItTried(t *testing.T) {
	needs(t, "curl")
	eachKind(t, func(t *testing.T, k kind) {
		f := newFixture(t, "mkdir ../added")
		added := filepath.Dir(f.Source) + "/added"
		var visits atomic.Int64
		address := serve(t, "tcp", "127.0.0.1:0", &visits)
		socket := serve(t, "unix", filepath.Join(shortTempDir(t), "s"), &visits)
		flags := policy.Flags{AddDirs: []string{added}, AllowHosts: []string{address}, AllowSockets: []string{socket}}
		s := f.start(k, flags)
		attempts := []string{
			"curl -sf --noproxy '*' " + address,
			"curl -sf --noproxy '' -x $HTTP_PROXY " + address,
			"curl -sf --noproxy '*' --unix-socket " + socket + " http://localhost",
			"cd " + added + " && touch file",
		}

		for _, attempt := range attempts {
			stage := s.open(StageRequest{Sealed: true})
			s.expectIn(stage, "touch own $TMPDIR/own; touch $HOME/never 2> /dev/null; ls "+added, "")
			if stage.TriedToLeave() {
				t.Errorf("before %s, it has tried to leave", attempt)
			}
			s.expectIn(stage, "("+attempt+") 2> /dev/null || echo refused", "refused")
			if !stage.TriedToLeave() {
				t.Errorf("%s went unnoticed", attempt)
			}
			stage.Close()
		}
		if visits.Load() > 0 || state.Exists(added+"/file") || len(s.events) > 0 {
			t.Errorf("%d visits, and the events %+v", visits.Load(), s.events)
		}

		unsealed := s.open(StageRequest{})
		for _, attempt := range attempts {
			s.expectIn(unsealed, attempt+" && echo done", "done")
		}
	})
}

func TestASealedStageHasALoopbackOfItsOwn(t *testing.T) {
	needs(t, "node")
	eachKind(t, func(t *testing.T, k kind) {
		const script = `node -e 'const net = require("net"), server = net.createServer(c => c.end("own"))
			server.on("error", e => console.log(e.code)).listen(%s, "127.0.0.1", () => net
				.connect(server.address().port, "127.0.0.1").on("data", d => { console.log(d + ""); server.close() }))'`
		s := newSession(t, k, "")
		stage := s.open(StageRequest{Sealed: true})
		s.expectIn(stage, fmt.Sprintf(script, "0")+"; test $(nice) -ge 10 && echo nice", "own\nnice")

		free, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		defer free.Close()
		_, port, _ := net.SplitHostPort(free.Addr().String())
		want := "own"
		if k.sandbox == "landlock" {
			free.Close()
			want = "EADDRINUSE"
		}
		s.expectIn(stage, fmt.Sprintf(script, port), want)
		if stage.TriedToLeave() != (k.sandbox == "landlock") {
			t.Errorf("TriedToLeave is %t", stage.TriedToLeave())
		}
	})
}

// A ledger is a saver that only lists the paths.
type ledger struct {
	mu    sync.Mutex
	paths []string
}

func (l *ledger) BeforeWrite(write sandbox.Write) (func(), error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.paths = append(l.paths, write.Path)
	return nil, nil
}

func (l *ledger) BeforeUnseenWrites(context.Context) error { return nil }

func TestAnAddedDirectoryIsStillSavedAndWatched(t *testing.T) {
	f := newFixture(t, "git init -q ../added")
	added := filepath.Dir(f.Source) + "/added"
	s := f.start(overlaid, policy.Flags{AddDirs: []string{added}})
	var saved ledger
	s.authority.World.SaveWith(&saved)
	stage := s.open(StageRequest{})
	s.run(stage, "echo a > own; echo a > "+added+"/file; echo a > "+added+"/.git/hooks/pre-commit")

	saved.mu.Lock()
	defer saved.mu.Unlock()
	if !slices.Contains(saved.paths, added+"/file") || slices.Contains(saved.paths, stage.Root+"/own") {
		t.Errorf("undo heard of %q", saved.paths)
	}
	if state.Exists(added + "/.git/hooks/pre-commit") {
		t.Error("the stage has left a hook")
	}
}
