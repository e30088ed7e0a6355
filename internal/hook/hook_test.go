package hook

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/exarch-go/exarch/sandbox/world"
)

func TestReplies(t *testing.T) {
	const deny = `{"hookSpecificOutput": {"permissionDecision": "deny", "permissionDecisionReason": "not that"}}`
	cases := []struct {
		event          Event
		status         int
		stdout, stderr string
		objection      string // a part of it, or "" for none
		context        string
	}{
		{event: PreToolUse, stdout: "checked"},
		{event: PreToolUse, stdout: `{"tool_name": "Bash"}`},
		{event: PreToolUse, stdout: `{"decision": "approve"}`},
		{event: PreToolUse, status: 2, stderr: "not that\n", objection: "says: not that"},
		{event: PreToolUse, status: 2, stdout: "not that", objection: "says: not that"},
		{event: PreToolUse, status: 2, stdout: `{"decision": "allow"}`, objection: "gives no reason"},
		{event: PreToolUse, stdout: deny, objection: "says: not that"},
		{event: PreToolUse, stdout: "Now using node v22\r\n" + deny + "\r\n", objection: "says: not that"},
		{event: PreToolUse, status: 1, stdout: deny, objection: "says: not that"},
		{event: PreToolUse, stdout: `{"permissionDecision": "deny"}`, objection: "gives no reason"},
		{event: PreToolUse, stdout: `{"continue": false, "stopReason": "enough"}`, objection: "says: enough"},
		{event: PreToolUse, status: 127, stderr: "jq: not found", objection: "status 127: jq: not found"},
		{event: PreToolUse, stdout: `{"decision": "block", "reason": "a "b""}`, objection: "not valid"},
		{event: PreToolUse, stdout: `{'decision': 'block'}`, objection: "not valid"},
		{event: PreToolUse, stdout: `{"decision": true}`, objection: "`decision`"},
		{event: PreToolUse, stdout: `{"decision": "reject"}`, objection: `"reject" is none of`},
		{event: UserPromptSubmit, status: 1, objection: "a guard that fails blocks"},
		{event: UserPromptSubmit, stdout: "on main\n", context: "on main"},
		{event: SessionStart, stdout: "{braces} and\n{\"a\": 1}", context: "{braces} and\n{\"a\": 1}"},
		{event: SessionStart, stdout: `{"hookSpecificOutput": {"additionalContext": "x"}}`, context: "x"},
		{event: SessionStart, status: 1, stdout: "half"},
		{event: PostToolUse, stdout: "formatted"},
		{event: PermissionRequest, stdout: `{"hookSpecificOutput": {"decision": {"behavior": "allow"}}}`},
		{event: PermissionRequest, objection: "says: x",
			stdout: `{"hookSpecificOutput": {"decision": {"behavior": "deny", "message": "x"}}}`},
		{event: Stop, status: 1},
		{event: Stop, stdout: `{"decision": "block", "reason": "run the tests"}`, objection: "run the tests"},
	}
	for _, c := range cases {
		r := readReply(Hook{Event: c.event, Command: "x"}, c.status, c.stdout, c.stderr)
		got := r.objection()
		if (got == "") != (c.objection == "") || !strings.Contains(got, c.objection) || r.context != c.context {
			t.Errorf("%+v: got the objection %q and the context %q", c, got, r.context)
		}
	}
}

func FuzzReply(f *testing.F) {
	f.Add(`{"hookSpecificOutput": {"permissionDecision": "allow"}}`)
	f.Fuzz(func(t *testing.T, stdout string) {
		if readReply(Hook{Event: PreToolUse}, statusBlocks, stdout, "").objection() == "" {
			t.Errorf("%q undid status 2", stdout)
		}
	})
}

func TestMatchers(t *testing.T) {
	names := []string{"Bash", "Edit", "Write", "mcp__git-hub__list", "mcp__db__Edit"}
	for matcher, want := range map[string]string{
		"":                 strings.Join(names, " "),
		"*":                strings.Join(names, " "),
		"Edit":             "Edit",
		"Edit | Write":     "Edit Write",
		"Write, Bash":      "Bash Write",
		"mcp__git-hub.*":   "mcp__git-hub__list",
		"^(Bash|Edit)$":    "Bash Edit",
		"mcp__db|mcp__git": "mcp__db__Edit",
		"bash":             "",
	} {
		isUnseen := func(name string) bool { return !(Hook{Matcher: matcher}).Sees(name) }
		if got := strings.Join(slices.DeleteFunc(slices.Clone(names), isUnseen), " "); got != want {
			t.Errorf("%q takes %q, want %q", matcher, got, want)
		}
	}
}

func TestAHookThatCouldNeverRunIsRefused(t *testing.T) {
	for _, h := range []Hook{
		{Event: "pretooluse", Command: "x"},
		{Event: PreToolUse, Command: " "},
		{Event: PreToolUse, Command: "x", Matcher: "bash"},
		{Event: PreToolUse, Command: "x", Matcher: "Bash(git .*)"},
		{Event: PreToolUse, Command: "x", Matcher: "Edit|("},
		{Event: PreToolUse, Command: "x", If: "git push"},
		{Event: Stop, Command: "x", If: "Bash(git *)"},
	} {
		if h.Check() == nil {
			t.Errorf("%+v passed", h)
		}
	}
}

