package policy

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/exarch-go/exarch/sandbox/guard"
	"github.com/exarch-go/exarch/sandbox/world"
)

// withRules returns the options for a project that has a .env file and these permissions.
func withRules(t *testing.T, home, permissions string, u *user) Options {
	project := filepath.Join(home, "project")
	os.Mkdir(project+"/.claude", 0o755)
	os.WriteFile(project+"/.env", []byte("PORT=3000\n"), 0o644)
	settings := []byte(`{"permissions": ` + permissions + `}`)
	if err := os.WriteFile(project+"/.claude/settings.json", settings, 0o644); err != nil {
		t.Fatal(err)
	}
	return Options{Asker: u, Rules: RuleSource{Project: project, Dir: project, HideValues: func(string) {}}}
}

func TestTheUserOpensADeniedEnvToPrograms(t *testing.T) {
	home := newHome(t)
	u := &user{answer: world.Project}
	options := withRules(t, home, `{"deny": ["Read(.env)"]}`, u)
	hidden := 0
	options.Rules.HideValues = func(string) { hidden++ }
	options.Yes = true
	a := open(t, home, "project", options)

	const test = "sh -c '. ./.env'"
	if run(t, a, "cat .env") == nil || len(u.asked) != 0 {
		t.Fatalf("a look at the file passed, or asked: %v", u.asked)
	}
	if run(t, a, test) == nil || len(u.asked) != 1 || !u.asked[0].ByHand || hidden == 0 {
		t.Fatalf("asked %v, and hid the values %d times", u.asked, hidden)
	}
	if err := run(t, a, test); err != nil {
		t.Errorf("after the yes: %v", err)
	}
	if run(t, a, "sh -c 'echo > .env'") == nil {
		t.Error("the yes let it be written")
	}

	hidden = 0
	if err := run(t, open(t, home, "project", options), test); err != nil || len(u.asked) != 1 || hidden == 0 {
		t.Errorf("the next session got %v, after %d questions", err, len(u.asked))
	}
}

func TestOnlyWhatToolsNeedIsOffered(t *testing.T) {
	home := newHome(t)
	u := &user{answer: world.No}
	for _, dir := range []string{"node_modules", "secrets", "dist"} {
		os.Mkdir(filepath.Join(home, "project", dir), 0o755)
	}
	const rules = `{"deny": ["Read(node_modules/**)", "Read(secrets/**)", "Read(dist/**)", "Read(.env)"]}`
	a := open(t, home, "project", withRules(t, home, rules, u))
	const test = "sh -c 'echo secrets/a dist-packages process.env; exit 1'"
	run(t, a, test)
	run(t, a, test)
	if len(u.asked) != 1 || filepath.Base(u.asked[0].Items[0].Effect.Target) != "node_modules" {
		t.Errorf("asked %v", u.asked)
	}
}

func TestAskRulesAskAboutExactlyWhatTheyMatch(t *testing.T) {
	home := newHome(t)
	u := &user{answer: world.Session}
	a := open(t, home, "project", withRules(t, home, `{"ask": ["Bash(touch:*)", "Read(.env)", "mcp__db__drop"]}`, u))
	if err := run(t, a, "touch a; touch a; touch b; let text = from-string < .env; cat .env"); err != nil {
		t.Fatal(err)
	}
	// A yes to the server is none to the tool.
	for _, tool := range []string{"db/query", "db/list", "db/drop"} {
		a.World.Use(t.Context(), world.Effect{Kind: world.Call, Target: tool})
	}
	got := ""
	for _, question := range u.asked {
		got += filepath.Base(question.Items[0].Effect.Target) + ";"
	}
	if got != "touch a;touch b;.env;db;drop;" {
		t.Errorf("asked about %s", got)
	}
}

func TestRulesAboutPipelinesBindRalsOwn(t *testing.T) {
	home := newHome(t)
	u := &user{answer: world.No}
	const permissions = `{"deny": ["Bash(cat * | sh)", "Bash(echo *|bash)", "Bash(* | dash)"],
		"ask": ["Bash(head:* | sh)"]}`
	a := open(t, home, "project", withRules(t, home, permissions, u))
	os.WriteFile(a.Project+"/script", []byte("touch ran\n"), 0o644)
	for source, runs := range map[string]bool{
		"let f = 'script'; cat $f | sh":  false,
		"cat script | sort | ^env sh":    false,
		"cat script | !{ sort | sh }":    false,
		"echo touch ran | bash":          false,
		"to-string 'touch ran' | dash":   false,
		"head script | sh":               false,
		"sort script | sh | cat -":       true,
		"cat script | sort; sh < script": true,
	} {
		err := run(t, a, source)
		if hasRun := os.Remove(a.Project+"/ran") == nil; hasRun != runs || (err == nil) != runs {
			t.Errorf("%s: ran is %t, with %v", source, hasRun, err)
		}
		if err != nil && !strings.Contains(err.Error(), "Bash(") {
			t.Errorf("%s: %v", source, err)
		}
	}
	if len(u.asked) != 1 || u.asked[0].Items[0].Effect.Target != "head script | sh" {
		t.Errorf("asked %v", u.asked)
	}
}

func TestADeniedEnvIsBlamedOnlyWithEvidence(t *testing.T) {
	home := newHome(t)
	a := open(t, home, "project", withRules(t, home, `{"deny": ["Read(.env)"]}`, &user{}))
	for _, c := range []struct {
		command, output string
		isBlamed        bool
	}{
		{"node -e process.exit(3)", "", false},
		{"npx tsc src/a.test.ts", "a.test.ts(3,7): error TS2322: Type 'string' is not assignable. EXPORT", false},
		{"npx eslint test/", "1 problem", false},
		{"node app.js", "Error: cannot open .env", true},
		{"python app.py", "KeyError: 'PORT'", true},
		{"npm run build", "Missing environment variables", true},
		{"npm run test:unit", "1 failed", true},
		{"python -m pytest", "1 failed", true},
	} {
		a.opener.explained.Clear()
		ended := guard.Ended{Argv: strings.Fields(c.command), Output: c.output, Failed: true}
		if advice := a.opener.AfterProgram(t.Context(), nil, ended); (len(advice) > 0) != c.isBlamed {
			t.Errorf("%+v: got %v", c, advice)
		}
	}
}
