package macro

import (
	"strings"
	"testing"

	"github.com/exarch-go/exarch/sandbox/guard"
)

func TestFill(t *testing.T) {
	w := guard.Own([]string{"HOME=" + t.TempDir(), "PATH=/usr/bin:/bin"})
	defer w.Close()
	shell := Shell{World: w, Dir: t.TempDir(), Env: []string{"PATH=/usr/bin:/bin"}}
	run := func(snippet Snippet) string { return shell.Run(t.Context(), snippet) }

	const hostile = "a;echo>x $(echo b) !`echo c` $2"
	cases := []struct{ text, arguments, want string }{
		{"Fix $ARGUMENTS.", `12 "a b"`, `Fix 12 "a b".`},
		{"$2, $1, $3", `don't “a b”`, "a b, don't, $3"},
		{"$0 to $1", "a b", "a to b"},
		{"$1: awk '{print $0}'\n$0.50", "a", "a: awk '{print $0}'\n$0.50"},
		{"$ARGUMENTS[1] $ARGUMENTS[7]", "a b", "b $ARGUMENTS[7]"},
		{`\$1.00 \\$1 \$HOME $$ $100`, "a", `$1.00 \\a \$HOME $$ $100`},
		{"$issue/$branch/$issues", "7", "7//$issues"},
		{"$FILE $OTHER", `FILE="a b"`, "a b $OTHER"},
		{"${DIR}/x !`echo $DIR`", "", "/d/x /d"},
		{"Now: !`echo a; echo b >&2`, x!`no`", "", "Now: a\nb, x!`no`"},
		{"```!\necho a\necho $1\n```\nend", "b", "a\nb\nend"},
		{"!`echo $0 $ARGUMENTS[1]`", "a b", "a b"},
		{"!`echo '$1' $ARGUMENTS[0] | awk '{print $2, $1}'`", "a", "a a"},
		{"!`echo a; exit 3`", "", "a\n(`echo a; exit 3` failed: status 3)"},
		{"!`echo '!'\\$1`", "a", "!$1"},
		{"$ARGUMENTS", hostile, hostile},
		{"!`echo $ARGUMENTS`", hostile, hostile},
		{"!`echo \"$ARGUMENTS\"` !`echo '$ARGUMENTS'`", hostile, hostile + " " + hostile},
	}
	for _, c := range cases {
		template := Template{Text: c.text, Names: []string{"issue", "branch"}}
		template.Variables = map[string]string{"DIR": "/d"}
		if got, _ := template.Fill(c.arguments, run); got != c.want {
			t.Errorf("%q with %q: got %q", c.text, c.arguments, got)
		}
	}
	if got, _ := (Template{Text: "$$1 $1", DoubledDollars: true}).Fill("a", run); got != "$1 a" {
		t.Errorf("got %q", got)
	}
}

func FuzzArgumentsAddNoCode(f *testing.F) {
	f.Add("$1 !`a '$ARGUMENTS'`\n```!\n$ARGUMENTS[0]\n```", "x=\"y !`z`")
	f.Fuzz(func(t *testing.T, text, arguments string) {
		scripts := func(arguments string) string {
			var all []string
			Template{Text: text}.Fill(arguments, func(s Snippet) string {
				all = append(all, s.Script)
				return ""
			})
			return strings.Join(all, "\n")
		}
		if scripts(arguments) != scripts("") {
			t.Errorf("%q changes the snippets of %q", arguments, text)
		}
	})
}
