package protect

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/internal/state"
)

// A project is a directory with an .envrc, and the state of the watches that look after it.
type project struct {
	t       *testing.T
	envrc   string
	state   string
	notices []string
}

func newProject(t *testing.T) *project {
	p := &project{t: t, envrc: filepath.Join(grant.RealPath(t.TempDir()), ".envrc"), state: t.TempDir()}
	p.write("the user's")
	return p
}

func (p *project) write(content string) {
	if err := os.WriteFile(p.envrc, []byte(content), 0o600); err != nil {
		p.t.Fatal(err)
	}
}

func (p *project) watch() *Watch {
	return New(func() Options {
		return Options{
			Project:  filepath.Dir(p.envrc),
			State:    p.state,
			Writable: func(path string) bool { return grant.Within(path, filepath.Dir(p.envrc)) },
			Notice:   func(message string) { p.notices = append(p.notices, message) },
		}
	})
}

// startCommand returns a watch under which a command is running.
func (p *project) startCommand() *Watch {
	w := p.watch()
	if _, _, err := w.Before(false, Abilities{}); err != nil {
		p.t.Fatal(err)
	}
	return w
}

// editJournal changes the content of the only journal.
func (p *project) editJournal(edit func(content []byte) []byte) {
	path := state.Glob(p.state, journalPattern)[0]
	content, err := os.ReadFile(path)
	if err := errors.Join(err, os.WriteFile(path, edit(content), 0o600)); err != nil {
		p.t.Fatal(err)
	}
}

func TestAFailedSaveIsToldAndStopsTheNextCommand(t *testing.T) {
	p := newProject(t)
	w := p.startCommand()
	w.journal.Abandon() // every write fails from now on
	w.After(func() bool { return false })
	if len(p.notices) != 1 || !strings.Contains(p.notices[0], p.state) {
		t.Errorf("the user was told %q", p.notices)
	}
	if _, _, err := w.Before(false, Abilities{}); err == nil {
		t.Error("a command may start")
	}

	p.write("the user's again")
	if undone := w.Close(false); len(undone) > 0 {
		t.Errorf("no program ran, and yet: %v", undone)
	}
}

func TestRecoveryReadsAJournalThatWasNotTruncated(t *testing.T) {
	p := newProject(t)
	w := p.startCommand()
	p.editJournal(func(content []byte) []byte { return append(content, `the end of a longer one"}}}`...) })
	p.write("a program's")
	w.journal.Abandon()

	undone := p.watch().Recover()
	if content, _ := os.ReadFile(p.envrc); len(undone) != 1 || string(content) != "the user's" {
		t.Errorf("undid %v, and left %q", undone, content)
	}
}

func TestRecoveryTellsOfADamagedJournal(t *testing.T) {
	p := newProject(t)
	w := p.startCommand()
	p.editJournal(func(content []byte) []byte { return content[:20] })
	w.journal.Abandon()

	p.watch().Recover()
	if len(p.notices) != 1 || !strings.Contains(p.notices[0], "cannot be checked") {
		t.Errorf("the user was told %q", p.notices)
	}
}
