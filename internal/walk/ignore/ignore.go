// Package ignore says which paths git would ignore, without running git. It reads the ignore files, the settings
// and the index through a World, and treats a file that the World does not allow as missing.
package ignore

import (
	"bytes"
	"context"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/git-pkgs/gitignore"
)

// A Scope is the rules in effect in one directory. The zero Scope ignores nothing. It is safe for concurrent use.
type Scope struct {
	rules *rules
	dir   string // as the rules name it: below the top of the repository, with slashes
}

// rules are a stack of ignore files. They never change once made.
type rules struct {
	files   []ignoreFile // weakest first
	matcher *gitignore.Matcher
	anyCase bool // core.ignoreCase
}

type ignoreFile struct {
	text []byte
	dir  string
}

// Ignores reports whether the rules ignore an entry of the scope's directory.
func (s Scope) Ignores(name string, isDir bool) bool {
	if s.rules == nil || s.rules.matcher == nil {
		return false
	}
	name = s.Below(name).dir
	if s.rules.anyCase {
		name = strings.ToLower(name)
	}
	return s.rules.matcher.MatchPath(name, isDir)
}

// Below returns the scope that a subdirectory inherits.
func (s Scope) Below(name string) Scope {
	if s.dir != "" {
		name = s.dir + "/" + name
	}
	return Scope{rules: s.rules, dir: name}
}

// With adds the patterns of an ignore file in the scope's directory.
// It builds a new matcher, because other goroutines are using the present one.
func (s Scope) With(text []byte) Scope {
	if len(text) == 0 {
		return s
	}
	next := &rules{matcher: gitignore.New("")}
	if s.rules != nil {
		next.files = slices.Clone(s.rules.files)
		next.anyCase = s.rules.anyCase
	}
	added := ignoreFile{text: text, dir: s.dir}
	if next.anyCase {
		added = ignoreFile{text: bytes.ToLower(text), dir: strings.ToLower(s.dir)}
	}
	next.files = append(next.files, added)
	for _, file := range next.files {
		next.matcher.AddPatterns(file.text, file.dir)
	}
	return Scope{rules: next, dir: s.dir}
}

// A Tree answers for any path below a root. It reads each ignore file once, so it is for one job.
// It is safe for concurrent use.
type Tree struct {
	reader Reader
	root   string

	mu   sync.Mutex
	dirs map[string]treeDir // by path below the root, which is "."
}

type treeDir struct {
	scope   Scope
	ignored bool
}

// Tree returns the rules for the paths below root. It reads nothing yet.
func (r Reader) Tree(root string) *Tree {
	return &Tree{reader: r, root: root, dirs: map[string]treeDir{}}
}

// Ignores reports whether git ignores a path below the root, given with slashes.
func (t *Tree) Ignores(rel string, isDir bool) bool {
	t.mu.Lock()
	parent := t.load(path.Dir(rel))
	t.mu.Unlock()
	return parent.ignored || parent.scope.Ignores(path.Base(rel), isDir)
}

// load returns what is known of a directory, after reading its rules and its parents' if need be.
func (t *Tree) load(rel string) treeDir {
	dir, known := t.dirs[rel]
	if known {
		return dir
	}
	ctx := context.Background()
	if rel == "." {
		dir.scope = t.reader.Inherited(ctx, t.root)
	} else {
		parent := t.load(path.Dir(rel))
		name := path.Base(rel)
		dir.scope = parent.scope.Below(name)
		dir.ignored = parent.ignored || parent.scope.Ignores(name, true)
	}
	if !dir.ignored {
		absolute := filepath.Join(t.root, rel)
		if t.reader.isRepository(absolute) {
			dir.scope = t.reader.Repository(ctx, absolute)
		}
		dir.scope = t.reader.AddIgnoreFile(ctx, dir.scope, absolute)
	}
	t.dirs[rel] = dir
	return dir
}
