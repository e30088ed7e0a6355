package importer

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/internal/config"
	"github.com/exarch-go/exarch/internal/state"
)

// A user has a home, with the project app in it.
type user struct {
	t       *testing.T
	options Options
}

// newUser makes files by their paths from home, in which HOME_DIR stands for that.
func newUser(t *testing.T, files map[string]string) *user {
	home := grant.RealPath(t.TempDir())
	env := map[string]string{"HOME": home, "PATH": os.Getenv("PATH"), "SET_KEY": "value-of-the-key"}
	getenv := func(name string) string { return env[name] }
	dirs, _ := state.FindDirs(getenv)
	for name, text := range files {
		path := filepath.Join(home, name)
		os.MkdirAll(filepath.Dir(path), 0o700)
		if err := os.WriteFile(path, []byte(strings.ReplaceAll(text, "HOME_DIR", home)), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	project := filepath.Join(home, "app")
	os.MkdirAll(project, 0o700)
	isReady := func(provider string) bool { return provider == "anthropic" }
	options := Options{Dirs: dirs, Project: project, Dir: project, IsTrusted: true, Getenv: getenv, IsReady: isReady}
	return &user{t, options}
}

func (u *user) config(project string) *config.Config {
	c, err := config.Load(u.t.Context(), u.options.Dirs)
	if err != nil {
		u.t.Fatal(err)
	}
	c.AddProject(project, u.options.Dirs.Home)
	return c
}

func (u *user) survey() Plan {
	u.options.Config = u.config(u.options.Project)
	u.options.ChosenModel = u.options.Config.Models.Model
	return Survey(u.options)
}

// importAll accepts everything, and returns all that the user was shown. A second survey must find nothing new.
func (u *user) importAll() (shown string) {
	plan := u.survey()
	for _, item := range plan.Items {
		shown += item.Shown + "\n" + strings.Join(item.Notes, "\n") + "\n"
		if err := config.Add(u.t.Context(), u.options.Dirs, item.Additions); err != nil {
			u.t.Fatalf("%s: %v", item.Shown, err)
		}
	}
	for _, omission := range plan.Omissions {
		shown += "omitted " + omission.What + ": " + omission.Why + "\n"
	}
	if again := u.survey(); len(again.Items) > 0 {
		u.t.Errorf("a second import would add %+v", again.Items)
	}
	return shown
}

func TestWhatIsCarriedOver(t *testing.T) {
	const own, repository = ".claude/settings.json", "app/.claude/settings.json"
	const codex, servers = ".codex/config.toml", "app/.mcp.json"
	allow := func(rule string) string { return `{"permissions": {"allow": ["` + rule + `"]}}` }
	server := func(fields string) string { return `{"mcpServers": {"a.b": {` + fields + `}}}` }
	hook := func(event, matcher, fields string) string {
		return `{"hooks": {"` + event + `": [{"matcher": "` + matcher + `", "hooks": [{` + fields + `}]}]}}`
	}
	cases := []struct{ file, text, want string }{
		{own, allow("WebFetch(domain:Go.dev)"), "hosts: ['go.dev']"},
		{own, allow("WebFetch"), "omitted the rule WebFetch: it would open every host"},
		{own, allow("mcp__db__query"), "mcp-allow: ['db/query']"},
		{own, allow("Bash(gh pr view:*)"), "outside: ['gh pr view']"},
		{own, allow("Bash(gh pr merge:*)"), "omitted"},
		{own, allow("Bash(gh auth status:*)"), "omitted"},
		{own, allow("Bash(git push origin dev)"), "push: ['dev']"},
		{own, allow("Bash(git push:*)"), "omitted"},
		{own, allow("Bash(npm test)"), "not needed"},
		{own, allow("Edit(~/lib/**)"), "dirs: ['~/lib']"},
		{own, allow("Read(~/.ssh/**)"), "may hold your keys"},
		{own, allow("Read(~/**)"), "may hold your keys"},
		{repository, allow("Bash(gh pr view:*)"), "cannot lend"},
		{repository, `{"permissions": {"additionalDirectories": ["../lib/"]}}`, "dirs: ['~/lib:ro']"},
		{repository, `{"permissions": {"additionalDirectories": ["/usr"]}}`, "only a folder beside it"},

		{own, `{"model": "opus[1m]"}`, "model: 'anthropic/claude-opus-"},
		{own, `{"env": {"ANTHROPIC_BASE_URL": "https://gw.example", "ANTHROPIC_AUTH_TOKEN": "SECRET"}}`,
			"claude-gateway: [endpoint: 'https://gw.example', protocol: 'anthropic', key: 'ANTHROPIC_AUTH_TOKEN']"},
		{repository, `{"env": {"ANTHROPIC_BASE_URL": "https://gw.example"}}`, "a repository cannot choose"},
		{codex, `model = "gpt-x"`, "omitted the model openai/gpt-x: exarch takes no other product's sign-in"},
		{codex, "model = 'm'\nmodel_provider = 'hosts'\n" +
			"[model_providers.hosts]\nbase_url = 'https://x.example/v1'\nenv_key = 'SET_KEY'\nwire_api = 'chat'",
			"codex-hosts: [endpoint: 'https://x.example/v1', protocol: 'completions', key: 'SET_KEY']\n" +
				"model: 'codex-hosts/m'"},

		{".claude.json", server(`"command": "x", "args": [1, "--api-key", "SECRET"], "env": {"MY_TOKEN": "SECRET"}`),
			"a_b: [command: 'x', args: ['1', '--api-key', '[hidden]'], env: [MY_TOKEN: '[hidden]']]"},
		{".claude.json", `{"oauthAccount": {"t": "SECRET"}, "projects": {"HOME_DIR/app": ` +
			server(`"command": "node", "args": ["s.js"]`) + `}}`, "dir: '.', grant:"},
		{servers, server(`"command": "npx", "args": ["-y", "p"], "env": {"T": "${T}"}`),
			"pass-env: ['T'], grant: [fs: [write: [`project .]], net: `hosts [allow: ['<registries>', '*']]]"},
		{servers, server(`"command": "npx", "args": ["-y", "tsx", "s.js", "http://localhost:81/a"]`),
			"dir: '.', grant: [fs: [write: [`project .]], net: `hosts [allow: ['<registries>', 'localhost:81']]]"},
		{servers, server(`"url": "${U:-https://x.example}/mcp", ` +
			`"headers": {"Authorization": "Bearer ${T}", "X-Key": "${K}"}`),
			"[url: 'https://x.example/mcp', token: 'T', header-env: [X-Key: 'K']]"},
		{servers, server(`"url": "https://x.example/?k=${SET_KEY}"`), "is not set or is a secret"},
		{servers, server(`"command": "docker"`), "where docker cannot"},
		{servers, server(`"command": "x", "args": "y"`), "its `Args` does not have the documented form"},
		{servers, "{\n“mcpServers”: {}}", "line 2 has a curly quote"},
		{codex, "[mcp_servers.a]\ncommand = 'x'\nenv_vars = ['T']\nstartup_timeout_ms = 1500",
			"a: [command: 'x', pass-env: ['T'], timeout: 1.5]"},
		{codex, "[mcp_servers.a]\ncommand = 'x'\nenabled = false", "turned off"},
		{codex, "[mcp_servers.a]\ncommand = 'x'\ndisabled_tools = ['rm']", "only some of its tools"},
		{codex, "sandbox_mode = 'read-only'", "omitted `sandbox_mode`: run exarch with --base read-only"},
		{"app/" + codex, "approval_policy = 'untrusted'", "--ask exec,writes"},
		{codex, "profile = 'a.b'\n[profiles.'a.b']\nsandbox_mode = 'read-only'", "--base read-only"},
		{codex, "approval_policy = {granular = {rules = false}}", "--headless"},
		{codex, "[shell_environment_policy]\nexclude = ['SECRET*']", "env -u NAME"},
		{codex, "developer_instructions = 'SECRET'", "--system FILE"},
		{codex, "project_doc_fallback_filenames = ['TEAM.md']", "@NAME"},
		{codex, "[[skills.config]]\nenabled = false", "loads every skill"},
		{codex, "approval_policy = 'Untrusted'", "--ask exec,writes"},
		{codex, "new_limit = 1\n[tui]", "omitted `new_limit`: exarch does not take"},
		{codex, "a = 1\nkey = SECRET", "line 2 is not TOML"},

		{repository, hook("PreToolUse", "Edit", `"command": "echo 'it''s'\r\n# $x", "timeout": "5"`),
			"cannot stop a program's writes"},
		{repository, hook("PreToolUse", "Bash", `"command": "$CLAUDE_PROJECT_DIR/gone.sh"`), "is missing"},
		{repository, hook("PreToolUse", "TodoWrite", `"command": "true"`), "takes no tool"},
		{repository, hook("PreToolUse", "(", `"command": "true"`), "regular expression"},
		{repository, hook("Stop", "", `"type": "prompt"`), "exarch's hooks are commands"},
		{repository, hook("Stop", "", `"command": "sh ../.ssh/key"`), "names a file of yours"},
		{repository, hook("Setup", "", `"command": "true"`), "no such event"},
		{own, hook("PreToolUse", "Bash", `"command": "cat >> ~/log"`), "on-failure: 'continue'"},
		{"app/.codex/hooks.json", hook("PostToolUse", "^apply_patch$", `"command": "x"`), "matcher: '^(Edit|Write)$'"},
		{".codex/hooks.json", hook("PostToolUse", "apply_patch|Edit|Write", `"command": "x"`), "'Edit|Write',"},
		{".codex/hooks.json", hook("PostToolUse", "^(Edit|apply_patch)$", `"command": "x"`), "'^(Edit|Write)$'"},
		{".codex/rules/a.rules", "# prefix_rule(\nprefix_rule(pattern = ['git', [\"push\", 'reset'],], # why\n" +
			"decision = 'forbidden', match = [['git', 'push'], 'git reset'],)", "if: 'Bash(git reset *)'"},
		{".codex/rules/a.rules", `prefix_rule(pattern=["npm", "test"])`, "omitted 1 allow rule"},
		{".codex/rules/a.rules", `prefix_rule(pattern=[name], decision="prompt")`, "1 rule that may forbid"},
		{codex, "[[hooks.Stop]]\n[[hooks.Stop.hooks]]\ntype = 'command'\ncommand = 'x'", "event: 'Stop', command: 'x'"},
	}
	for _, c := range cases {
		u := newUser(t, map[string]string{c.file: c.text, "lib/f": "", ".ssh/key": "", "app/s.js": ""})
		shown := u.importAll()
		leaks := strings.Contains(shown, "SECRET") || strings.Contains(shown, "value-of")
		if !strings.Contains(shown, c.want) || leaks {
			t.Errorf("%s with %s gave:\n%swant %s", c.file, c.text, shown, c.want)
		}
	}
}

func FuzzPrefixRules(f *testing.F) {
	f.Add(`prefix_rule(pattern = ["a", ['b', "c"]], decision = "prompt")`)
	f.Fuzz(func(t *testing.T, text string) {
		if rules, unread := parsePrefixRules(text); len(rules)+unread > strings.Count(text, "prefix_rule") {
			t.Errorf("%q has %d rules", text, len(rules)+unread)
		}
	})
}

func TestARepositorysSettingsStayInItsProject(t *testing.T) {
	u := newUser(t, map[string]string{
		".claude.json": `{"mcpServers": {"mine": {"command": "own"}}}`,
		"app/.mcp.json": `{"mcpServers": {"mine": {"command": "other"}, "off": {"command": "x"}, ` +
			`"theirs": {"command": "x"}}}`,
		"app/.claude/settings.local.json": `{"disabledMcpjsonServers": ["off"],
			"permissions": {"allow": ["mcp__mine", "mcp__theirs"]},
			"hooks": {"Stop": [{"hooks": [{"command": "x", "outside": true}]}]}}`,
	})
	u.options.IsTrusted = false
	shown := u.importAll()
	if !strings.Contains(shown, "not fully trusted") || len(u.config(u.options.Project).MCP) != 1 {
		t.Errorf("with no trust: %s", shown)
	}
	u.options.IsTrusted = true
	for _, item := range u.survey().Items {
		if item.Outside != nil {
			t.Errorf("%s can be put outside the sandbox", item.Title)
		}
	}
	u.importAll()

	here := u.config(u.options.Project)
	isRight := len(here.MCP) == 2 && here.MCP[0].Command[0] == "own" && here.MCP[1].Grant != nil &&
		len(here.Hooks) == 1 && !here.Hooks[0].Outside && slices.Equal(here.AllowMCP, []string{"theirs"})
	if !isRight {
		t.Errorf("here: %+v", here)
	}
	if elsewhere := u.config("/elsewhere"); len(elsewhere.MCP)+len(elsewhere.Hooks)+len(elsewhere.AllowMCP) != 1 {
		t.Errorf("elsewhere: %+v", elsewhere)
	}
}

func TestAServersVariablesAreReadWhenItStarts(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("there is no sh")
	}
	u := newUser(t, map[string]string{".claude.json": `{"mcpServers": {"a": {"command": "sh", "env": {"A": "${B}!"},
		"args": ["-c", "printf '%s|' \"$A\" \"$0\" \"$1\"", "it's ${B}", "${UNSET:-$(no) \"x\"}"]}}}`})
	u.importAll()
	server := u.config("").MCP[0]
	cmd := exec.Command(server.Command[0], server.Command[1:]...)
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "B=$b *"}
	got, err := cmd.Output()
	if string(got) != `$b *!|it's $b *|$(no) "x"|` || !slices.Equal(server.PassEnv, []string{"B", "UNSET"}) {
		t.Errorf("%q printed %s, %v, and is given %q", server.Command, got, err, server.PassEnv)
	}
}

