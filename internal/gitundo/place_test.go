package gitundo

import (
	"path/filepath"
	"strings"
	"testing"
)

func TestLocate(t *testing.T) {
	l := newLab(t, plain)
	l.user("git init --bare bare; mkdir -p .git/modules/deps/refs; touch .git/modules/deps/refs/HEAD")
	for name, want := range map[string]Place{
		".git":                           {},
		"src/refs/heads/main":            {},
		".git/config":                    {GitDir: ".git"},
		".git/MERGE_HEAD":                {GitDir: ".git"},
		".git/refs/heads/main.lock":      {".git", InPart, Refs},
		".git/logs/refs/stash":           {".git", InPart, Refs},
		".git/sharedindex.12":            {".git", InPart, Index},
		".git/logs/refs/heads/main":      {GitDir: ".git", Role: Kept},
		".git/objects/pack/pack-1.pack":  {GitDir: ".git", Role: Kept},
		".git/objects/12/tmp_obj_x":      {GitDir: ".git", Role: Untouched},
		".git/refs/remotes/origin/main":  {GitDir: ".git", Role: Untouched},
		".git/worktrees/x/index":         {".git/worktrees/x", InPart, Index},
		".git/modules/deps/refs/refs/me": {".git/modules/deps/refs", InPart, Refs},
		"bare/packed-refs":               {"bare", InPart, Refs},
		"bare/tmp_exarch.new":            {GitDir: "bare", Role: Untouched},
	} {
		got, ok := Locate(l.path(name), false)
		got.GitDir = filepath.ToSlash(strings.TrimPrefix(got.GitDir, l.path("")+separator))
		if got != want || ok != (want.GitDir != "") {
			t.Errorf("%s: got %+v, %t; want %+v", name, got, ok, want)
		}
	}
}
