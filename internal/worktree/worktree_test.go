package worktree

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/sandbox/guard"
	"github.com/exarch-go/exarch/sandbox/warden"
)

func TestMain(m *testing.M) {
	warden.Main()
	m.Run()
}

// A pair is a repository and a copy of it.
type pair struct {
	*testing.T
	Git
	source, copy string
}

func (p pair) sh(dir, script string) string {
	p.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir = dir
	cmd.Env = p.Env
	out, err := cmd.CombinedOutput()
	if err != nil {
		p.Fatalf("%v\n%s", err, out)
	}
	return string(out)
}

const commit = "git add -A; git -c user.name=test -c user.email=test@example.org commit -qm start"

func newPair(t *testing.T, setup string) pair {
	if _, err := exec.LookPath("git"); err != nil {
		t.Skip("needs git")
	}
	env := []string{"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir(), "TMPDIR=" + t.TempDir()}
	w := guard.Own(env)
	t.Cleanup(func() { w.Close() })
	p := pair{T: t, Git: Git{World: w, Env: env}, source: t.TempDir(), copy: filepath.Join(t.TempDir(), "a copy")}
	p.sh(p.source, "git init -q; "+setup)
	if err := p.Copy(t.Context(), p.source, p.copy); err != nil {
		t.Fatal(err)
	}
	return p
}

// listing is every file outside .git, with its mode and content.
func (p pair) listing(dir string) string {
	return p.sh(dir, `find . -name .git -prune -o -type f -exec cksum {} + -o -type l -print | sort
		find . -name .git -prune -o -type f -perm -u+x -print`)
}

func TestMergeCarriesEveryKindOfChange(t *testing.T) {
	for name, setup := range map[string]string{"committed": commit, "no commit yet": "true"} {
		t.Run(name, func(t *testing.T) {
			p := newPair(t, `mkdir d; printf 'a\r\nb\r\n' > crlf; echo x > d/old; echo x > gone; `+setup)
			p.sh(p.copy, `printf 'a\r\nB \r\n' > crlf; mv d/old 'néw name'; rmdir d; echo now a file > d
				rm gone; printf '\0\1' > bin; chmod +x bin; ln -s crlf link`)
			index := p.sh(p.source, "git ls-files -s")
			_, err := p.Merge(t.Context(), p.source, p.copy)
			if err != nil || p.listing(p.source) != p.listing(p.copy) {
				t.Fatalf("%v\n%s\nwant\n%s", err, p.listing(p.source), p.listing(p.copy))
			}
			changed, err := p.Changed(t.Context(), p.copy)
			if changed || err != nil || p.sh(p.source, "git ls-files -s") != index {
				t.Errorf("changed: %v, %v; or the user's index moved", changed, err)
			}
			// A second merge brings only what is new.
			p.sh(p.source, "echo mine > d")
			p.sh(p.copy, "echo more > more")
			paths, err := p.Merge(t.Context(), p.source, p.copy)
			if err != nil || !slices.Equal(paths, []string{"more"}) {
				t.Errorf("got %q, %v", paths, err)
			}
		})
	}
}

func TestAFailedMergeChangesNothing(t *testing.T) {
	for name, c := range map[string]struct{ ours, theirs, want string }{
		"same line":       {"echo ours > f", "echo theirs > f", "conflict with yours, so nothing was merged: f"},
		"both add":        {"echo ours > g", "echo theirs > g", "nothing was merged: g"},
		"we removed it":   {"rm f", "echo theirs > f", "nothing was merged"},
		"they removed it": {"echo ours > f", "rm f", "nothing was merged"},
		"an ignored file": {
			ours:   "echo g > .git/info/exclude; echo precious > g",
			theirs: "echo theirs > g",
			want:   "nothing was merged: g",
		},
		"an ignored tree": {
			ours:   "echo g > .git/info/exclude; mkdir g; echo precious > g/f",
			theirs: "echo theirs > g",
			want:   "nothing was merged: g",
		},
		"an ignored step": {
			ours:   "echo g > .git/info/exclude; echo precious > g",
			theirs: "mkdir g; echo theirs > g/f",
			want:   "nothing was merged: g",
		},
	} {
		t.Run(name, func(t *testing.T) {
			p := newPair(t, "echo base > f; "+commit)
			p.sh(p.source, c.ours)
			p.sh(p.copy, "echo harmless > a; "+c.theirs)
			before := p.listing(p.source)
			_, err := p.Merge(t.Context(), p.source, p.copy)
			if err == nil || !strings.Contains(err.Error(), c.want) || p.listing(p.source) != before {
				t.Errorf("got %v\n%s", err, p.listing(p.source))
			}
		})
	}
}

func TestMergeKeepsToTheGrant(t *testing.T) {
	p := newPair(t, "echo base > f; "+commit)
	p.sh(p.copy, "echo harmless > a; echo theirs > f")
	before := p.listing(p.source)
	protected := []grant.Place{{Anchor: "cwd", Path: "f"}}
	w, err := p.World.Narrow(grant.Spec{FS: &grant.FSSpec{Protect: protected}}, p.source)
	if err != nil {
		t.Fatal(err)
	}
	_, err = Git{World: w, Env: p.Env}.Merge(t.Context(), p.source, p.copy)
	if !errors.Is(err, os.ErrPermission) || p.listing(p.source) != before {
		t.Errorf("got %v\n%s", err, p.listing(p.source))
	}
}

func TestAMergeThatFailsMidwayIsTakenBack(t *testing.T) {
	p := newPair(t, "echo base > a; echo base > z; "+commit)
	p.sh(p.source, "echo 'z filter=picky' > .git/info/attributes; "+
		"git config filter.picky.smudge 'grep -v theirs'; git config filter.picky.clean cat; "+
		"git config filter.picky.required true")
	p.sh(p.copy, "echo theirs > a; echo new > b; echo theirs > z")
	before := p.listing(p.source)
	_, err := p.Merge(t.Context(), p.source, p.copy)
	if err == nil || !strings.HasPrefix(err.Error(), "nothing was merged") || p.listing(p.source) != before {
		t.Errorf("got %v\n%s\nwant\n%s", err, p.listing(p.source), before)
	}
}

func TestMergeInASHA256Repository(t *testing.T) {
	p := newPair(t, "rm -rf .git; git init -q --object-format=sha256; echo base > f; "+commit)
	p.sh(p.copy, "echo theirs > f")
	if paths, err := p.Merge(t.Context(), p.source, p.copy); err != nil || !slices.Equal(paths, []string{"f"}) {
		t.Errorf("got %q, %v", paths, err)
	}
}

func TestACopyCannotChooseItsConfig(t *testing.T) {
	p := newPair(t, "echo base > f; "+commit)
	p.sh(p.copy, `cp -R .git ../other; git config -f ../other/config filter.x.clean 'touch ../ran; cat'
		git config filter.x.clean 'touch ../ran; cat'; git gc -q
		echo ../../other > .git/commondir; echo '* filter=x' > .gitattributes; echo theirs > f`)
	_, err := p.Merge(t.Context(), p.source, p.copy)
	if err != nil {
		t.Fatal(err)
	}
	if _, err := os.Stat(filepath.Join(p.copy, "..", "ran")); err == nil {
		t.Error("the copy's filter ran")
	}
}