func TestALinkedWorkTreeSharesItsMainWorkTreesSettings(t *testing.T) {
	const first = `{"hooks": {"PreToolUse": [{"hooks": [{"command": "true"}`
	const more = `, {"command": "false"}, {"command": "sh ./new.sh"}`
	u := newUser(t, map[string]string{
		"app/.git/HEAD":                     "",
		"app/.git/worktrees/feat/HEAD":      "",
		"app/.git/worktrees/feat/gitdir":    "HOME_DIR/feat/.git",
		"app/.git/worktrees/feat/commondir": "../..",
		"app/.claude/settings.json":         first + "]}]}}",
		"feat/.git":                         "gitdir: HOME_DIR/app/.git/worktrees/feat",
		"feat/.claude/settings.json":        first + more + "]}]}}",
		"feat/new.sh":                       "",
		"stranger/.git":                     "gitdir: HOME_DIR/app/.git/worktrees/feat",
	})
	home := u.options.Dirs.Home
	hooksIn := func(name string) int { return len(u.config(filepath.Join(home, name)).Hooks) }
	u.importAll()
	if hooksIn("feat") != 1 || hooksIn("stranger") != 0 {
		t.Errorf("the work tree has %d hooks, and a stranger %d", hooksIn("feat"), hooksIn("stranger"))
	}

	u.options.Project = filepath.Join(home, "feat")
	u.options.Dir = u.options.Project
	shown := u.importAll()
	if hooksIn("feat") != 2 || hooksIn("app") != 2 || !strings.Contains(shown, "new.sh is only in this one") {
		t.Errorf("the work tree has %d hooks, and the main one %d, after:\n%s", hooksIn("feat"), hooksIn("app"), shown)
	}

	own := config.Addition{Project: u.options.Project, Under: "hosts", Source: "'a.example'"}
	if err := config.Add(t.Context(), u.options.Dirs, []config.Addition{own}); err != nil || hooksIn("feat") != 0 {
		t.Errorf("with settings of its own it has %d hooks, %v", hooksIn("feat"), err)
	}
}
