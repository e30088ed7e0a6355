package policy

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/ral"
	"github.com/exarch-go/exarch/sandbox/guard"
	"github.com/exarch-go/exarch/sandbox/warden"
	"github.com/exarch-go/exarch/sandbox/world"
)

func TestMain(m *testing.M) {
	warden.Main()
	os.Exit(m.Run())
}

// A user gives the same answer to every question.
type user struct {
	answer    world.Answer
	asked     []world.Question
	meanwhile func()
}

func (u *user) Ask(_ context.Context, question world.Question) world.Answer {
	u.asked = append(u.asked, question)
	if u.meanwhile != nil {
		u.meanwhile()
	}
	return u.answer
}

func newHome(t *testing.T) string {
	home := grant.RealPath(t.TempDir())
	for _, dir := range []string{"project", "other"} {
		os.Mkdir(filepath.Join(home, dir), 0o755)
	}
	return home
}

func open(t *testing.T, home, project string, options Options) *Authority {
	t.Helper()
	options.Dir = filepath.Join(home, project)
	options.Env = []string{"HOME=" + home, "PATH=/usr/bin:/bin"}
	a, err := Open(t.Context(), options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { a.Close() })
	return a
}

func run(t *testing.T, a *Authority, source string) error {
	shell := ral.New(ral.Options{World: a.World, Dir: a.Project, Env: a.Env})
	defer shell.Close()
	return shell.Run(t.Context(), ral.Unit{Name: "test.ral", Source: source}).Err
}

func TestProfiles(t *testing.T) {
	home := newHome(t)
	os.WriteFile(home+"/.gitconfig", nil, 0o644)
	os.WriteFile(home+"/project/program", nil, 0o755)
	effects := []world.Effect{
		{Kind: grant.Write, Target: home + "/project/file"},
		{Kind: grant.Read, Target: home + "/.gitconfig"},
		{Kind: grant.Read, Target: home + "/.ssh/key"},
		{Kind: grant.Exec, Target: "cat"},
		{Kind: grant.Exec, Target: "sh"},
		{Kind: grant.Exec, Target: "git"},
		{Kind: grant.Exec, Target: "./program"},
		{Kind: grant.Connect, Target: "example.org:443"},
		{Kind: grant.Call, Target: "server/tool"},
	}
	for base, want := range map[string]string{
		"reasonable": "yyn yyyy ??",
		"edit-only":  "yyn ynnn ?n",
		"read-only":  "nyn ynyn ?n",
		"minimal":    "ynn yyyy ?n",
		"confined":   "ynn yyyy nn",
		"dangerous":  "yyy yyyy yy",
	} {
		a := open(t, home, "project", Options{Flags: Flags{Base: base}, Getenv: func(string) string { return "" }})
		got := ""
		for _, effect := range effects {
			_, decision, err := a.World.Judge(effect)
			if err != nil {
				t.Fatal(err)
			}
			got += "n?y"[decision.Verdict : decision.Verdict+1]
		}
		if got != strings.ReplaceAll(want, " ", "") {
			t.Errorf("%s: %s, want %s", base, got, want)
		}
	}
}

func TestReadOnlyTrustCapsEveryBase(t *testing.T) {
	home := newHome(t)
	a := open(t, home, "project", Options{
		Flags:    Flags{Base: "dangerous", AddDirs: []string{"../other"}},
		ReadOnly: true,
	})
	for _, dir := range []string{"/project", "/other"} {
		writing := a.World.Permits(world.Effect{Kind: grant.Write, Target: home + dir})
		reading := a.World.Permits(world.Effect{Kind: grant.Read, Target: home + dir})
		if writing == nil || reading != nil {
			t.Errorf("%s is not read-only", dir)
		}
	}
}

func TestKnownEffectsAreAskedOnceBeforeTheStart(t *testing.T) {
	home := newHome(t)
	u := &user{answer: world.No}
	a := open(t, home, "project", Options{Flags: Flags{Ask: []string{"writes"}}, Asker: u})
	const program = "echo 1 > a; echo 2 >> b; echo 3 > a"
	if err := run(t, a, program); err == nil || len(u.asked) != 1 || len(u.asked[0].Items) != 2 {
		t.Fatalf("%v, after %+v", err, u.asked)
	}
	u.answer = world.Once
	if err := errors.Join(run(t, a, program), run(t, a, program)); err != nil || len(u.asked) != 3 {
		t.Fatalf("%v, after %+v", err, u.asked)
	}
	// A path that shows only at run time is asked about then, with its diff.
	err := run(t, a, "let name = !{echo a}; echo 4 > $name")
	if err != nil || len(u.asked) != 4 || !strings.Contains(u.asked[3].Items[0].Diff, "-3\n+4") {
		t.Fatalf("%v, after %+v", err, u.asked)
	}
}

