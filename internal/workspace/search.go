package workspace

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/exarch-go/exarch/internal/walk"
	"github.com/exarch-go/exarch/internal/workspace/grep"
	"github.com/exarch-go/exarch/ral"
	"github.com/exarch-go/exarch/ral/value"
)

// maxResults bounds the lines or files that one call returns.
const maxResults = 1_000_000

var errTooManyHits = errors.New("over a million lines, or 256 MiB, match; narrow the pattern or the path")

// A search gathers the hits of one pattern.
type search struct {
	call    call
	pattern *grep.Pattern

	hitCount, hitBytes atomic.Int64

	mu         sync.Mutex
	files      []fileHits
	unreadable []string
}

type fileHits struct {
	name string
	hits []grep.Hit
}

// grepFiles searches a file or a tree. Hits are in order of path, then line.
func grepFiles(c call, opts walk.Options, expr, name string) (value.Value, error) {
	pattern, err := compilePattern(expr)
	if err != nil {
		return nil, fmt.Errorf("%w; to match punctuation such as ( [ . * literally, put a backslash before it", err)
	}
	root := c.Path(name)
	info, err := stat(c.Context(), c.World(), root)
	if err != nil {
		return nil, pathError(name, err)
	}
	s := &search{call: c, pattern: pattern}
	switch {
	case info.IsDir():
		err = s.searchTree(root, filepath.ToSlash(name), opts)
	case info.Mode().IsRegular():
		err = s.searchFile(root, name)
	default:
		err = errors.New("not a regular file or a directory")
	}
	if errors.Is(err, grep.ErrBinary) {
		c.Note(name + " is a binary file and was not searched")
	} else if err != nil {
		return nil, pathError(name, err)
	}
	if len(s.unreadable) > 0 {
		first := slices.Min(s.unreadable)
		c.Note(fmt.Sprintf("could not be read, so not searched: %s (%d in all)", first, len(s.unreadable)))
	}
	if len(s.files) == 0 && strings.Contains(expr, `\|`) {
		c.Note(`nothing matched; here \| is a literal bar, and alternatives are written a|b`)
	}
	return s.result(), nil
}

func compilePattern(expr string) (*grep.Pattern, error) {
	if err := ral.CheckPattern(expr); err != nil {
		return nil, err
	}
	return grep.Compile(expr)
}

// searchTree searches the files below root, which the call knows by name. It skips those that it cannot read.
func (s *search) searchTree(root, name string, opts walk.Options) error {
	opts.Unreadable = s.noteUnreadable
	return walk.Files(s.call.Context(), s.call.World(), root, opts, func(f walk.File) error {
		err := s.searchFile(f.Path, path.Join(name, f.Rel))
		if errors.Is(err, errTooManyHits) {
			return err
		}
		if err != nil && !errors.Is(err, grep.ErrBinary) {
			s.noteUnreadable(f.Path, err)
		}
		return nil
	})
}

func (s *search) noteUnreadable(path string, err error) {
	if errors.Is(err, fs.ErrNotExist) { // it has been removed since it was listed
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.unreadable = append(s.unreadable, path)
}

func (s *search) searchFile(path, name string) error {
	f, err := s.call.World().Open(s.call.Context(), path)
	if err != nil {
		return err
	}
	defer f.Close()
	var hits []grep.Hit
	err = s.pattern.Search(s.call.Context(), f, func(hit grep.Hit) error {
		count := s.hitCount.Add(1)
		size := s.hitBytes.Add(int64(len(hit.Text)))
		if count > maxResults || size > value.MaxBytes {
			return errTooManyHits
		}
		hits = append(hits, hit)
		return nil
	})
	if err != nil || len(hits) == 0 {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.files = append(s.files, fileHits{name: name, hits: hits})
	return nil
}

// result returns the hits as a list of records.
func (s *search) result() value.Value {
	slices.SortFunc(s.files, func(a, b fileHits) int { return walk.Compare(a.name, b.name) })
	keys := []string{"file", "line", "text"}
	items := make([]value.Value, 0, s.hitCount.Load())
	for _, file := range s.files {
		var name value.Value = value.String(file.name) // converted once for all of the file's hits
		for _, hit := range file.hits {
			fields := []value.Value{name, value.Int(hit.Line), value.String(validText(hit.Text))}
			items = append(items, value.NewSorted(keys, fields))
		}
	}
	return value.NewList(items)
}
