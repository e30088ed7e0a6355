package workspace

import (
	"errors"
	"hash/fnv"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/aymanbagabas/go-udiff"
)

// A lineHash names a line of a file. It is written as a letter and five letters
// or digits, so that ral never reads one as a number.
type lineHash uint32

const (
	hashesPerLetter = 36 * 36 * 36 * 36 * 36
	firstHash       = 10 * hashesPerLetter
	hashCount       = 26 * hashesPerLetter
)

func (h lineHash) String() string { return strconv.FormatUint(uint64(h), 36) }

func hashOf(text string, salt ...uint32) lineHash {
	h := fnv.New64a()
	h.Write([]byte(text))
	sum := h.Sum64()
	for _, n := range append(salt, 0) {
		sum = (sum ^ uint64(n)) * 0x9e3779b97f4a7c15
		sum ^= sum >> 29
	}
	return lineHash(firstHash + sum%hashCount)
}

// lineHashes names the lines of the files that have been viewed or edited by hash.
//
// Content alone cannot tell one closing brace from another, and content with its
// surroundings changes when a neighbour does. So a line is named once, and keeps
// its name through every change to the rest of the file. A name is never given
// twice. First names come from the content, so another process gives the same
// ones to the same file.
type lineHashes struct {
	mu    sync.Mutex
	files map[string]*namedFile // by real path
}

type namedFile struct {
	text   string
	hashes []lineHash // never changed in place
	// given has every hash that the file has had, and where its line last was.
	given map[lineHash]int32
}

func splitLines(text string) []string {
	return slices.Collect(strings.Lines(strings.TrimPrefix(text, bom)))
}

// of gives the hash of each of a document's lines.
func (l *lineHashes) of(doc *document) ([]lineHash, error) {
	if strings.Count(doc.text, "\n") > maxHits {
		return nil, errors.New("it has over a million lines; use view-text and edit-replace")
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.files == nil {
		l.files = map[string]*namedFile{}
	}
	if l.files[doc.real] == nil {
		l.files[doc.real] = &namedFile{given: map[lineHash]int32{}}
	}
	f := l.files[doc.real]
	f.become(doc.text)
	return f.hashes, nil
}

// follow carries a file's hashes, if it has any, through an edit.
func (l *lineHashes) follow(path, before, after string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if f := l.files[path]; f != nil {
		f.become(before)
		f.become(after)
	}
}

// set gives a file its new text, with the hash of each line that was kept, and 0 for the rest.
func (l *lineHashes) set(path, text string, kept []lineHash) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.files[path].name(text, splitLines(text), kept)
}

// lastAt gives where the line of a hash last was.
func (l *lineHashes) lastAt(path string, h lineHash) (at int, known bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	last, known := l.files[path].given[h]
	return int(last), known
}

// become finds the lines that a new text has kept, whatever their endings.
func (f *namedFile) become(text string) {
	if text == f.text {
		return
	}
	plain := func(lines []string) string {
		var b strings.Builder
		for _, line := range lines {
			b.WriteString(withoutEnding(line) + "\n")
		}
		return b.String()
	}
	lines := splitLines(text)
	kept := make([]lineHash, 0, len(lines))
	old := plain(splitLines(f.text))
	rest := f.hashes
	done := 0
	if old != "" {
		for _, e := range udiff.Lines(old, plain(lines)) {
			same := strings.Count(old[done:e.Start], "\n")
			kept = append(append(kept, rest[:same]...), make([]lineHash, strings.Count(e.New, "\n"))...)
			rest = rest[same+strings.Count(old[e.Start:e.End], "\n"):]
			done = e.End
		}
	}
	f.name(text, lines, append(kept, rest...))
}

// name gives hashes to the lines that have none. A line that is like no other is
// named by its text. One that has twins is also named by the nearest such line
// above, and by its place among its twins below that.
func (f *namedFile) name(text string, lines []string, kept []lineHash) {
	hashes := make([]lineHash, len(lines))
	copy(hashes, kept)
	twins := make(map[string]int32, len(lines))
	for i, line := range lines {
		lines[i] = withoutEnding(line)
		twins[lines[i]]++
	}
	type group struct {
		anchor lineHash
		text   string
	}
	groups := make([]group, len(lines))
	places := make([]uint32, len(lines))
	sizes := map[group]uint32{}
	var anchor lineHash
	for i, line := range lines {
		if twins[line] == 1 {
			anchor = hashOf(line)
		} else {
			groups[i] = group{anchor, line}
			sizes[groups[i]]++
			places[i] = sizes[groups[i]]
		}
	}
	for i, line := range lines {
		for try := uint32(0); hashes[i] == 0; try++ {
			h := hashOf(line, try)
			if places[i] > 0 {
				h = hashOf(line, try, uint32(groups[i].anchor), places[i], sizes[groups[i]])
			}
			if _, taken := f.given[h]; !taken {
				hashes[i] = h
			}
		}
		f.given[hashes[i]] = int32(i)
	}
	f.text = text
	f.hashes = hashes
}
