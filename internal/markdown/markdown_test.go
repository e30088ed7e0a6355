package markdown

import (
	"fmt"
	"testing"
)

func TestMentions(t *testing.T) {
	for text, want := range map[string]string{
		"See @a.md, then (@b/c).":               "[[a.md, a.md] [b/c). b/c]]",
		"- **@a#top** [@b](b)":                  "[[a#top** a] [b](b) b]]",
		`@my\ notes.md`:                         "[[my notes.md]]",
		"me@a.test `@a` `` ` @b `` @":           "[]",
		"````\n```\n@a\n```\n````\n@b\n~~~\n@c": "[[b]]",
	} {
		if got := fmt.Sprint(Mentions(text)); got != want {
			t.Errorf("%q: got %s", text, got)
		}
	}
}

func TestWithoutComments(t *testing.T) {
	const kept = "a <!-- b -->\n```\n<!-- c -->\n```\n<!-- open"
	if got := WithoutComments("<!-- one\n@two -->\n" + kept); got != kept {
		t.Errorf("got %q", got)
	}
}

func FuzzBlocksLoseNothing(f *testing.F) {
	f.Add("a\n```!\nb\n```\n<!-- c -->@d `e`\n~~~")
	f.Fuzz(func(t *testing.T, text string) {
		joined := ""
		for block := range Blocks(text) {
			joined += block.Text
		}
		Mentions(WithoutComments(text))
		if joined != text {
			t.Errorf("%q became %q", text, joined)
		}
	})
}
