package landing

import (
	"io/fs"

	"github.com/exarch-go/exarch/internal/linediff"
)

// merger puts the user's side of a conflict first.
var merger = linediff.Merger{Labels: [2]string{"the user's version", "this task's version"}}

// merge combines two changes to a file. If they conflict, the result has the conflicts marked, or is nothing
// if the file is not text on all sides.
func merge(m linediff.Merger, base, one, other File) (merged File, isClean bool, err error) {
	switch {
	case other.Same(base) || other.Same(one):
		return one, true, nil
	case one.Same(base):
		return other, true, nil
	case !one.Exists || !other.Exists || base.IsLink() || one.IsLink() || other.IsLink():
		return File{}, false, nil
	}

	mode := one.Mode
	if other.IsExecutable() != base.IsExecutable() {
		mode = withExecutable(mode, other.IsExecutable())
	}
	if other.Hash == base.Hash || other.Hash == one.Hash {
		one.Mode = mode
		return one, true, nil
	}
	if one.Hash == base.Hash {
		other.Mode = mode
		return other, true, nil
	}
	sides, areText, err := texts(base, one, other)
	if !areText {
		return File{}, false, err
	}
	text, isClean := m.Merge(sides[0], sides[1], sides[2])
	return inMemory(mode, []byte(text)), isClean, nil
}

// withExecutable lets a file be run by whoever may read it, or by nobody.
func withExecutable(mode fs.FileMode, isExecutable bool) fs.FileMode {
	const executable, readable = 0o111, 0o444
	if isExecutable {
		return mode | 0o100 | (mode&readable)>>2
	}
	return mode &^ executable
}
