package acp

import "testing"

func TestHunksBecomeTextsBeforeAndAfter(t *testing.T) {
	const unified = `--- a
+++ a
@@ -1,2 +1,2 @@
 one
--- two
+++ 2
@@ -9 +9,2 @@
 @@ nine
+ten
\ No newline at end of file
`
	got := diffs("/p/a", unified)
	want := [][2]string{{"one\n-- two\n", "one\n++ 2\n"}, {"@@ nine\n", "@@ nine\nten\n"}}
	if len(got) != len(want) {
		t.Fatalf("got %d hunks", len(got))
	}
	for i, hunk := range got {
		if pair := [2]string{*hunk.Diff.OldText, hunk.Diff.NewText}; pair != want[i] {
			t.Errorf("hunk %d is %q", i, pair)
		}
	}
}

func TestTextCannotLeaveItsFence(t *testing.T) {
	if got := fenced("", "a\n````\n![](http://x)\n"); got != "`````\na\n````\n![](http://x)\n`````\n" {
		t.Errorf("%q", got)
	}
}
