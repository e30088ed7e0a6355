package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/exarch-go/exarch/scripted"
)

func TestFilesKeepAnEditThatTheModelHasNotSeen(t *testing.T) {
	const edited, overwrite = "the user's\n", "echo new > FILE"
	// Each has a call before the user's edit, perhaps one after it, and then the call that is judged.
	cases := []struct{ before, after, last, want string }{
		{"cat FILE", "", overwrite, edited},
		{"head -n 3 ./FILE", "", "cat > FILE <<EOF\nnew\nEOF", edited},
		{"sed -n 1,9p FILE", "", "to-string new >~ FILE", edited},
		{"grep -n old FILE | head", "", "tee FILE <<< new", edited},
		{"from-string < FILE", "", "echo new > FILE.new; mv FILE.new FILE", edited},
		{`sh -c 'cd src && tail "NAME"'`, "", "sh -c 'cd src; echo new >NAME'", edited},
		{"bash -c 'nl FILE*'", "", "cp /dev/null FILE", edited},
		{"ln -s FILE NAME; cat NAME", "", overwrite, edited},
		{"echo own > FILE", "", overwrite, edited},
		{"edit-replace FILE old own", "", overwrite, edited},
		{"cat FILE", "wc -l FILE; cat FILE > /dev/null", overwrite, edited},
		{"cat FILE", "", "cat FILE; " + overwrite, edited},
		{"cat FILE", "cat FILE", overwrite, "new\n"},
		{"cat FILE", "view-text FILE 1 9", "tee FILE <<< new", "new\n"},
		{"cat FILE", "", "sh -c 'echo new >> FILE'", edited + "new\n"},
		{"cat FILE", "", "sed -i s/user/team/ FILE", "the team's\n"},
	}
	file := func(i int) string { return fmt.Sprintf("src/f%02d", i) }
	for _, sandbox := range []string{"namespaces", "landlock"} {
		t.Run(sandbox, func(t *testing.T) {
			var r *rig
			steps := 0
			r = newRig(t, "anthropic", 200_000, func(scripted.Request) scripted.Turn {
				i, phase := steps/3, steps%3
				steps++
				if i == len(cases) {
					return say("Done.")
				}
				if phase == 1 {
					r.write(file(i), edited)
				}
				program := []string{cases[i].before, cases[i].after + "\n()", cases[i].last}[phase]
				return call("%s", strings.NewReplacer("FILE", file(i), "NAME", filepath.Base(file(i))).Replace(program))
			})
			for i := range cases {
				r.write(file(i), "old\n")
			}
			r.run("--sandbox", sandbox, "--prompt", "Go.")

			requests := r.server.Requests()
			for i, c := range cases {
				got, _ := os.ReadFile(filepath.Join(r.project, file(i)))
				sent := requests[3*i+3].Last()
				if string(got) != c.want || strings.Contains(sent, "changed by someone else") != (c.want == edited) {
					t.Errorf("%q left %q, and the model was sent:\n%s", c, got, sent)
				}
			}
		})
	}
}

func TestFilesThatNobodyElseChangedMayBeOverwritten(t *testing.T) {
	steps := []step{
		{"seq 400000 > large; echo a > small; head -n 1 large; view-text large 1 2", "EXIT: 0"},
		{"sh -c 'seq 500000 > large; echo b > small'", ranWell},
		{"sleep 0.05", ranWell},
		{"echo c > large; echo c > small", ranWell},
	}
	onEachBackEnd(t, steps, func(t *trial) { t.run() })
}

func TestFilesKeepTheirEndingsAndEncodings(t *testing.T) {
	const (
		crlf  = "a\r\n"
		utf16 = "\xff\xfea\x00\r\x00\n\x00"
		gbk   = "\xc4\xe3\xba\xc3\nn=1\n"
		// These are what the model is told.
		fine    = `EXIT: 0`
		refused = `not UTF-8.*iconv.*EXIT: 1`
	)
	cases := []struct{ before, program, told, after string }{
		{crlf, "cat > FILE <<EOF\nx\ny\nEOF", "keeps CRLF endings", "x\r\ny\r\n"},
		{crlf, "cat >> FILE <<'EOF'\nx\nEOF", fine, crlf + "x\r\n"},
		{crlf, `to-string "x\ny\r\n" > FILE`, fine, "x\r\ny\r\n"},
		{crlf, `for [x, y] { |s| echo $s } >> FILE`, fine, crlf + "x\r\ny\r\n"},
		{crlf, "ln -s FILE FILE.link; echo x >> FILE.link", fine, crlf + "x\r\n"},
		{crlf, "let w = spawn { echo x >> FILE }; await $w", fine, crlf + "x\r\n"},
		{crlf, "grant [net: `offline] { echo x > FILE }", fine, "x\r\n"},
		{crlf, `printf 'p\n' > FILE`, "a program's output is written as it is", "p\n"},
		{"\uFEFFa\n", "echo é > FILE", fine, "\uFEFFé\n"},
		{utf16, "echo é >> FILE", fine, utf16 + "\xe9\x00\r\x00\n\x00"},
		{"\xfe\xff\x00a", "cat > FILE <<< 😀", fine, "\xfe\xff\xd8\x3d\xde\x00\x00\n"},
		{utf16, `printf '\377\n' > FILE`, fine, "\xff\n"},
		{gbk, "echo x >> FILE", fine, gbk + "x\n"},
		{gbk, "echo 好 >> FILE", refused, gbk},
		{gbk, "cat > FILE <<EOF\n好\nEOF", refused, gbk},
		{gbk, "edit-replace FILE n=1 n=好", refused, gbk},
	}
	var steps []step
	for i, c := range cases {
		steps = append(steps, step{strings.ReplaceAll(c.program, "FILE", fmt.Sprint("f", i)), c.told})
	}
	onEachBackEnd(t, steps, func(t *trial) {
		for i, c := range cases {
			t.write(fmt.Sprint("f", i), c.before)
		}
		t.run()
		for i, c := range cases {
			if got, _ := os.ReadFile(filepath.Join(t.project, fmt.Sprint("f", i))); string(got) != c.after {
				t.Errorf("%s left %q, want %q", c.program, got, c.after)
			}
		}
	})
}
