package grant

import (
	"strings"
	"testing"
)

func TestALayerThatLimitsAnythingLendsNothingUnlessItSaysSo(t *testing.T) {
	asks := &NameSpec{Allow: []string{}, Ask: []string{"*"}}
	base := Spec{Push: asks, Outside: asks}
	narrow := Spec{FS: &FSSpec{Deny: []Place{{Anchor: "cwd", Path: "secrets"}}}}
	cases := map[string]struct {
		specs         []Spec
		push, outside Verdict
	}{
		"no limits":           {[]Spec{{}}, Allow, Allow},
		"the base":            {[]Spec{base}, Ask, Ask},
		"a limit":             {[]Spec{base, narrow}, Deny, Deny},
		"a limit that lends":  {[]Spec{base, narrow.Lending()}, Ask, Ask},
		"one passed on":       {[]Spec{base, {Outside: &NameSpec{Allow: []string{"*"}}}}, Deny, Ask},
		"joined to a limit":   {[]Spec{narrow.Join(Spec{Push: &NameSpec{Allow: []string{"main"}}})}, Allow, Deny},
		"an exclusion joined": {[]Spec{narrow.Join(Spec{Push: &NameSpec{Deny: []string{"other"}}})}, Deny, Deny},
		"joined to no limits": {[]Spec{Spec{}.Join(Spec{Push: &NameSpec{Deny: []string{"other"}}})}, Allow, Deny},
	}
	for name, c := range cases {
		stack := stackOf(t, testFrame(t), c.specs...)
		push := stack.Verdict(Push, "refs/heads/main")
		outside := stack.Decide(Request{Kind: Outside, Args: []string{"gh"}}).Verdict
		if push != c.push || outside != c.outside {
			t.Errorf("%s: push is %s and outside %s, want %s and %s", name, push, outside, c.push, c.outside)
		}
	}
}

func TestPatternsOfBranches(t *testing.T) {
	stack := stackOf(t, testFrame(t), Spec{Push: &NameSpec{
		Allow: []string{"agent/*", "fix", "*-wip", "refs/tags/v*", "a*a"},
		Ask:   []string{"*"},
		Deny:  []string{"agent/keep*"},
	}})
	for ref, want := range map[string]Verdict{
		"refs/heads/agent/x": Allow, "refs/heads/agent/x/y": Allow, "refs/heads/fix": Allow, "refs/heads/x-wip": Allow,
		"refs/tags/v1": Allow, "refs/heads/aa": Allow, "refs/heads/agent/keeper": Deny,
		"refs/heads/fixed": Ask, "refs/heads/my/fix": Ask, "refs/tags/fix": Ask, "refs/tags/x-wip": Ask,
		"refs/heads/agent": Ask, "refs/heads/a": Ask, "refs/for/main": Ask,
	} {
		if got := stack.Verdict(Push, ref); got != want {
			t.Errorf("%s: got %s, want %s", ref, got, want)
		}
	}
}

func TestRulesForCommandsOutside(t *testing.T) {
	stack := stackOf(t, testFrame(t), Spec{Outside: &NameSpec{
		Allow: []string{"gh pr view", "gh issue view --json", "kubectl get --context dev", "kubectl apply --dry-run"},
		Ask:   []string{"*"},
		Deny:  []string{"gh auth token"},
	}})
	for command, want := range map[string]Verdict{
		"gh pr view":                     Allow,
		"gh pr view 12":                  Allow,
		"gh issue view 3 --json title":   Allow,
		"gh issue view --json=title 3":   Allow,
		"kubectl get pods --context dev": Allow,
		"kubectl get --context=dev pods": Allow,

		"gh pr":                      Ask,
		"gh pr viewer":               Ask,
		"./gh pr view":               Ask,
		"gh pr view --web":           Ask,
		"gh pr view 12 -Rother/repo": Ask,
		"gh --repo x pr view":        Ask,
		"gh pr view -- 12":           Ask,
		"gh pr view https://elsewhere.test/a/b/pull/1": Ask,
		"gh issue view 3 --json title --repo x":        Ask,
		"kubectl get pods":                             Ask,
		"kubectl get --context prod":                   Ask,
		"kubectl get --context dev --context prod":     Ask,
		"kubectl apply x":                              Ask,

		"gh auth token":                  Deny,
		"/usr/bin/gh auth -h host token": Deny,
	} {
		if got := stack.Decide(Request{Kind: Outside, Args: strings.Fields(command)}).Verdict; got != want {
			t.Errorf("%s: got %s, want %s", command, got, want)
		}
	}
}

func TestRemotesAdmitOnlyFetching(t *testing.T) {
	remotes := Spec{Net: &NetSpec{Hosts: NameSpec{Allow: []string{Remotes}, Ask: []string{"*:*"}}}}
	excluded := Spec{Net: &NetSpec{Hosts: NameSpec{Deny: []string{"forge.test"}}}}
	listed := Spec{Net: &NetSpec{Hosts: NameSpec{Allow: []string{"other.test"}}}}
	for _, c := range []struct {
		specs          []Spec
		fetch, connect Verdict
	}{
		{[]Spec{remotes}, Allow, Ask},
		{[]Spec{remotes, excluded}, Deny, Deny},
		{[]Spec{remotes, listed}, Deny, Deny},
		{[]Spec{remotes, {Net: &NetSpec{Offline: true}}}, Deny, Deny},
	} {
		stack := stackOf(t, testFrame(t), c.specs...)
		fetch := stack.Verdict(Fetch, "forge.test:22")
		connect := stack.Verdict(Connect, "forge.test:22")
		if fetch != c.fetch || connect != c.connect {
			t.Errorf("%+v: fetch is %s and connect %s", c.specs[len(c.specs)-1].Net, fetch, connect)
		}
	}
}
