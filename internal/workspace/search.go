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
	"github.com/exarch-go/exarch/ral/value"
)

const maxHits = 1_000_000

var errTooManyHits = errors.New("over a million lines, or 256 MiB, match; narrow the pattern or the path")

// A search gathers the hits of one pattern.
type search struct {
	call    call
	pattern *grep.Pattern

	hits, bytes atomic.Int64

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
	pattern, err := grep.Compile(expr)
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
		err = s.tree(root, filepath.ToSlash(name), opts)
	case info.Mode().IsRegular():
		err = s.file(root, name)
	default:
		err = errors.New("not a regular file or a directory")
	}
	if errors.Is(err, grep.ErrBinary) {
		c.Note(name + " is a binary file and was not searched")
	} else if err != nil {
		return nil, pathError(name, err)
	}
	if len(s.unreadable) > 0 {
		c.Note(fmt.Sprintf("could not be read, so not searched: %s (%d in all)", slices.Min(s.unreadable), len(s.unreadable)))
	}
	if len(s.files) == 0 && strings.Contains(expr, `\|`) {
		c.Note(`nothing matched; here \| is a literal bar, and alternatives are written a|b`)
	}
	return s.result(), nil
}

func (s *search) tree(root, name string, opts walk.Options) error {
	opts.Unreadable = func(path string, err error) {
		if !errors.Is(err, fs.ErrNotExist) { // removed since it was listed
			s.mu.Lock()
			defer s.mu.Unlock()
			s.unreadable = append(s.unreadable, path)
		}
	}
	return walk.Files(s.call.Context(), s.call.World(), root, opts, func(f walk.File) error {
		err := s.file(f.Path, path.Join(name, f.Rel))
		if errors.Is(err, errTooManyHits) {
			return err
		}
		if err != nil && !errors.Is(err, grep.ErrBinary) {
			opts.Unreadable(f.Path, err)
		}
		return nil
	})
}

func (s *search) file(path, name string) error {
	f, err := s.call.World().Open(s.call.Context(), path)
	if err != nil {
		return err
	}
	defer f.Close()
	var hits []grep.Hit
	err = s.pattern.Search(s.call.Context(), f, func(h grep.Hit) error {
		if s.hits.Add(1) > maxHits || s.bytes.Add(int64(len(h.Text))) > value.MaxBytes {
			return errTooManyHits
		}
		hits = append(hits, h)
		return nil
	})
	if err == nil && len(hits) > 0 {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.files = append(s.files, fileHits{name, hits})
	}
	return err
}

func (s *search) result() value.Value {
	slices.SortFunc(s.files, func(a, b fileHits) int { return walk.Compare(a.name, b.name) })
	keys := []string{"file", "line", "text"}
	items := make([]value.Value, 0, s.hits.Load())
	for _, f := range s.files {
		var name value.Value = value.String(f.name)
		for _, h := range f.hits {
			items = append(items, value.NewSorted(keys, []value.Value{name, value.Int(h.Line), lineText(h.Text)}))
		}
	}
	return value.NewList(items)
}

func lineText(line string) value.String {
	return value.String(strings.ToValidUTF8(line, "\uFFFD"))
}
