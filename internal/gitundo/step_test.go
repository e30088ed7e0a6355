package gitundo

import "testing"

func TestDescribe(t *testing.T) {
	const one, two = "1a2b3c4d5e", "5d6e7f8a9b"
	for want, step := range map[string]Step{
		"move branch main from 1a2b3c4 to 5d6e7f8": {Ref: &RefMove{Name: "refs/heads/main", From: one, To: two}},
		"move HEAD from 1a2b3c4 to branch x":       {Ref: &RefMove{Name: "HEAD", From: one, To: "ref: refs/heads/x"}},
		"remove tag v1, at 1a2b3c4":                {Ref: &RefMove{Name: "refs/tags/v1", From: one}},
		"restore the stash (+1, to 1 entry)":       {Stash: &StashMove{To: Stash{Entries: []StashEntry{{}}}}},
		`restore 1 entry of the index ("\x1b[2J")`: {Index: &IndexMove{Entries: []EntryMove{{Path: "\x1b[2J"}}}},
	} {
		if got := step.Describe(); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
