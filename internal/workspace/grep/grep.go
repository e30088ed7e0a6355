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

	"golang.org/x/text/encoding/unicode"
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
		return &searcher{re: re, automaton: newAutomaton(prog), needles: needles, sieve: sieve,
			next: make([]int, len(needles)), buf: make([]byte, chunkSize)}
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
	automaton *automaton
	needles   []needle
	sieve     *sieve // may be nil
	next      []int  // where each needle next occurs in the chunk
	buf       []byte
}

func (s *searcher) search(ctx context.Context, r io.Reader, found func(Hit) error) error {
	line, kept := 1, 0
	for ctx.Err() == nil {
		n, err := io.ReadFull(r, s.buf[kept:])
		last := err == io.EOF || err == io.ErrUnexpectedEOF
		if err != nil && !last {
			return err
		}
		if start := s.buf[:min(n, 2)]; line == 1 && kept == 0 && (string(start) == "\xff\xfe" || string(start) == "\xfe\xff") {
			whole := io.MultiReader(bytes.NewReader(bytes.Clone(s.buf[:n])), r)
			r = unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewDecoder().Reader(whole)
			continue
		}
		if bytes.IndexByte(s.buf[kept:kept+n], 0) >= 0 {
			return ErrBinary
		}
		data := s.buf[:kept+n]
		if last && len(data) > 0 && data[len(data)-1] != '\n' {
			data = append(data, '\n')
		}
		end := bytes.LastIndexByte(data, '\n') + 1
		chunk := data[:end]
		if line == 1 {
			chunk = bytes.TrimPrefix(chunk, []byte("\uFEFF"))
		}
		counted, err := s.searchChunk(chunk, &line, found)
		if err != nil || last {
			return err
		}
		line += bytes.Count(chunk[counted:], []byte{'\n'})
		kept = copy(s.buf, data[end:])
		if kept == len(s.buf) {
			if kept >= maxLine {
				return fmt.Errorf("line %d is longer than %d MiB", line, maxLine>>20)
			}
			s.buf = append(s.buf, make([]byte, kept)...)
		}
	}
	return context.Cause(ctx)
}

// searchChunk searches whole lines. It advances line to the offset that it returns.
func (s *searcher) searchChunk(chunk []byte, line *int, found func(Hit) error) (counted int, err error) {
	for i := range s.next {
		s.next[i] = -1
	}
	for from := 0; from < len(chunk); {
		at := s.candidate(chunk, from)
		if at == len(chunk) {
			break
		}
		start := from + bytes.LastIndexByte(chunk[from:at], '\n') + 1
		from = at + bytes.IndexByte(chunk[at:], '\n') + 1
		whole := chunk[start:from]
		if s.needles != nil && s.automaton.scan(whole) == len(whole) {
			continue
		}
		text := bytes.TrimSuffix(whole[:len(whole)-1], []byte{'\r'})
		if !plain(whole) && !s.re.Match(text) {
			continue
		}
		*line += bytes.Count(chunk[counted:start], []byte{'\n'})
		counted = start
		if err := found(Hit{*line, string(text)}); err != nil {
			return 0, err
		}
	}
	return counted, nil
}

// candidate gives an offset within the next line that may match, or the chunk's length.
func (s *searcher) candidate(chunk []byte, from int) int {
	if s.needles == nil {
		return from + s.automaton.scan(chunk[from:])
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

// plain reports whether the automaton's word on a line is final.
func plain(line []byte) bool {
	for _, b := range line {
		if b >= utf8.RuneSelf || b == '\r' {
			return false
		}
	}
	return true
}
