package workspace

import (
	"errors"
	"hash/fnv"
	"strconv"
	"strings"
	"sync"

	"github.com/aymanbagabas/go-udiff"
)

// A lineHash names a line of a file. It is written as a letter and five letters
// or digits, so that ral never reads one as a number.
type lineHash uint32

const (
	hashBase        = 36
	hashesPerLetter = hashBase * hashBase * hashBase * hashBase * hashBase
	firstHash       = 10 * hashesPerLetter // "a00000"
	hashCount       = 26 * hashesPerLetter
)

// String returns the hash as the agent sees it.
func (h lineHash) String() string { return strconv.FormatUint(uint64(h), hashBase) }

// parseHash is the opposite of String. What is no hash gives one that names no line.
func parseHash(written string) lineHash {
	number, _ := strconv.ParseUint(written, hashBase, 32)
	return lineHash(number)
}

// hashOf mixes a line's text with numbers that tell it from other lines.
func hashOf(text string, salt ...uint32) lineHash {
	const goldenRatio = 0x9e3779b97f4a7c15 // the usual multiplier for spreading bits
	hasher := fnv.New64a()
	hasher.Write([]byte(text))
	sum := hasher.Sum64()
	for _, number := range append(salt, 0) {
		sum = (sum ^ uint64(number)) * goldenRatio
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
	files map[string]*hashedFile // by real path
}

type hashedFile struct {
	text   string
	hashes []lineHash // never changed in place
	// lastIndex has every hash that the file has had, and the index at which its line last was.
	lastIndex map[lineHash]int32
}

// of returns the hash of each of a document's lines.
func (l *lineHashes) of(doc *document) ([]lineHash, error) {
	if strings.Count(doc.text, "\n") > maxResults {
		return nil, errors.New("it has over a million lines; use view-text and edit-replace")
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.files == nil {
		l.files = map[string]*hashedFile{}
	}
	file := l.files[doc.real]
	if file == nil {
		file = &hashedFile{lastIndex: map[lineHash]int32{}}
		l.files[doc.real] = file
	}
	file.update(doc.text)
	return file.hashes, nil
}

// follow carries a file's hashes, if it has any, through an edit.
func (l *lineHashes) follow(path, before, after string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if file := l.files[path]; file != nil {
		file.update(before)
		file.update(after)
	}
}

// set gives a file its new text, with the hash of each line that was kept, and 0 for the rest.
func (l *lineHashes) set(path, text string, kept []lineHash) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.files[path].assign(text, bareLines(text), kept)
}

// lastIndex returns the index at which the line with a hash last was.
func (l *lineHashes) lastIndex(path string, hash lineHash) (at int, known bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	last, known := l.files[path].lastIndex[hash]
	return int(last), known
}

// bareLines returns a file's lines without their endings.
func bareLines(text string) []string {
	lines := splitLines(text)
	for i, line := range lines {
		lines[i] = withoutEnding(line)
	}
	return lines
}

// joinLines ends every line with LF.
func joinLines(lines []string) string {
	if len(lines) == 0 {
		return ""
	}
	return strings.Join(lines, "\n") + "\n"
}

// update moves to a new text. The lines that a diff finds unchanged, whatever their endings, keep their hashes.
func (f *hashedFile) update(text string) {
	if text == f.text {
		return
	}
	lines := bareLines(text)
	old := joinLines(bareLines(f.text))
	if old == "" {
		f.assign(text, lines, nil)
		return
	}

	kept := make([]lineHash, 0, len(lines))
	rest := f.hashes
	done := 0
	for _, edit := range udiff.Lines(old, joinLines(lines)) {
		unchanged := strings.Count(old[done:edit.Start], "\n")
		removed := strings.Count(old[edit.Start:edit.End], "\n")
		added := strings.Count(edit.New, "\n")
		kept = append(kept, rest[:unchanged]...)
		kept = append(kept, make([]lineHash, added)...)
		rest = rest[unchanged+removed:]
		done = edit.End
	}
	f.assign(text, lines, append(kept, rest...))
}

// assign moves to a new text, and gives a hash to each of its bare lines that has none in kept.
func (f *hashedFile) assign(text string, lines []string, kept []lineHash) {
	hashes := make([]lineHash, len(lines))
	copy(hashes, kept)
	repeats := findRepeats(lines)
	for i, line := range lines {
		for attempt := uint32(0); hashes[i] == 0; attempt++ {
			hash := repeats[i].hash(line, attempt)
			if _, taken := f.lastIndex[hash]; !taken {
				hashes[i] = hash
			}
		}
		f.lastIndex[hashes[i]] = int32(i)
	}
	f.text = text
	f.hashes = hashes
}

// A repeat tells a line from others with the same text. It is zero for a line that is unique in its file.
type repeat struct {
	anchor   lineHash // of the nearest unique line above
	position uint32   // among the lines with this text and anchor, from 1
	count    uint32   // of those lines
}

func (r repeat) hash(line string, attempt uint32) lineHash {
	if r.position == 0 {
		return hashOf(line, attempt)
	}
	return hashOf(line, attempt, uint32(r.anchor), r.position, r.count)
}

func findRepeats(lines []string) []repeat {
	occurrences := make(map[string]int32, len(lines))
	for _, line := range lines {
		occurrences[line]++
	}

	type group struct {
		anchor lineHash
		text   string
	}
	counts := map[group]uint32{}
	repeats := make([]repeat, len(lines))
	var anchor lineHash
	for i, line := range lines {
		if occurrences[line] == 1 {
			anchor = hashOf(line)
			continue
		}
		key := group{anchor: anchor, text: line}
		counts[key]++
		repeats[i] = repeat{anchor: anchor, position: counts[key]}
	}
	for i, line := range lines {
		if repeats[i].position > 0 {
			repeats[i].count = counts[group{anchor: repeats[i].anchor, text: line}]
		}
	}
	return repeats
}
