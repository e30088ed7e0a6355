package rules

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/internal/claude"
)

// newHome returns the options for a project in a new home directory. The files are named from the project.
func newHome(t *testing.T, files ...string) Options {
	home := grant.RealPath(t.TempDir())
	project := filepath.Join(home, "project")
	create(t, project, append(files, "README")...)
	readable := func(path string) bool { return grant.Within(path, project) }
	return Options{Home: home, Project: project, Dir: project, Trees: []string{project}, Readable: readable}
}

func create(t *testing.T, dir string, files ...string) {
	for _, file := range files {
		path := filepath.Join(dir, file)
		os.MkdirAll(filepath.Dir(path), 0o700)
		if err := os.WriteFile(path, nil, 0o600); err != nil {
			t.Fatal(err)
		}
	}
}

func settingsOf(o Options, deny, ask []string) []claude.Settings {
	path := filepath.Join(o.Project, ".claude", "settings.json")
	return []claude.Settings{{Path: path, Root: o.Project, Deny: deny, Ask: ask}}
}

func denying(t *testing.T, o Options, rules ...string) *Set {
	t.Helper()
	set, err := New(settingsOf(o, rules, nil), o)
	if err != nil {
		t.Fatal(err)
	}
	return set
}

// unreadable lists the files that the shell may not read, and fails if the kernel's table says otherwise.
func unreadable(t *testing.T, set *Set, dir string, files []string) string {
	t.Helper()
	stack := grant.Stack{}.Meet(grant.NewRuleLayer("rules", set))
	regions := stack.Regions()
	var denied []string
	for _, file := range files {
		path := grant.RealPath(filepath.Join(dir, file))
		verdict := stack.Verdict(grant.Read, path)
		if verdict != regions.At(path).Read {
			t.Errorf("the shell's verdict on %s is %v, and the kernel's is not", file, verdict)
		}
		if verdict == grant.Deny {
			denied = append(denied, file)
		}
	}
	return strings.Join(denied, " ")
}

func TestPatternsOfFiles(t *testing.T) {
	files := strings.Fields(".env .env.example api/.env secrets/a api/secrets/b conf/a.key conf/x/b.key " +
		"node_modules/m/c.key ../.aws/key ../other/a.key")
	o := newHome(t, files...)
	for rules, want := range map[string]string{
		"Read(./.env)":                      ".env api/.env",
		"Read(/.env)":                       ".env",
		"Read(.env*) Read(!.env.example)":   ".env api/.env",
		"Read(./secrets/**)":                "secrets/a api/secrets/b",
		"Read(secrets/)":                    "secrets/a api/secrets/b",
		"Read(/secrets/**/*)":               "secrets/a",
		"Read(secrets) Read(!secrets/a)":    "secrets/a api/secrets/b",
		"Grep(conf/*.key)":                  "conf/a.key",
		"read(conf/**/*.{key,pem})":         "conf/a.key conf/x/b.key",
		"Read(*.key)":                       "conf/a.key conf/x/b.key",
		"Read(node_modules/**/*.key)":       "node_modules/m/c.key",
		"Read(./node_modules/**)":           "node_modules/m/c.key",
		"Read(~/.aws/**)":                   "../.aws/key",
		"Read($HOME/*/a.key)":               "../other/a.key",
		"Read(//**/.env)":                   ".env api/.env",
		"Read(/" + o.Project + "/conf/x)":   "conf/x/b.key",
		"Read(~/) Read(/secrets":            "secrets/a",
		"Read(../other/**) Read(../**)":     "../other/a.key",
		"Edit(.env) Grep Glob NotebookEdit": "",
	} {
		set := denying(t, o, claude.SplitRules(rules)...)
		if got := unreadable(t, set, o.Project, files); got != want {
			t.Errorf("%s denies %q, want %q", rules, got, want)
		}
	}
}

