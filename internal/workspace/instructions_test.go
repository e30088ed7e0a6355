package workspace

import "testing"

func TestDeeperInstructionsComeHoweverAFileIsTouched(t *testing.T) {
	b := newBench(t, map[string]string{
		".git/HEAD":           "",
		".gitignore":          "dep\n",
		"a/b/.larb/AGENTS.md": "deep",
		"a/b/f":               "x\n",
		"dep/AGENTS.md":       "theirs",
		"dep/f":               "x",
		"change.sh":           "echo y >> a/b/f",
	})
	const want = "\n## a/b/.larb/AGENTS.md\ndeep\n"
	b.ws.Instructions(t.Context(), b.path("."), 0)
	_, err := b.ws.Checkpoints.BeginTask("touch")
	b.must(err)
	for _, source := range []string{
		"view-text a/b/f 1 2", "cat a/b/f", "sed -i s/x/z/ a/b/f", "from-string < a/b/f", "echo new > a/b/g",
		"sh -c 'cd a; head b/f'", "sh change.sh", "grep -r z a/b", "within [dir: a/b] { ls }",
	} {
		b.caller.ForgetInstructions()
		b.run("cat dep/f; ls a; echo a/b/missing")
		if text, _ := b.caller.TakeInstructions(); text != "" {
			t.Errorf("got %q too soon", text)
		}
		b.work(source)
		if text, _ := b.caller.TakeInstructions(); text != want {
			t.Errorf("%s brings %q", source, text)
		}
	}
}
