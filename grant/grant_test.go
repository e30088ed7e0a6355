package grant

import (
	"math/rand/v2"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// testFrame has a home with a project in it, and programs called tool and other on PATH.
func testFrame(t *testing.T) Frame {
	home := RealPath(t.TempDir())
	for _, file := range []string{"project/.git/HEAD", "project/sub/file", "bin/tool", "bin/other"} {
		write(t, filepath.Join(home, file), "")
	}
	return NewFrame(home+"/project/sub", []string{"HOME=" + home, "PATH=" + home + "/bin"})
}

func write(t *testing.T, path, content string) {
	t.Helper()
	os.MkdirAll(filepath.Dir(path), 0o755)
	if err := os.WriteFile(path, []byte(content), 0o755); err != nil {
		t.Fatal(err)
	}
}

func stackOf(t *testing.T, f Frame, specs ...Spec) (s Stack) {
	t.Helper()
	for _, spec := range specs {
		layer, err := f.Freeze("", spec)
		if err != nil {
			t.Fatal(err)
		}
		s = s.Meet(layer)
	}
	return s
}

func in(paths ...string) []Place {
	places := []Place{}
	for _, path := range paths {
		places = append(places, Place{"project", path})
	}
	return places
}

func TestFiles(t *testing.T) {
	f := testFrame(t)
	for _, c := range []struct {
		name        string
		fs          FSSpec
		path        string
		read, write Verdict
	}{
		{"only exclusions leave the rest", FSSpec{Deny: in("a")}, "b", Allow, Allow},
		{"deny blocks both", FSSpec{Deny: in("a")}, "a/x", Deny, Deny},
		{"whole components", FSSpec{Deny: in("a")}, "ab", Allow, Allow},
		{"protect blocks writing", FSSpec{Protect: in("a")}, "a", Allow, Deny},
		{"ask is about writing", FSSpec{Ask: in("a")}, "a", Allow, Ask},
		{"an empty list refuses the rest", FSSpec{Read: in()}, "a", Deny, Deny},
		{"only read writes nothing", FSSpec{Read: in(".")}, "a", Allow, Deny},
		{"writable is readable", FSSpec{Write: in("a")}, "a/x", Allow, Allow},
		{"deny beats a narrower allowance", FSSpec{Write: in("a/b"), Deny: in("a")}, "a/b", Deny, Deny},
		{"allow beats ask", FSSpec{Write: in("."), Ask: in("a")}, "a", Allow, Allow},
		{"ask is inside the ceiling", FSSpec{Write: in("b"), Ask: in("a")}, "a", Allow, Ask},
	} {
		s := stackOf(t, f, Spec{FS: &c.fs})
		path := filepath.Join(f.Project, c.path)
		read := s.Decide(Request{Kind: Read, Target: path})
		write := s.Decide(Request{Kind: Write, Target: path})
		if read.Verdict != c.read || write.Verdict != c.write {
			t.Errorf("%s: read %v and write %v, want %v and %v", c.name, read.Verdict, write.Verdict, c.read, c.write)
		}
	}
}

func TestPrograms(t *testing.T) {
	f := testFrame(t)
	tool, other := f.Home+"/bin/tool", f.Home+"/bin/other"
	byName := stackOf(t, f, Spec{Exec: &ExecSpec{Allow: []Target{{Name: "tool"}}}, FS: &FSSpec{Read: in(".")}})
	denying := stackOf(t, f, Spec{Exec: &ExecSpec{Allow: []Target{{Selector: "path"}}, Deny: []Target{{Name: "tool"}}}})
	for _, c := range []struct {
		name    string
		stack   Stack
		request Request
		want    Verdict
	}{
		{"by name", byName, Request{Kind: Exec, Target: tool, Name: "tool"}, Allow},
		{"what may run may be read", byName, Request{Kind: Read, Target: tool}, Allow},
		{"an impostor", byName, Request{Kind: Exec, Target: f.Project + "/tool", Name: "tool"}, Deny},
		{"unlisted", byName, Request{Kind: Exec, Target: other, Name: "other"}, Deny},
		{"by selector", denying, Request{Kind: Exec, Target: other, Name: "other"}, Allow},
		{"denied by name", denying, Request{Kind: Exec, Target: other, Name: "tool"}, Deny},
		{"denied under another name", denying, Request{Kind: Exec, Target: tool, Name: "alias"}, Deny},
	} {
		if got := c.stack.Decide(c.request); got.Verdict != c.want {
			t.Errorf("%s: %s", c.name, got.Reason(c.request))
		}
	}
}

func TestHosts(t *testing.T) {
	f := testFrame(t)
	f.IsRegistry = func(destination string) bool { return destination == "registry.example:443" }
	s := stackOf(t, f, Spec{Net: &NetSpec{Hosts: NameSpec{
		Allow: []string{"Example.ORG", "*.example.net", "localhost:5432", "10.0.0.7:*", Registries},
		Ask:   []string{"*:*"},
		Deny:  []string{"bad.example.net"},
	}}})
	for host, want := range map[string]Verdict{
		"example.org:443":         Allow,
		"EXAMPLE.org.:80":         Allow,
		"example.org:22":          Ask,
		"a.b.example.net:443":     Allow,
		"example.net:443":         Ask,
		"notexample.net:443":      Ask,
		"bad.example.net:443":     Deny,
		"bad.example.net:22":      Deny,
		"registry.example:443":    Allow,
		"registry.example:80":     Ask,
		"127.0.0.1:5432":          Allow,
		"[::1]:5432":              Allow,
		"[::ffff:127.0.0.1]:5432": Allow,
		"localhost:5433":          Deny,
		"app.localhost:80":        Deny,
		"10.0.0.7:22":             Allow,
		"10.0.0.8:80":             Deny,
		"169.254.0.1:80":          Deny,
		"[fe80::1]:80":            Deny,
	} {
		destination, err := Destination(host)
		request := Request{Kind: Connect, Target: destination}
		if got := s.Decide(request); err != nil || got.Verdict != want {
			t.Errorf("%s: %v, %s; want %v", host, err, got.Reason(request), want)
		}
	}
	notHosts := []string{
		"", "a b", "a..b", "http://a", "a:0", "a:70000", "a:b", "*a.org", "a.*", "a/b", "127.1", "0x7f000001",
	}
	for _, bad := range notHosts {
		if CheckHost(bad) == nil {
			t.Errorf("%q passed as a host", bad)
		}
	}
}

func TestIsLocal(t *testing.T) {
	for text, want := range map[string]bool{
		"127.9.9.9":          true,
		"0.0.0.0":            true,
		"10.1.1.1":           true,
		"172.16.0.1":         true,
		"192.168.0.1":        true,
		"169.254.0.1":        true,
		"100.64.0.1":         true,
		"224.0.0.1":          true,
		"255.255.255.255":    true,
		"::":                 true,
		"::1":                true,
		"fd00::1":            true,
		"fe80::1%eth0":       true,
		"::ffff:10.0.0.1":    true,
		"64:ff9b::a00:1":     true,
		"203.0.113.1":        false,
		"2001:db8::1":        false,
		"64:ff9b::cb00:7101": false,
	} {
		if IsLocal(netip.MustParseAddr(text)) != want {
			t.Errorf("IsLocal(%s) is not %v", text, want)
		}
	}
}

func TestPlacesFreeze(t *testing.T) {
	f := testFrame(t)
	os.Symlink(f.Home, f.Project+"/escape")
	os.Symlink("sub", f.Project+"/link")
	s := stackOf(t, f, Spec{FS: &FSSpec{Write: in("link", "later", "escape")}})
	os.Symlink(f.Home+"/bin", f.Project+"/later")
	for path, want := range map[string]Verdict{
		"project/link/x":   Allow,
		"project/later/x":  Deny,
		"project/escape/x": Deny,
	} {
		if got := s.Decide(Request{Kind: Write, Target: RealPath(filepath.Join(f.Home, path))}); got.Verdict != want {
			t.Errorf("%s: %v, want %v", path, got.Verdict, want)
		}
	}
	if notices := s.Layers()[0].Notices; len(notices) != 1 || !strings.Contains(notices[0], "leaves the project") {
		t.Errorf("notices: %q", notices)
	}
}

func TestPathCannotGrantHome(t *testing.T) {
	f := testFrame(t)
	write(t, f.Home+"/.ssh/key", "")
	os.Symlink(f.Home+"/.ssh", f.Project+"/bin")
	f = NewFrame(f.Dir, []string{"HOME=" + f.Home, "PATH=/:" + f.Home + ":" + f.Project + "/bin", "GOROOT=" + f.Home})
	s := stackOf(t, f, Spec{
		FS:   &FSSpec{Read: in()},
		Exec: &ExecSpec{Allow: []Target{{Selector: "path"}, {Selector: "go"}}},
	})
	if s.Decide(Request{Kind: Read, Target: f.Home + "/.ssh/key"}).Verdict != Deny || len(s.Layers()[0].Notices) != 2 {
		t.Errorf("granted %q, with the notices %q", s.Paths(), s.Layers()[0].Notices)
	}
}

func TestFindProject(t *testing.T) {
	home := testFrame(t).Home
	for path, content := range map[string]string{
		".git/HEAD": "", "plain/file": "",
		"tree/.git": "gitdir: ../project/.git/worktrees/tree\r\n", "project/.git/worktrees/tree/HEAD": "",
		"project/.git/worktrees/tree/gitdir": home + "/tree/.git\n", "project/.git/worktrees/tree/commondir": "../..\n",
		"thief/.git":    "gitdir: ../project/.git/worktrees/tree\n",
		"forged/.git":   "gitdir: g\n",
		"forged/g/HEAD": "", "forged/g/gitdir": home + "/forged/.git\n", "forged/g/commondir": home + "\n",
		"project/mod/.git": "gitdir: ../.git/modules/mod\n", "project/.git/modules/mod/HEAD": "",
		"project/.git/modules/mod/config": "[core]\n\tworktree = ../../../mod\n",
	} {
		write(t, filepath.Join(home, path), content)
	}
	for dir, want := range map[string]string{
		".":           "",
		"..":          "",
		"plain":       "/plain",
		"project/sub": "/project /project/.git",
		"thief":       "/thief",
		"forged":      "/forged",
		"tree":        "/tree /project/.git/worktrees/tree /project/.git",
		"project/mod": "/project/mod /project/.git/modules/mod",
	} {
		root, gitDirs := FindProject(filepath.Join(home, dir), home)
		if got := strings.ReplaceAll(strings.Join(append([]string{root}, gitDirs...), " "), home, ""); got != want {
			t.Errorf("in %s: %q, want %q", dir, got, want)
		}
	}
}

var (
	somePaths = []string{".", "a", "a/b", "a/b/c", "ab", "b", "b/a"}
	someHosts = []string{"a.example", "*.example", "*", "*:*", "b.example:22", "localhost:80"}
	someTools = []string{"*", "s", "s/t", "r"}
)

// some returns nil, an empty list or a few of the choices.
func some[T any](r *rand.Rand, choices []T) []T {
	if r.IntN(2) == 0 {
		return nil
	}
	list := []T{}
	for range r.IntN(3) {
		list = append(list, choices[r.IntN(len(choices))])
	}
	return list
}

func randomSpec(r *rand.Rand) (s Spec) {
	places := in(somePaths...)
	targets := []Target{
		{Name: "tool"}, {Selector: "path"}, {Place: places[1], Dir: true}, {Place: places[0], Dir: true},
	}
	if r.IntN(3) > 0 {
		s.FS = &FSSpec{
			Read: some(r, places), Write: some(r, places), Ask: some(r, places),
			Protect: some(r, places), Deny: some(r, places),
		}
	}
	if r.IntN(2) == 0 {
		s.Exec = &ExecSpec{some(r, targets), some(r, targets), some(r, targets)}
	}
	if r.IntN(2) == 0 {
		s.Net = &NetSpec{r.IntN(6) == 0, NameSpec{some(r, someHosts), some(r, someHosts), some(r, someHosts)}}
	}
	if r.IntN(2) == 0 {
		s.MCP = &NameSpec{some(r, someTools), some(r, someTools), some(r, someTools)}
	}
	s.Shell = some(r, []string{"chdir", "detach"})
	return s
}

func someRequests(f Frame) []Request {
	requests := []Request{
		{Kind: Exec, Target: f.Home + "/bin/tool", Name: "tool"},
		{Kind: Exec, Target: f.Home + "/bin/other", Name: "other"},
		{Kind: Detach},
	}
	for _, path := range append(somePaths, "a/x", "..") {
		for _, kind := range []Kind{Read, Write, Exec, Chdir} {
			requests = append(requests, Request{Kind: kind, Target: filepath.Join(f.Project, path)})
		}
	}
	for _, host := range []string{"a.example:443", "b.example:22", "c.other:80", "localhost:80"} {
		requests = append(requests, Request{Kind: Connect, Target: host})
	}
	return append(requests, Request{Kind: Call, Target: "s/t"}, Request{Kind: Call, Target: "r/t"})
}

func TestMeetOnlyNarrowsInAnyOrder(t *testing.T) {
	f := testFrame(t)
	r := rand.New(rand.NewPCG(1, 1))
	seen := map[Verdict]int{}
	for range 500 {
		layers := stackOf(t, f, randomSpec(r), randomSpec(r), randomSpec(r)).Layers()
		var shuffled Stack
		for _, i := range append(r.Perm(3), r.IntN(3)) { // and one of them twice
			shuffled = shuffled.Meet(layers[i])
		}
		for _, request := range someRequests(f) {
			var stack Stack
			least := Allow
			for _, layer := range layers {
				stack = stack.Meet(layer)
				least = min(least, Stack{}.Meet(layer).Decide(request).Verdict)
				if got := stack.Decide(request).Verdict; got != least {
					t.Fatalf("%+v: the meet gives %v, and the least of its layers %v", request, got, least)
				}
			}
			seen[least]++
			if shuffled.Decide(request).Verdict != least {
				t.Fatalf("%+v: the order of layers matters", request)
			}
		}
	}
	if min(seen[Deny], seen[Ask], seen[Allow]) < 300 {
		t.Errorf("the cases are lopsided: %v", seen)
	}
}

func TestJoinWidensButExclusionsWin(t *testing.T) {
	f := testFrame(t)
	r := rand.New(rand.NewPCG(2, 2))
	for range 1000 {
		base := randomSpec(r)
		extension := randomSpec(r)
		joined := stackOf(t, f, base.Join(extension))
		based := stackOf(t, f, base)
		extended := stackOf(t, f, extension)
		for _, request := range someRequests(f) {
			got := joined.Decide(request)
			before := based.Decide(request)
			added := extended.Decide(request)
			excludes := func(d Decision) bool { return slices.Contains([]Cause{Excluded, Protected, Offline}, d.Cause) }
			if (excludes(before) || excludes(added)) && got.Verdict != Deny {
				t.Fatalf("%+v: an exclusion was lost", request)
			}
			if before.Verdict != Deny && got.Verdict == Deny && !excludes(got) {
				t.Fatalf("%+v: narrowed by no exclusion: %s", request, got.Reason(request))
			}
		}
	}
}

func TestRegionsTabulateDecide(t *testing.T) {
	f := testFrame(t)
	r := rand.New(rand.NewPCG(3, 3))
	for range 500 {
		s := stackOf(t, f, randomSpec(r), randomSpec(r))
		regions := s.Regions()
		for _, request := range someRequests(f) {
			region := regions.At(request.Target)
			verdicts := map[Kind]Verdict{Read: region.Read, Write: region.Write, Exec: region.Exec}
			if verdict, tabulated := verdicts[request.Kind]; tabulated && verdict != s.Decide(request).Verdict {
				t.Fatalf("%+v: %v in the table", request, region)
			}
		}
	}
}
