package index

import (
	"iter"
	"slices"
	"strings"
)

// Stages returns the entries for a path: none, one, or the sides of a conflict.
func (index Index) Stages(path string) []Entry {
	stages, _ := cutPath(index.from(path), path)
	return stages
}

// from returns the entries whose paths do not sort before path.
func (index Index) from(path string) []Entry {
	start, _ := slices.BinarySearchFunc(index.Entries, path, func(e Entry, path string) int {
		return strings.Compare(e.Path, path)
	})
	return index.Entries[start:]
}

// cutPath splits off the leading entries that have a path.
func cutPath(entries []Entry, path string) (stages, rest []Entry) {
	end := 0
	for end < len(entries) && entries[end].Path == path {
		end++
	}
	return entries[:end], entries[end:]
}

// A Difference gives the stages of a path in two indexes.
type Difference struct {
	Path     string
	Old, New []Entry
}

// Differences yields the paths for which two indexes do not stage the same thing, in order.
func Differences(old, new Index) iter.Seq[Difference] {
	return func(yield func(Difference) bool) {
		olds, news := old.Entries, new.Entries
		for len(olds) > 0 || len(news) > 0 {
			var next Difference
			if len(news) == 0 || (len(olds) > 0 && olds[0].Path < news[0].Path) {
				next.Path = olds[0].Path
			} else {
				next.Path = news[0].Path
			}
			next.Old, olds = cutPath(olds, next.Path)
			next.New, news = cutPath(news, next.Path)
			if !slices.EqualFunc(next.Old, next.New, Same) && !yield(next) {
				return
			}
		}
	}
}

// Replace gives paths new stages. It passes over, and returns, each path that would make one name both a file and a
// directory.
func (index *Index) Replace(stages map[string][]Entry) (clashing map[string]bool) {
	var rest Index
	for _, entry := range index.Entries {
		if _, replaced := stages[entry.Path]; !replaced {
			rest.Entries = append(rest.Entries, entry)
		}
	}
	clashing = map[string]bool{}
	var added []Entry
	for path, entries := range stages {
		// The sides of a conflict may clash, since that can be what the conflict is about.
		if len(entries) == 1 && entries[0].stage() == 0 && rest.clashesWith(path) {
			clashing[path] = true
			entries = index.Stages(path)
		}
		added = append(added, entries...)
	}
	index.Entries = append(rest.Entries, added...)
	slices.SortFunc(index.Entries, compare)
	return clashing
}

func (index Index) clashesWith(path string) bool {
	// In a sparse index, a path that ends in a slash stands for all that is below it.
	name := strings.TrimSuffix(path, "/")
	for _, below := range index.from(name + "/") {
		if !strings.HasPrefix(below.Path, name+"/") {
			break
		}
		if below.stage() == 0 {
			return true
		}
	}
	for end := range len(path) {
		if path[end] == '/' && (index.isMerged(path[:end]) || index.isMerged(path[:end+1])) {
			return true
		}
	}
	return false
}

func (index Index) isMerged(path string) bool {
	stages := index.Stages(path)
	return len(stages) > 0 && stages[0].stage() == 0
}
