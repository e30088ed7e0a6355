package ral_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	sh "mvdan.cc/sh/v3/syntax"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/ral"
	"github.com/exarch-go/exarch/ral/diag"
	"github.com/exarch-go/exarch/sandbox/guard"
	"github.com/exarch-go/exarch/sandbox/world"
)

func TestHabitsMeanWhatTheyDoInBash(t *testing.T) {
	text, err := os.ReadFile("testdata/habits.sh")
	if err != nil {
		t.Fatal(err)
	}
	commands := strings.Split(strings.TrimSpace(string(text)), "\n\n")
	if refused, explained := compareWithBash(t, commands); refused+explained > 0 {
		t.Errorf("%d commands are refused, and %d differ", refused, explained)
	}
}

// The commands are a JSON string a line, in commands/commands.jsonl of the outside data.
func TestCommandsThatAModelWrote(t *testing.T) {
	data := os.Getenv("EXARCH_TEST_DATA")
	if data == "" {
		t.Skip("EXARCH_TEST_DATA is not set")
	}
	text, err := os.ReadFile(filepath.Join(data, "commands", "commands.jsonl"))
	if err != nil {
		t.Fatal(err)
	}
	var commands []string
	for line := range strings.Lines(string(text)) {
		commands = append(commands, "")
		if err := json.Unmarshal([]byte(line), &commands[len(commands)-1]); err != nil {
			t.Fatal(err)
		}
	}
	refused, explained := compareWithBash(t, commands)
	t.Logf("of %d commands, %d are refused with a correction, and %d differ inside double quotes",
		len(commands), refused, explained)
	if refused*200 > len(commands) {
		t.Errorf("%d of %d commands are refused, which is more than 0.5%%", refused, len(commands))
	}
}

// standIn takes the place of every program. It records how it was started.
const standIn = `#!/bin/sh
unset SHLVL OLDPWD _
{ printf '%s\0' "${0##*/}" "$@"; export -p; /bin/cat; } > "$CALLS/$$"
echo "output-of-${0##*/}"
exit $STATUS
`

// compareWithBash runs each command under bash and under ral, in a sandbox, with
// stand-ins for all programs: once with all of them succeeding, once with all failing.
func compareWithBash(t *testing.T, commands []string) (refused, explained int) {
	root, _ := filepath.EvalSymlinks(t.TempDir())
	own := guard.Own([]string{"PATH=/usr/bin:/bin", "HOME=" + root})
	defer own.Close()
	sandbox, err := own.Narrow(grant.Spec{
		Net: &grant.NetSpec{Offline: true},
		FS:  &grant.FSSpec{Write: []grant.Place{{Anchor: "cwd", Path: "."}}},
	}, root)
	if err != nil {
		t.Fatal(err)
	}
	b := testbed{T: t, root: root, sandbox: sandbox}
	b.write("stand-in", standIn)
	checker := newShell(t)
	systemPath := regexp.MustCompile(`(^|[\s=>])/(testbed|tmp|opt|usr|root|var|home|bin|etc)\b`)
	for _, command := range commands {
		if refusal, ok := checker.Check(context.Background(), "turn.ral", command).(diag.List); ok {
			refused++
			t.Log(refusal)
			corrected := refusal[0].Corrected
			if corrected == "" || checker.Check(context.Background(), "turn.ral", corrected) != nil {
				t.Errorf("no correction passes for:\n%s", command)
			}
			continue
		}
		command = systemPath.ReplaceAllString(command, "${1}"+root+"/work/$2")
		for _, status := range []string{"0", "1"} {
			want, _ := b.run(command, status, true)
			got, notes := b.run(command, status, false)
			if got != want && strings.Contains(notes, "in double quotes") {
				explained++
				break
			}
			if got != want {
				t.Errorf("with programs that exit %s:\n%s\nbash:\n%s\nral:\n%s\n%s", status, command, want, got, notes)
				break
			}
			if !strings.ContainsAny(command, "&|;\n") || strings.Contains(command, "$(") {
				break // in ral a failure inside $( ) is never ignored
			}
		}
	}
	return refused, explained
}

// A testbed is the sandboxed folder in which commands are compared.
type testbed struct {
	*testing.T
	root    string
	sandbox world.World
}

