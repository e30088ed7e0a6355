package history

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/internal/gitfile"
)

// A project is a repository with one file, called f, and the ledgers of the sessions that work in it.
type project struct {
	testing.TB
	dir, ledgers string
}

func newProject(t testing.TB) *project {
	p := &project{TB: t, dir: grant.RealPath(t.TempDir()), ledgers: t.TempDir()}
	p.sh("git init -q -b main; commit first")
	return p
}

// sh runs a script, in which `commit WORD` commits f with that content.
func (p *project) sh(script string) {
	p.Helper()
	const prelude = `commit() { echo $1 > f; git add f; git commit -qm $1; }; `
	cmd := exec.Command("sh", "-ec", prelude+script)
	cmd.Dir = p.dir
	cmd.Env = []string{
		"PATH=" + os.Getenv("PATH"), "GIT_AUTHOR_NAME=U", "GIT_COMMITTER_NAME=U", "EMAIL=u@example.org",
	}
	if out, err := cmd.CombinedOutput(); err != nil {
		p.Fatalf("%s: %v\n%s", script, err, out)
	}
}

func (p *project) gitDir() string { return filepath.Join(p.dir, ".git") }

func (p *project) session() *Recorder {
	r := NewRecorder(Options{
		Dir:      p.ledgers,
		Path:     os.Getenv("PATH"),
		Writable: func(path string) bool { return grant.Within(path, p.dir) },
		Notice:   func(message string) { p.Log(message) },
	})
	r.Add(p.gitDir())
	p.Cleanup(r.Close)
	return r
}

// act runs a script as an agent, which then falls quiet.
func (p *project) act(r *Recorder, script string) {
	p.Helper()
	if err := r.Begin(); err != nil {
		p.Fatal(err)
	}
	p.sh(script)
	r.End(func() bool { return false })
	if err := r.endStretch(func() bool { return true }); err != nil {
		p.Fatal(err)
	}
}

func (p *project) userHas(r *Recorder, word string) (bool, error) {
	s := r.Search(gitfile.Dirs{Git: p.gitDir(), Common: p.gitDir()})
	has := s.UserHas("f", s.VersionOf(Regular, strings.NewReader(word+"\n"), int64(len(word)+1)))
	return has, s.Close()
}

// expect checks which of some words a session takes for the user's.
func (p *project) expect(r *Recorder, users, others string) {
	p.Helper()
	for word := range strings.FieldsSeq(users + " " + others) {
		has, err := p.userHas(r, word)
		if err != nil || has != strings.Contains(users, word) {
			p.Errorf("the user has %s: %v, %v", word, has, err)
		}
	}
}

func TestWhatTheUserCommitsBetweenActionsIsTheirs(t *testing.T) {
	p := newProject(t)
	r := p.session()
	p.act(r, "commit agents")
	p.sh("commit between")
	p.act(r, "commit later")
	p.expect(p.session(), "first between", "agents later")
}

func TestAStretchLastsAsLongAsAProgramThatWasLeftRunning(t *testing.T) {
	p := newProject(t)
	r := p.session()
	if err := r.Begin(); err != nil {
		t.Fatal(err)
	}
	var asked atomic.Int32
	var ended atomic.Bool
	r.End(func() bool {
		asked.Add(1)
		return !ended.Load()
	})
	waitUntil(func() bool { return asked.Load() > 0 })
	p.sh("commit background")
	ended.Store(true)
	waitUntil(func() bool {
		r.mu.Lock()
		defer r.mu.Unlock()
		return r.since.IsZero()
	})
	p.sh("commit users")
	r.Close()
	p.expect(p.session(), "first users", "background")
}

func waitUntil(holds func() bool) {
	for !holds() {
		time.Sleep(10 * time.Millisecond)
	}
}