func TestAYesDoesNotOverwriteWhatTheUserSavedMeanwhile(t *testing.T) {
	home := newHome(t)
	path := home + "/project/.envrc"
	a := open(t, home, "project", Options{Asker: &user{
		answer:    world.Once,
		meanwhile: func() { os.WriteFile(path, []byte("typed"), 0o644) },
	}})
	err := run(t, a, "echo agent > .envrc")
	if content, _ := os.ReadFile(path); err == nil || string(content) != "typed" {
		t.Errorf("%v, leaving %q", err, content)
	}
}

func TestHowLongAnswersHold(t *testing.T) {
	for answer, want := range map[world.Answer]string{
		world.Once:       "???",
		world.Session:    "y??",
		world.Project:    "yy?",
		world.Everywhere: "yyy",
	} {
		home := newHome(t)
		u := &user{answer: answer}
		options := Options{Flags: Flags{Base: "minimal"}, Asker: u}
		host := world.Effect{Kind: grant.Connect, Target: "example.org:443"}
		first := open(t, home, "project", options)
		got := ""
		if err := first.World.Use(t.Context(), host); err != nil {
			t.Fatal(err)
		}
		u.answer = world.No
		for _, a := range []*Authority{first, open(t, home, "project", options), open(t, home, "other", options)} {
			got += map[bool]string{true: "y", false: "?"}[a.World.Use(t.Context(), host) == nil]
		}
		if got != want {
			t.Errorf("%v: %s, want %s", answer, got, want)
		}
		// It covers exactly what was shown, and passes no layer below.
		offline, _ := first.World.Under("", grant.Spec{Net: &grant.NetSpec{Offline: true}}, "")
		otherPort := world.Effect{Kind: grant.Connect, Target: "example.org:22"}
		if first.World.Use(t.Context(), otherPort) == nil || offline.Use(t.Context(), host) == nil {
			t.Errorf("%v covers too much", answer)
		}
	}
}

func TestAServerIsAskedAboutOnce(t *testing.T) {
	u := &user{answer: world.Session}
	a := open(t, newHome(t), "project", Options{Asker: u})
	for _, tool := range []string{"files/read", "files/write", "docs/read"} {
		a.World.Use(t.Context(), world.Effect{Kind: grant.Call, Target: tool})
	}
	if len(u.asked) != 2 || u.asked[0].Items[0].Effect.Target != "files" {
		t.Errorf("%+v", u.asked)
	}
}

func TestADamagedStoreIsLeftAlone(t *testing.T) {
	for content, want := range map[string]string{"{": "damaged", `{"version": 2, "answers": 1}`: "newer exarch"} {
		store := AnswersOf(grant.NewFrame("/", []string{"HOME=" + t.TempDir()}))
		os.MkdirAll(filepath.Dir(store.file.Path), 0o700)
		os.WriteFile(store.file.Path, []byte(content), 0o600)
		err := store.Add(Remembered{})
		after, _ := os.ReadFile(store.file.Path)
		if err == nil || !strings.Contains(err.Error(), want) || string(after) != content {
			t.Errorf("%s: %v", content, err)
		}
	}
}

func TestFetch(t *testing.T) {
	html := `<script>x()</script><h1>Title</h1><p>` + strings.Repeat(" ", 2000) + `café <a href="next">on</a>`
	pages := map[string][2]string{
		"/html":   {"text/html", html},
		"/latin":  {"text/plain; charset=iso-8859-1", "caf\xe9"},
		"/json":   {"application/json", `{"a": "<b>"}`},
		"/binary": {"application/zip", "PK\x03\x04\x00"},
		"/large":  {"text/plain", strings.Repeat("x", maxPage+1)},
	}
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if page, ok := pages[r.URL.Path]; ok {
			w.Header().Set("Content-Type", page[0])
			w.Write([]byte(page[1]))
		} else {
			http.NotFound(w, r)
		}
	}))
	defer site.Close()
	w := guard.Own(nil)
	defer w.Close()
	for address, want := range map[string]string{
		site.URL + "/html":   "# Title\n\ncafé [on](" + site.URL + "/next)",
		site.URL + "/latin":  "café",
		site.URL + "/json":   `{"a": "<b>"}`,
		site.URL + "/binary": "application/zip, not text",
		site.URL + "/large":  "larger than 10 MiB",
		site.URL + "/none":   "404 Not Found",
		"file:///etc/passwd": "not a URL",
	} {
		got, err := Fetch(t.Context(), w, address)
		if got != want && (err == nil || !strings.Contains(err.Error(), want)) {
			t.Errorf("%s: %q, %v", address, got, err)
		}
	}
}