func TestConditions(t *testing.T) {
	run := func(argv ...string) Use { return programUse(argv, world.Command{}) }
	cases := []struct {
		rule string
		use  Use
		want bool
	}{
		{"Bash(git push *)", run("git", "push"), true},
		{"Bash(git push:*)", run("/usr/bin/git", "push", "-f"), true},
		{"Bash(git commit*)", run("git", "commit", "-m", "a\nb"), true},
		{"Bash(git push *)", run("bash", "-lc", "make && git push origin"), true},
		{"Bash(git push *)", run("git", "pushy"), false},
		{"Bash(git push *)", writeUse("/p/git push x", ""), false},
		{"Edit(*.ts)", writeUse("/p/src/a.ts", ""), true},
		{"Edit(*.ts)", writeUse("/p/src/a.tsx", ""), false},
		{"Edit(src/**)", writeUse("/p/src/a/b", ""), true},
		{"Write(./src/*.go)", writeUse("/p/lib/src/a.go", ""), false},
		{"Edit(~/notes)", writeUse("/h/notes/a", ""), true},
		{"Edit(//etc/*)", writeUse("/etc/hosts", ""), true},
		{"WebFetch(domain:*.example.com)", Fetch("https://Docs.example.com/a"), true},
		{"mcp__db", Call("mcp__db__drop", world.Effect{}, nil), true},
		{"mcp__db__read", Call("mcp__db__drop", world.Effect{}, nil), false},
	}
	for _, c := range cases {
		condition, err := parseCondition(c.rule)
		if err != nil || condition.holds(c.use, "/p", "/h") != c.want {
			t.Errorf("%s on %s: want %v (%v)", c.rule, c.use.Effect.Target, c.want, err)
		}
	}
}

func FuzzCommandLine(f *testing.F) {
	for _, arg := range []string{"", "a b", "it's", `"$(x)"`, "~", "*.go", "a\nb", `\`, "#", "é", "{a,b}"} {
		f.Add(arg)
	}
	f.Fuzz(func(t *testing.T, arg string) {
		if strings.ContainsAny(arg, "\x00\r") || strings.ToValidUTF8(arg, "") != arg {
			return // the shell's parser takes none of these as they are
		}
		argv := []string{"program", arg}
		if got := plainCommand(commandLine(argv)); !slices.Equal(got, argv) {
			t.Errorf("%q was written as %s, and read as %q", arg, commandLine(argv), got)
		}
	})
}

func TestOnlyAPlainCommandIsSwappedIn(t *testing.T) {
	for _, line := range []string{"", "a | b", "a; b", "a > f", "X=1 a", "a $X", "a $(b)", "a *", "a &", "a ~", "a '"} {
		if argv := plainCommand(line); argv != nil {
			t.Errorf("%q was read as %q", line, argv)
		}
	}
}

func TestAnEditCanBeReplayedFromItsStrings(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	text := func() string {
		var b strings.Builder
		for range random.IntN(12) {
			b.WriteString([]string{"a", "é", "è", "\n", "\n"}[random.IntN(5)])
		}
		return b.String()
	}
	for range 5000 {
		start, end := text(), text()
		before, after := start+text()+end, start+text()+end
		old, new := changedLines(before, after)
		if strings.Replace(before, old, new, 1) != after {
			t.Fatalf("%q to %q gave %q and %q", before, after, old, new)
		}
	}
	if old, new := changedLines("a\nx = 1\nb\n", "a\nx = 2\nb\n"); old != "x = 1\n" || new != "x = 2\n" {
		t.Errorf("got %q and %q", old, new)
	}
}

func TestScriptsAreFoundInACommand(t *testing.T) {
	project := t.TempDir()
	for _, name := range []string{"a b.sh", "x.py", "log"} {
		if err := os.WriteFile(filepath.Join(project, name), nil, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for command, want := range map[string]string{
		`"$CLAUDE_PROJECT_DIR"/"a b.sh" log`:                  "a b.sh",
		`./a\ b.sh >> log`:                                    "a b.sh",
		`uv run --script ${CLAUDE_PROJECT_DIR:-.}/x.py log`:   "x.py",
		`cd "$HOME" && python3.12 ~/x.py`:                     "x.py",
		`python3 "$(git rev-parse --show-toplevel)/x.py"`:     "x.py",
		`s="$CLAUDE_PROJECT_DIR/x.py"; [ ! -f "$s" ] || "$s"`: "x.py",
		`sh "a b.sh" python3 x.py log`:                        "a b.sh,x.py",
		`cat log; ruff format x.py; ./missing.sh`:             "",
	} {
		got := strings.Join(Hook{Command: command}.Scripts(project, project), ",")
		if strings.ReplaceAll(got, project+string(filepath.Separator), "") != want {
			t.Errorf("%s: got %s", command, got)
		}
	}
}

func TestARuleIsNamedByItsCondition(t *testing.T) {
	if got := Rule("Bash(git push *)", "ask", "why").String(); got != "the rule `Bash(git push *)`" {
		t.Error(got)
	}
}