func TestASessionBesideAnotherDoesNotTrustItsWork(t *testing.T) {
	p := newProject(t)
	earlier := p.session()
	if err := p.session().Begin(); err != nil {
		t.Fatal(err)
	}
	p.sh("commit agents")
	p.act(earlier, "commit more")
	p.expect(earlier, "first", "agents more")
	p.sh("commit last")
	p.expect(p.session(), "first", "agents more last")
}

func TestAnAgentsCommitStaysItsOwnInAClone(t *testing.T) {
	p := newProject(t)
	p.act(p.session(), "commit agents")
	clone := &project{TB: t, dir: grant.RealPath(t.TempDir()), ledgers: p.ledgers}
	clone.sh("git clone -q " + p.dir + " .")
	clone.expect(clone.session(), "first", "agents")
}

func TestAnAgentCannotChooseTheRemotesDefaultBranch(t *testing.T) {
	for _, change := range []string{
		"git remote set-head origin theirs",
		"git config remote.origin.fetch +refs/heads/theirs:refs/remotes/origin/main",
	} {
		origin := newProject(t)
		origin.sh("git switch -qc theirs; git switch -q main")
		p := &project{TB: t, dir: grant.RealPath(t.TempDir()), ledgers: t.TempDir()}
		p.sh("git clone -q " + origin.dir + " .")
		p.act(p.session(), change)
		origin.sh("git switch -q theirs; commit strangers")
		p.sh("git fetch -q")
		p.expect(p.session(), "first", "strangers")
	}
}

func TestAnObjectUnderTheWrongNameIsNotBelieved(t *testing.T) {
	p := newProject(t)
	r := p.session()
	p.act(r, `file() { git rev-parse $1 | sed 's,..,.git/objects/&/,'; }
commit forged; cp -f $(file HEAD^{tree}) $(file HEAD~^{tree})`)
	p.expect(r, "", "forged")
}

func TestACommitThatIsHiddenAtFirstIsStillTheAgents(t *testing.T) {
	p := newProject(t)
	r := p.session()
	p.act(r, `commit hidden; commit shown; file=$(git rev-parse HEAD | sed 's,..,.git/objects/&/,')
touch -t 200101010000 .git/objects/*/*; mv $file .git/aside; echo $file > .git/where`)
	p.sh("mv .git/aside $(cat .git/where)")
	p.expect(p.session(), "first", "hidden shown")
}

func TestADamagedLedgerTrustsNothing(t *testing.T) {
	p := newProject(t)
	if err := os.WriteFile(filepath.Join(p.ledgers, "commits.json"), []byte("{"), 0o600); err != nil {
		t.Fatal(err)
	}
	if has, err := p.userHas(p.session(), "first"); has || err == nil {
		t.Errorf("got %v, %v", has, err)
	}
}

func FuzzParsers(f *testing.F) {
	f.Add([]byte("tree 1\nparent 2\ncommitter U <u> 3 +0000\n"))
	f.Add([]byte("100644 f\x0001234567890123456789"))
	f.Fuzz(func(t *testing.T, data []byte) {
		parseCommit(data)
		if v := findEntry(data, "f", 20); v != (Version{}) && !isID(v.id) {
			t.Errorf("an entry has the id %q", v.id)
		}
	})
}

// BenchmarkLongHistory looks for the oldest of 20,000 versions.
func BenchmarkLongHistory(b *testing.B) {
	p := newProject(b)
	var commits strings.Builder
	for i := range 20_000 {
		const format = "commit refs/heads/long\ncommitter U <u> %d +0000\ndata 0\nM 644 inline f\ndata 7\nv%05d\n"
		fmt.Fprintf(&commits, format, 1_000_000+i, i)
	}
	if err := os.WriteFile(filepath.Join(p.dir, "commits"), []byte(commits.String()), 0o600); err != nil {
		b.Fatal(err)
	}
	p.sh("git fast-import --quiet < commits")
	r := p.session()
	for b.Loop() {
		p.expect(r, "v00000", "")
	}
}
