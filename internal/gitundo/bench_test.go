package gitundo

import (
	"fmt"
	"testing"
)

// large makes a repository with 100,000 staged files and 10,000 branches, each of which has an object of its own.
const large = `
	awk 'BEGIN {
		for (i = 1; i <= 100000; i++) printf "blob\nmark :%d\ndata <<END\n%d\nEND\n", i, i
		printf "commit refs/heads/main\ncommitter a <a> 1 +0000\ndata 0\n"
		for (i = 1; i <= 100000; i++) printf "M 644 :%d src/dir%d/file%d\n", i, i % 1000, i
		for (i = 1; i <= 10000; i++) printf "commit refs/heads/b/%d\ncommitter a <a> %d +0000\ndata 0\n", i, i
	}' | git fast-import --quiet
	git read-tree main
`

// BenchmarkUndo times Plan and Apply. The redo between two rounds is not timed.
func BenchmarkUndo(b *testing.B) {
	for _, test := range []struct{ name, setUp, task string }{
		{"small", staged, "save a x"},
		{"large-commit", large + "git pack-refs --all", "save a x"},
		{"large-commit-loose", large, "save a x"},
		{"large-all-removed", large + "git pack-refs --all", `git read-tree --empty
			git for-each-ref --format='delete %(refname)' refs/heads/b | git update-ref --stdin`},
	} {
		for _, f := range formats(b) {
			if f.name != "plain" && f.name != "reftable" {
				continue
			}
			b.Run(fmt.Sprint(test.name, "/", f.name), func(b *testing.B) {
				l := newLab(b, f)
				l.user(test.setUp)
				l.task(test.task)
				l.bursts = nil
				for b.Loop() {
					done, err := l.git.Apply(b.Context(), l.plan(), keepName)
					b.StopTimer()
					must(b, err)
					l.expect("left", reasons(done)+reasons(l.redo(done)), "")
					b.StartTimer()
				}
			})
		}
	}
}
