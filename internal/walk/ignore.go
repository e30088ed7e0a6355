package walk

import (
	"bytes"
	"context"
	"io"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/git-pkgs/gitignore"

	"github.com/exarch-go/exarch/internal/gitfile"
	"github.com/exarch-go/exarch/sandbox/world"
)

// Git itself skips larger ignore files.
const maxIgnoreFile = 100 << 20

// rules are the ignore files in effect in a directory. Nil ignores nothing.
type rules struct {
	files   []ignoreFile // weakest first
	matcher *gitignore.Matcher
	anyCase bool // core.ignoreCase
}

type ignoreFile struct {
	text []byte
	dir  string
}

func (r *rules) ignores(inRepo string, dir bool) bool {
	if r == nil || r.matcher == nil {
		return false
	}
	if r.anyCase {
		inRepo = strings.ToLower(inRepo)
	}
	return r.matcher.MatchPath(inRepo, dir)
}

// with adds an ignore file. It builds a new matcher, because other workers are using r's.
func (r *rules) with(text []byte, dir string) *rules {
	if len(text) == 0 {
		return r
	}
	next := &rules{matcher: gitignore.New("")}
	if r != nil {
		next.files = slices.Clone(r.files)
		next.anyCase = r.anyCase
	}
	if next.anyCase {
		text = bytes.ToLower(text)
		dir = strings.ToLower(dir)
	}
	next.files = append(next.files, ignoreFile{text, dir})
	for _, f := range next.files {
		next.matcher.AddPatterns(f.text, f.dir)
	}
	return next
}

// rulesIn gives the rules for a directory's entries. A nested repository starts afresh.
func (wk *walker) rulesIn(ctx context.Context, dir task, entries []fs.DirEntry) (*rules, string) {
	r, inRepo := dir.rules, dir.inRepo
	if has(entries, ".git") {
		r = wk.repositoryRules(ctx, dir.Path)
		inRepo = ""
	}
	if has(entries, ".gitignore") {
		r = r.with(wk.readIgnoreFile(ctx, dir.Path), inRepo)
	}
	return r, inRepo
}

// rulesAbove gives the rules that root inherits from the repository around it.
// A root that they ignore was asked for by name, and inherits none.
func (wk *walker) rulesAbove(ctx context.Context, root string) (*rules, string) {
	if real, err := wk.world.RealPath(root); err == nil {
		root = real
	}
	var below []string
	top := root
	for !wk.exists(filepath.Join(top, ".git")) {
		if filepath.Dir(top) == top {
			return nil, ""
		}
		below = append(below, filepath.Base(top))
		top = filepath.Dir(top)
	}
	if top == root {
		return nil, "" // rulesIn will find the repository
	}
	r := wk.repositoryRules(ctx, top)
	inRepo := ""
	for _, name := range slices.Backward(below) {
		r = r.with(wk.readIgnoreFile(ctx, filepath.Join(top, inRepo)), inRepo)
		inRepo = path.Join(inRepo, name)
		if r.ignores(inRepo, true) {
			return nil, ""
		}
	}
	return r, inRepo
}

// repositoryRules gives the user's excludes, then the repository's.
func (wk *walker) repositoryRules(ctx context.Context, top string) *rules {
	gitDir := filepath.Join(top, ".git")
	if target, ok := strings.CutPrefix(string(wk.read(ctx, gitDir)), "gitdir:"); ok {
		gitDir = from(top, strings.TrimSpace(target))
		gitDir = from(gitDir, strings.TrimSpace(string(wk.read(ctx, filepath.Join(gitDir, "commondir")))))
	}
	excludes := filepath.Join(wk.opts.ConfigHome, "git", "ignore")
	r := &rules{}
	var apply func(config string, depth int)
	apply = func(config string, depth int) {
		entries, _ := gitfile.ParseConfig(string(wk.read(ctx, config)))
		for _, e := range entries {
			switch e.Key() {
			case "core.excludesfile":
				excludes = gitfile.Path(e.Value, top, wk.opts.Home)
			case "core.ignorecase":
				r.anyCase = !slices.Contains([]string{"false", "no", "off", "0"}, strings.ToLower(e.Value))
			case "include.path":
				if depth < 3 {
					apply(gitfile.Path(e.Value, filepath.Dir(config), wk.opts.Home), depth+1)
				}
			}
		}
	}
	apply(filepath.Join(wk.opts.ConfigHome, "git", "config"), 0)
	apply(filepath.Join(wk.opts.Home, ".gitconfig"), 0)
	apply(filepath.Join(gitDir, "config"), 0)
	return r.with(wk.read(ctx, excludes), "").with(wk.read(ctx, filepath.Join(gitDir, "info", "exclude")), "")
}

// readIgnoreFile reads a directory's .gitignore unless it is a link, which git does not follow.
func (wk *walker) readIgnoreFile(ctx context.Context, dir string) []byte {
	name := filepath.Join(dir, ".gitignore")
	if !wk.readable(name) {
		return nil
	}
	if info, err := wk.world.Lstat(name); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	return wk.read(ctx, name)
}

// Ignored returns a function that says whether git ignores a path below root. It
// reads each ignore file once, so it is for one job. It is safe for concurrent use.
func Ignored(ctx context.Context, w world.World, root string, opts Options) func(rel string, dir bool) bool {
	type scope struct {
		rules   *rules
		inRepo  string
		ignored bool
	}
	wk, scopes := &walker{world: w, opts: opts}, map[string]scope{}
	var inside func(dir string) scope
	inside = func(dir string) scope {
		s, known := scopes[dir]
		if known {
			return s
		}
		if dir == "." {
			s.rules, s.inRepo = wk.rulesAbove(ctx, root)
		} else {
			s = inside(path.Dir(dir))
			s.inRepo = path.Join(s.inRepo, path.Base(dir))
			s.ignored = s.ignored || s.rules.ignores(s.inRepo, true)
		}
		if absolute := filepath.Join(root, dir); !s.ignored {
			if wk.exists(filepath.Join(absolute, ".git")) {
				s.rules = wk.repositoryRules(ctx, absolute)
				s.inRepo = ""
			}
			s.rules = s.rules.with(wk.readIgnoreFile(ctx, absolute), s.inRepo)
		}
		scopes[dir] = s
		return s
	}
	var mu sync.Mutex
	return func(rel string, dir bool) bool {
		mu.Lock()
		s := inside(path.Dir(rel))
		mu.Unlock()
		return s.ignored || s.rules.ignores(path.Join(s.inRepo, path.Base(rel)), dir)
	}
}

func from(dir, name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(dir, name)
}

// readable asks first, so that looking for optional files is never reported as a denial.
func (wk *walker) readable(name string) bool {
	return filepath.IsAbs(name) && wk.world.Permits(world.Effect{Kind: world.Read, Target: name}) == nil
}

func (wk *walker) exists(name string) bool {
	if !wk.readable(name) {
		return false
	}
	_, err := wk.world.Lstat(name)
	return err == nil
}

// read returns an optional file's content, or nothing.
func (wk *walker) read(ctx context.Context, name string) []byte {
	if !wk.readable(name) {
		return nil
	}
	if info, err := wk.world.Stat(name); err != nil || !info.Mode().IsRegular() || info.Size() > maxIgnoreFile {
		return nil
	}
	f, err := wk.world.Open(ctx, name)
	if err != nil {
		return nil
	}
	defer f.Close()
	text, _ := io.ReadAll(f)
	return text
}