func TestRulesFollowLinksCopiesAndNewFiles(t *testing.T) {
	o := newHome(t, "vault/real", "../copy/conf/prod.yml", "../copy/a/.env")
	if err := os.Symlink("vault/real", filepath.Join(o.Project, ".env")); err != nil {
		t.Skip(err)
	}
	o.Copy = filepath.Join(o.Home, "copy")
	o.Trees = append(o.Trees, o.Copy)
	set := denying(t, o, "Read(.env)", "Read(~/project/conf/prod.yml)")
	before := set.Version()
	create(t, o.Project, "new/deep/.env", "conf/prod.yml")
	set.Refresh()

	files := strings.Fields("vault/real ../copy/conf/prod.yml ../copy/a/.env new/deep/.env conf/prod.yml")
	if got := unreadable(t, set, o.Project, append(files, "README")); got != strings.Join(files, " ") {
		t.Errorf("only %q are denied", got)
	}
	if set.Version() == before {
		t.Error("the version did not change")
	}
}

func TestWhatTheShellAndProgramsMayDo(t *testing.T) {
	// The verdicts are on reading, on a program's write and on the shell's.
	cases := []struct{ deny, ask, open, file, want string }{
		{deny: "Read(.env)", file: ".env", want: "deny deny deny"},
		{deny: "Read(.env)", open: ".env", file: ".env", want: "allow deny deny"},
		{deny: "Read(.env)", open: ".env", file: "dist/.env", want: "deny deny deny"},
		{deny: "Read(dist/**)", open: "dist", file: "dist/a", want: "allow allow deny"},
		{deny: "Read(dist/**)", open: "dist/a", file: "dist/a", want: "deny deny deny"},
		{deny: "Write(dist/**)", file: "dist/a", want: "allow deny deny"},
		{deny: "Edit", file: "README", want: "allow deny deny"},
		{deny: "*", file: "README", want: "deny deny deny"},
		{deny: "Write", file: "README", want: "allow allow allow"},
		{deny: "Write", file: "new", want: "allow allow deny"},
		{ask: "Edit(README)", file: "README", want: "allow deny ask"},
		{ask: "Edit", file: "README", want: "allow ask ask"},
		{ask: "Read(README)", file: "README", want: "deny deny deny"},
		{ask: "Read(README)", open: "README", file: "README", want: "allow allow allow"},
		{deny: "Edit(README)", ask: "Edit", file: "README", want: "allow deny deny"},
	}
	o := newHome(t, ".env", "dist/a", "dist/.env")
	for _, c := range cases {
		o.Open = strings.Fields(c.open)
		set, err := New(settingsOf(o, strings.Fields(c.deny), strings.Fields(c.ask)), o)
		if err != nil {
			t.Fatal(err)
		}
		path := filepath.Join(o.Project, c.file)
		got := fmt.Sprint(
			set.Decide(grant.Request{Kind: grant.Read, Target: path}).Verdict,
			set.Decide(grant.Request{Kind: grant.Write, Target: path}).Verdict,
			set.Decide(grant.Request{Kind: grant.Write, Target: path, ByShell: true}).Verdict)
		if got != c.want {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}

// command splits at spaces, and leaves whole what follows -c.
func command(line string) grant.Request {
	start, script, hasScript := strings.Cut(line, "sh -c ")
	args := strings.Fields(line)
	if hasScript {
		args = append(strings.Fields(start+"sh -c"), script)
	}
	return grant.Request{Kind: grant.Exec, Target: "/bin/program", Args: args, ByShell: true}
}

func TestCommandsAndTools(t *testing.T) {
	o := newHome(t)
	call := func(target string) grant.Request { return grant.Request{Kind: grant.Call, Target: target} }
	tool := func(target string) grant.Request { return grant.Request{Kind: grant.Tool, Target: target} }
	cases := []struct {
		rule    string
		request grant.Request
		denied  bool
	}{
		{"Bash(git push:*)", command("git push"), true},
		{"Bash(git push:*)", command("/usr/bin/git -C x --no-pager push origin"), true},
		{"Bash(git push:*)", command("git pushy"), false},
		{"Bash(git push:*)", command("git commit -m push"), false},
		{"Bash(git push:*)", command("echo git push"), false},
		{"Bash(git push *)", command("env A=1 timeout -k 1 5 git push"), true},
		{"Bash(git push *)", command(`nice bash -c make && (A=1 git "push" | cat)`), true},
		{"Bash(git * --force)", command("git push origin --force"), true},
		{"Bash(ls*)", command("lsof"), true},
		{"Bash(npm publish)", command("npm publish --dry-run"), false},
		{"Bash(rm -rf ~)", command("rm -rf " + o.Home), true},
		{"Bash(curl * | sh)", command("sh -c curl x |  sh"), true},
		{"Bash(curl * | sh)", command("sh -c cd x && (curl x | tee log | sudo /bin/sh); ls"), true},
		{"Bash(curl * | sh)", command("sh -c curl x | cat; ls | sh; ls"), false},
		{"Bash(curl * | sh)", command("sh -c curl x | sh -s -- -y"), true},
		{"Bash", command("make"), true},
		{"Bash", grant.Request{Kind: grant.Exec, Target: "/bin/git", Args: []string{"git"}}, false},
		{"Bash(gh pr:*)", grant.Request{Kind: grant.Outside, Args: command("gh pr merge").Args, ByShell: true}, true},
		{"mcp__my_db", call("my-db/"), true},
		{"mcp__db__drop_*", call("db/drop_table"), true},
		{"mcp__db__drop_*", call("db/"), false},
		{"mcp__*", call("db/query"), true},
		{"mcp__*", call("skill:pdf@1"), false},
		{"WebFetch(domain:*.a.test)", tool(Fetching("X.a.test.").Target), true},
		{"WebFetch(domain:*.a.test)", tool(Fetching("a.test").Target), false},
		{"WebFetch", tool(Fetching("::1").Target), true},
		{"WebFetch", tool(Searching().Target), false},
		{"Task(reviewer)", tool(Delegating("reviewer").Target), true},
		{"Agent(reviewer)", tool(Delegating("").Target), false},
		{"Skill(deploy *)", tool(UsingSkill("deploy").Target), true},
	}
	for _, c := range cases {
		if got := denying(t, o, c.rule).Decide(c.request).Verdict == grant.Deny; got != c.denied {
			t.Errorf("%s on %+v: denied is %t", c.rule, c.request, got)
		}
	}
}

func TestSlipsAreNamed(t *testing.T) {
	set := denying(t, newHome(t), "Raed(a)", ".env", "rm -rf", "TodoWrite", "PowerShell(rm *)")
	got := strings.Join(set.Warnings, "\n")
	isNamed := strings.Contains(got, "mean Read(a)?") && strings.Contains(got, "mean Read(.env)?")
	if len(set.Warnings) != 3 || !isNamed {
		t.Errorf("got %s", got)
	}
}

func TestADeniedFolderCoversTheProjectInIt(t *testing.T) {
	o := newHome(t, "inner/a")
	o.Project = filepath.Join(o.Project, "inner")
	o.Dir = o.Project
	if got := unreadable(t, denying(t, o, "Read(~/project/**)"), o.Project, []string{"a"}); got != "a" {
		t.Errorf("only %q is denied", got)
	}
}

func TestTooManyMatchesAreRefused(t *testing.T) {
	o := newHome(t)
	for i := range maxPaths + 1 {
		log := filepath.Join(o.Project, fmt.Sprint(i, ".log"))
		if err := os.Link(filepath.Join(o.Project, "README"), log); err != nil {
			t.Fatal(err)
		}
	}
	settings := settingsOf(o, []string{"Read(README)", "Read(*.log)"}, nil)
	if _, err := New(settings, o); err == nil || !strings.Contains(err.Error(), "--open '*.log'") {
		t.Errorf("got %v", err)
	}
	o.Open = []string{"*.log"}
	set, err := New(settings, o)
	if err != nil || !slices.Equal(set.Paths(), []string{filepath.Join(o.Project, "README")}) {
		t.Errorf("with the remedy, got %v", err)
	}
}

func FuzzCommands(f *testing.F) {
	f.Add("sudo bash -c a 'b' && $(git -C)")
	f.Fuzz(func(t *testing.T, line string) {
		if args := command(line).Args; len(args) > 0 && len(forms(args)) == 0 && !OnlyViews(args) {
			t.Errorf("%q has no form", line)
		}
	})
}
