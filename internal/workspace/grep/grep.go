// Package grep finds the lines that match a regular expression.
//
// Package regexp decides what matches, but is too slow to read a whole tree.
// Two filters stand in front of it. If every match must contain one of a few
// literals, only lines with such a literal are looked at (literal.go, sieve.go). Those
// lines, or else all, go through a lazily built automaton (automaton.go), which
// is exact for ASCII and leaves only the other lines to regexp.
package grep

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"regexp/syntax"
	"sync"
	"unicode/utf8"

	"github.com/exarch-go/exarch/internal/stoppable"
	"github.com/exarch-go/exarch/internal/textfile"
)

const (
	chunkSize = 256 << 10
	maxLine   = 256 << 20
)

// ErrBinary is for content with a NUL byte.
var ErrBinary = errors.New("binary file")

// A Hit is a matching line, without its ending.
type Hit struct {
	Line int // from 1
	Text string
}

// A Pattern is a compiled expression. It is safe for concurrent use.
type Pattern struct{ searchers sync.Pool }

// Compile parses an expression in the syntax of package regexp.
func Compile(expr string) (*Pattern, error) {
	tree, err := syntax.Parse(expr, syntax.Perl)
	if err != nil {
		return nil, err
	}
	re, err := regexp.Compile(expr)
	if err != nil {
		return nil, err
	}
	prog, err := syntax.Compile(tree.Simplify())
	if err != nil {
		return nil, err
	}
	needles, sieve := requiredNeedles(tree)
	p := new(Pattern)
	p.searchers.New = func() any {
		return &searcher{
			re:        re,
			briefLine: stoppable.BriefLength(len(prog.Inst)),
			automaton: newAutomaton(prog),
			needles:   needles,
			sieve:     sieve,
			next:      make([]int, len(needles)),
			buf:       make([]byte, chunkSize),
		}
	}
	return p, nil
}

// Search calls found for each matching line of r, in order, until it returns
// an error. Binary content can turn up after some lines were found.
func (p *Pattern) Search(ctx context.Context, r io.Reader, found func(Hit) error) error {
	s := p.searchers.Get().(*searcher)
	defer p.searchers.Put(s)
	return s.search(ctx, r, found)
}

// A searcher is one goroutine's working state.
type searcher struct {
	re        *regexp.Regexp
	briefLine int // the length up to which re is soon done with a line
	automaton *automaton
	needles   []needle
	sieve     *sieve // may be nil
	next      []int  // where each needle next occurs in the chunk
	buf       []byte
}

// search reads r a buffer at a time. A line that is cut off at the end is kept for the next round.
func (s *searcher) search(ctx context.Context, r io.Reader, found func(Hit) error) error {
	line := 1
	kept := 0
	for ctx.Err() == nil {
		n, err := io.ReadFull(r, s.buf[kept:])
		atEnd := err == io.EOF || err == io.ErrUnexpectedEOF
		if err != nil && !atEnd {
			return err
		}
		data := s.buf[:kept+n]
		if utf16 := textfile.UTF16(data); utf16 != nil && line == 1 && kept == 0 {
			// Start again, through a decoder.
			r = utf16.NewDecoder().Reader(io.MultiReader(bytes.NewReader(bytes.Clone(data)), r))
			continue
		}
		if line == 1 && kept == 0 && textfile.StartsWithCREndings(data, atEnd) {
			r = textfile.WithoutCR(io.MultiReader(bytes.NewReader(bytes.Clone(data)), r))
			continue
		}
		if bytes.IndexByte(data[kept:], 0) >= 0 {
			return ErrBinary
		}
		if atEnd && len(data) > 0 && data[len(data)-1] != '\n' {
			data = append(data, '\n')
		}

		linesEnd := bytes.LastIndexByte(data, '\n') + 1
		chunk := data[:linesEnd]
		if line == 1 {
			chunk = bytes.TrimPrefix(chunk, []byte(textfile.BOM))
		}
		counted, err := s.searchChunk(ctx, chunk, &line, found)
		if ctx.Err() != nil {
			break
		}
		if err != nil || atEnd {
			return err
		}
		line += bytes.Count(chunk[counted:], []byte{'\n'})

		kept = copy(s.buf, data[linesEnd:])
		if kept == len(s.buf) { // one line fills the buffer
			if kept >= maxLine {
				return fmt.Errorf("line %d is longer than %d MiB", line, maxLine>>20)
			}
			s.buf = append(s.buf, make([]byte, kept)...)
		}
	}
	return context.Cause(ctx)
}

// searchChunk searches whole lines. Lines are counted only as far as the last hit, since most files have none:
// it advances line to the offset that it returns.
func (s *searcher) searchChunk(
	ctx context.Context, chunk []byte, line *int, found func(Hit) error,
) (counted int, err error) {
	for i := range s.next {
		s.next[i] = -1
	}
	from := 0
	for from < len(chunk) && ctx.Err() == nil {
		at := s.candidate(ctx, chunk, from)
		if at == len(chunk) {
			break
		}
		start := from + bytes.LastIndexByte(chunk[from:at], '\n') + 1
		from = at + bytes.IndexByte(chunk[at:], '\n') + 1
		text, matches := s.matchLine(ctx, chunk[start:from])
		if !matches {
			continue
		}
		*line += bytes.Count(chunk[counted:start], []byte{'\n'})
		counted = start
		if err := found(Hit{Line: *line, Text: string(text)}); err != nil {
			return 0, err
		}
	}
	return counted, nil
}

// matchLine decides on a candidate line, which has its ending, and returns it without that.
func (s *searcher) matchLine(ctx context.Context, line []byte) (text []byte, matches bool) {
	// Without needles, it was the automaton that found the candidate.
	if s.needles != nil && s.automaton.scan(ctx, line) == len(line) {
		return nil, false
	}
	text = bytes.TrimSuffix(line[:len(line)-1], []byte{'\r'})
	switch {
	case isPlainASCII(line):
		return text, true
	case len(text) <= s.briefLine:
		return text, s.re.Match(text)
	}
	return text, s.re.MatchReader(&stoppable.Reader{Poll: ctx.Err, Rest: string(text)})
}

// candidate returns an offset within the next line that may match, or the chunk's length.
func (s *searcher) candidate(ctx context.Context, chunk []byte, from int) int {
	if s.needles == nil {
		return from + s.automaton.scan(ctx, chunk[from:])
	}
	if s.sieve != nil {
		return from + s.sieve.index(chunk[from:])
	}
	first := len(chunk)
	for i, n := range s.needles {
		if s.next[i] < from {
			s.next[i] = from + n.index(chunk[from:])
		}
		first = min(first, s.next[i])
	}
	return first
}

// isPlainASCII reports whether a line is one for which the automaton is exact.
func isPlainASCII(line []byte) bool {
	for _, b := range line {
		if b >= utf8.RuneSelf || b == '\r' {
			return false
		}
	}
	return true
}