func (b testbed) write(name, content string) {
	path := filepath.Join(b.root, name)
	os.MkdirAll(filepath.Dir(path), 0o755)
	os.WriteFile(path, []byte(content), 0o755)
}

// prepare makes the programs, the directories and the files that a command names.
func (b testbed) prepare(command string) {
	for _, dir := range []string{"work", "calls", "bin"} {
		os.RemoveAll(filepath.Join(b.root, dir))
		os.Mkdir(filepath.Join(b.root, dir), 0o755)
	}
	file, err := sh.NewParser().Parse(strings.NewReader(command), "")
	if err != nil {
		return
	}
	cwd := "work"
	local := func(word *sh.Word) string {
		path := strings.Trim(command[word.Pos().Offset():word.End().Offset()], `"'`)
		if path, inside := strings.CutPrefix(path, b.root+"/"); inside {
			return path
		}
		path = filepath.Join(cwd, path)
		if !strings.HasPrefix(path, "work") {
			return "work/outside"
		}
		return path
	}
	sh.Walk(file, func(node sh.Node) bool {
		switch n := node.(type) {
		case *sh.Redirect:
			if n.Op == sh.RdrIn || n.Op == sh.AppOut {
				b.write(local(n.Word), "earlier content\n")
			}
			os.MkdirAll(filepath.Join(b.root, filepath.Dir(local(n.Word))), 0o755)
		case *sh.Word:
			if strings.ContainsAny(n.Lit(), "*?") {
				b.write(strings.NewReplacer("*", "one", "?", "1").Replace(local(n)), "")
				b.write(strings.NewReplacer("*", "t w o", "?", "2").Replace(local(n)), "")
			}
		case *sh.CallExpr:
			switch {
			case len(n.Args) == 0:
			case n.Args[0].Lit() == "cd" && len(n.Args) > 1:
				cwd = local(n.Args[1])
				os.MkdirAll(filepath.Join(b.root, cwd), 0o755)
			case strings.Contains(n.Args[0].Lit(), "/"):
				b.write(local(n.Args[0]), standIn)
			default:
				os.Link(filepath.Join(b.root, "stand-in"), filepath.Join(b.root, "bin", n.Args[0].Lit()))
			}
		}
		return true
	})
}

// run returns all that can be seen of a run: the calls, and if programs succeed, the output and the files.
func (b testbed) run(command, status string, inBash bool) (seen, notes string) {
	b.prepare(command)
	dir := filepath.Join(b.root, "work")
	env := []string{
		"PATH=" + b.root + "/bin",
		"HOME=" + dir,
		"CALLS=" + b.root + "/calls",
		"STATUS=" + status,
		"PYTHONPATH=lib",
		"LC_ALL=C",
	}
	var stdout strings.Builder
	failed := false
	if inBash {
		script := "set -euo pipefail; shopt -s globstar; enable -n printf test kill pwd\n" + command
		exit, err := b.sandbox.Run(context.Background(), world.Command{
			Argv:   []string{"/bin/bash", "-c", script},
			Dir:    dir,
			Env:    env,
			Stdout: &stdout,
		})
		if err != nil {
			b.Fatal(err)
		}
		failed = exit.Code != 0
	} else {
		shell := ral.New(ral.Options{World: b.sandbox, Dir: dir, Env: env})
		result := shell.Run(context.Background(), ral.Unit{Name: "turn.ral", Source: command, Stdout: &stdout})
		failed = result.Status != 0
		notes = fmt.Sprint(result.Notes, result.Err)
	}
	var facts []string
	filepath.WalkDir(b.root, func(path string, entry fs.DirEntry, _ error) error {
		content, _ := os.ReadFile(path)
		if strings.HasPrefix(path, b.root+"/calls/") {
			facts = append(facts, fmt.Sprintf("call %q", content))
		} else if strings.HasPrefix(path, dir) && status == "0" && !entry.IsDir() {
			facts = append(facts, fmt.Sprintf("file %s %q", path, content))
		}
		return nil
	})
	slices.Sort(facts)
	return fmt.Sprintf("%s\nstdout %q, failed %v", strings.Join(facts, "\n"), stdout.String(), failed), notes
}
