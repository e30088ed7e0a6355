package push

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
)

var (
	zero = strings.Repeat("0", 40)
	one  = strings.Repeat("1", 40)
	move = zero + " " + one + " "
)

func list(lines ...string) (text string) {
	for _, line := range lines {
		text += packet(line)
	}
	return text + Flush
}

func TestRequestsThatAServerCouldReadOtherwiseAreRefused(t *testing.T) {
	for name, text := range map[string]string{
		"a ref that leaves its pattern": list(move + "refs/heads/agent/../main"),
		"a short name":                  list(move + "HEAD"),
		"a line break":                  list(move + "refs/heads/a\n" + move + "refs/heads/main"),
		"late capabilities":             list(move+"refs/heads/a", move+"refs/heads/b\x00push-options"),
		"one ref twice":                 list(move+"refs/heads/a", move+"refs/heads/a"),
		"a certificate":                 list("push-cert\x00 report-status"),
		"a delimiter":                   "0001" + list(move+"refs/heads/a"),
		"a signed length":               "+063" + move + "refs/heads/a" + Flush,
		"no end":                        packet(move + "refs/heads/a"),
	} {
		if request, err := ReadRequest(strings.NewReader(text)); err == nil {
			t.Errorf("%s: got %+v", name, request)
		}
	}

	odd := list(move + "refs/heads/a\x00 atomic push-options=x x\tpush-options")
	request, err := ReadRequest(strings.NewReader(odd))
	if err != nil || strings.Contains(request.Encode(), "push-options") {
		t.Fatalf("an odd capability was kept: %+v, %v", request, err)
	}
	if request.Check(Tips{"refs/heads/a": one}) == nil {
		t.Error("a branch that exists passed for a new one")
	}
}

// What the server is sent must mean just what was judged.
func FuzzRequest(f *testing.F) {
	f.Add(list("shallow "+one, move+"refs/heads/a\x00 report-status push-options", one+" "+zero+" refs/tags/v") +
		list("ci.skip") + "PACK")
	f.Add(list("# service=git-receive-pack\n") + list(one+" refs/heads/main\x00atomic\n"))
	f.Fuzz(func(t *testing.T, text string) {
		ReadTips(strings.NewReader(text))
		request, err := ReadRequest(strings.NewReader(text))
		if err != nil {
			return
		}
		sent := strings.NewReader(request.Encode())
		again, err := ReadRequest(sent)
		if err != nil || sent.Len() > 0 || !reflect.DeepEqual(again, request) {
			t.Fatalf("%+v was sent as %+v, %v", request, again, err)
		}
		if err := readList(strings.NewReader(request.Rejection(text)), 2*maxUpdates, func(string) error {
			return nil
		}); err != nil {
			t.Fatal(err)
		}
	})
}

// commits are those of a repository, by id.
type commits map[string]string

func (c commits) add(time int, parents ...string) (id string) {
	text := "tree " + one + "\n"
	for _, parent := range parents {
		text += "parent " + parent + "\n"
	}
	return c.store(fmt.Sprintf("%scommitter A <a@b> %d +0000\n\nnumber %d\n", text, time, len(c)))
}

func (c commits) store(text string) (id string) {
	id = idOf("commit", []byte(text), len(one))
	c[id] = text
	return id
}

func (c commits) history() *History {
	return NewHistory(func(id string) (string, []byte) { return "commit", []byte(c[id]) })
}

func TestAncestryDoesNotDependOnDates(t *testing.T) {
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		c := commits{}
		var ids []string
		ancestors := map[string][]string{}
		for range 25 {
			var parents, reached []string
			for range min(len(ids), random.IntN(3)) {
				parents = append(parents, ids[len(ids)-1-random.IntN(min(len(ids), 4))])
				reached = append(reached, ancestors[parents[len(parents)-1]]...)
			}
			id := c.add(random.IntN(10), parents...)
			ids = append(ids, id)
			ancestors[id] = slices.Compact(slices.Sorted(slices.Values(append(reached, id))))
		}

		u := Update{Old: ids[random.IntN(len(ids))], New: ids[len(ids)-1], Ref: "refs/heads/a"}
		if forced := c.history().IsForced(u); forced == slices.Contains(ancestors[u.New], u.Old) {
			t.Fatalf("seed %d: forced is %v", seed, forced)
		}
		listed := c.history().between([]string{u.Old}, u.New).commits
		for _, id := range ancestors[u.New] {
			isListed := slices.ContainsFunc(listed, func(c *commit) bool { return c.id == id })
			if !isListed && !slices.Contains(ancestors[u.Old], id) {
				t.Fatalf("seed %d: a new commit is not listed", seed)
			}
		}
	}
}

func TestOnlyTrueParentsCount(t *testing.T) {
	c := commits{}
	old := c.add(1)
	late := c.store("tree " + one + "\ncommitter A <a@b> 2 +0000\nparent " + old + "\n\nlate\n")
	forged := c.add(2)
	c[forged] = c[c.add(2, old)]
	for _, tip := range []string{late, forged, c.add(3, forged)} {
		if !c.history().IsForced(Update{Old: old, New: tip, Ref: "refs/heads/a"}) {
			t.Errorf("this passed for a descendant:\n%s", c[tip])
		}
	}
	shown := c.history().Describe(Update{Old: zero, New: c.add(3, forged), Ref: "refs/heads/a"}, nil)
	if !strings.Contains(shown[len(shown)-1], "cannot show") {
		t.Errorf("a commit was hidden in silence: %q", shown)
	}
}
