package ral_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/exarch-go/exarch/ral"
	"github.com/exarch-go/exarch/ral/diag"
	"github.com/exarch-go/exarch/ral/value"
	"github.com/exarch-go/exarch/sandbox/guard"
	"github.com/exarch-go/exarch/sandbox/warden"
)

func TestMain(m *testing.M) {
	warden.Main()
	os.Exit(m.Run())
}

// newShell returns a shell with the user's own authority, in an empty directory that is also its home.
func newShell(t testing.TB) *ral.Shell {
	dir, _ := filepath.EvalSymlinks(t.TempDir())
	env := []string{"PATH=/usr/bin:/bin", "HOME=" + dir, "USER=tester", "LC_ALL=C"}
	w := guard.Own(env)
	shell := ral.New(ral.Options{World: w, Dir: dir, Env: env})
	t.Cleanup(func() {
		shell.Close()
		w.Close()
	})
	return shell
}

// A turn is a unit, and the lines after it that say what must come of it:
//
//	#| a line of stdout; without any, there must be none
//	#= the value
//	#! part of the error, of stderr or of a note; without any, the turn must succeed
//	#? the status
//	#~ a line of the corrected program, which must itself pass the checker
//	#@ the time limit, if it is meant to be reached
type turn struct {
	line     int
	source   string
	expected map[byte][]string
}

// readChunks splits a file at lines of ---. The turns of a chunk share a shell.
func readChunks(text string) (chunks [][]*turn) {
	chunks = [][]*turn{nil}
	for i, line := range strings.Split(strings.TrimSuffix(text, "\n"), "\n") {
		turns := &chunks[len(chunks)-1]
		isExpectation := len(line) >= 2 && line[0] == '#' && strings.Contains("|=!?~@", line[1:2])
		switch {
		case line == "---":
			chunks = append(chunks, nil)
		case isExpectation:
			last := (*turns)[len(*turns)-1]
			last.expected[line[1]] = append(last.expected[line[1]], strings.TrimPrefix(line[2:], " "))
		case len(*turns) == 0 || len((*turns)[len(*turns)-1].expected) > 0:
			*turns = append(*turns, &turn{line: i + 1, source: line, expected: map[byte][]string{}})
		default:
			(*turns)[len(*turns)-1].source += "\n" + line
		}
	}
	return chunks
}

func TestScripts(t *testing.T) {
	files, _ := filepath.Glob("testdata/*.ral")
	if len(files) == 0 {
		t.Fatal("testdata has no scripts")
	}
	for _, file := range files {
		text, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		for _, chunk := range readChunks(string(text)) {
			t.Run(fmt.Sprintf("%s:%d", filepath.Base(file), chunk[0].line), func(t *testing.T) {
				t.Parallel()
				shell := newShell(t)
				for _, turn := range chunk {
					if problem := turn.run(shell); problem != "" {
						t.Errorf("%s:%d:\n%s\n%s", file, turn.line, turn.source, problem)
					}
				}
			})
		}
	}
}

func (turn *turn) run(shell *ral.Shell) (problem string) {
	want := func(kind byte) string { return strings.Join(turn.expected[kind], "\n") }
	limit, err := time.ParseDuration(want('@'))
	if err != nil {
		limit = 2 * time.Minute
	}
	ctx, cancel := context.WithTimeout(context.Background(), limit)
	defer cancel()
	var stdout, stderr strings.Builder
	show := func(v value.Value) { stdout.WriteString("shown: " + value.Source(v, 1000) + "\n") }
	result := shell.Run(ctx, ral.Unit{
		Name:   "turn.ral",
		Source: turn.source,
		Stdout: &stdout,
		Stderr: &stderr,
		Show:   show,
	})
	said := stderr.String() + strings.Join(result.Notes, "\n")
	if result.Err != nil {
		said += result.Err.Error()
	}
	corrected := ""
	if refused, ok := result.Err.(diag.List); ok {
		corrected = refused[0].Corrected
	}
	got := strings.TrimSuffix(stdout.String(), "\n")
	switch {
	case len(turn.expected) == 0:
		return "the turn expects nothing"
	case strings.Contains(said, "internal error"), said != "" && want('!')+want('~')+want('?') == "":
		return "unexpected:\n" + said
	case got != want('|'):
		return fmt.Sprintf("stdout is\n%s\nwant\n%s\n%s", got, want('|'), said)
	case want('=') != "" && (result.Value == nil || value.Source(result.Value, 1000) != want('=')):
		return fmt.Sprintf("the value is %s, want %s\n%s", value.Source(result.Value, 1000), want('='), said)
	case want('?') != "" && fmt.Sprint(result.Status) != want('?'):
		return fmt.Sprintf("the status is %d, want %s\n%s", result.Status, want('?'), said)
	case want('~') != "" && (corrected != want('~') || shell.Check(ctx, "turn.ral", corrected) != nil):
		return fmt.Sprintf("the correction is\n%s\nwant one that passes:\n%s\n%s", corrected, want('~'), said)
	}
	for _, part := range turn.expected['!'] {
		if !strings.Contains(said, part) {
			return fmt.Sprintf("%q is not in:\n%s", part, said)
		}
	}
	return ""
}
