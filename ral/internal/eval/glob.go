package eval

import (
	"errors"
	"io/fs"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/pattern"

	"github.com/exarch-go/exarch/ral/diag"
	"github.com/exarch-go/exarch/ral/internal/syntax"
	"github.com/exarch-go/exarch/ral/value"
	"github.com/exarch-go/exarch/sandbox/world"
)

func isGlob(e syntax.Expr) bool {
	w, ok := e.(*syntax.Word)
	return ok && w.Glob
}

// globWord compiles a word that expands to a list of arguments. Only its unquoted source text is a pattern.
func (c *compiler) globWord(at *site, w *syntax.Word) code {
	parts := make([]code, len(w.Parts))
	for i, part := range w.Parts {
		parts[i] = constant(value.String(part.Text))
		if part.Expr != nil {
			parts[i] = c.expr(part.Expr)
		}
	}
	return func(t *Thread) (value.Value, error) {
		values, err := evalAll(t, parts)
		if err != nil {
			return nil, err
		}
		var written, glob string
		for i, part := range w.Parts {
			text := value.Text(values[i])
			written += text
			if part.Quoted || part.Expr != nil {
				text = quoteGlob(text)
			}
			glob += text
		}
		matches, _ := t.Glob(glob)
		if err := t.Poll(); err != nil {
			return nil, t.fail(at, err)
		}
		if matches == nil { // as in sh, a pattern that matches nothing stands for itself
			matches = []string{written}
		}
		return value.ListOf(matches, func(match string) value.Value {
			if match[0] == '-' && written[0] != '-' {
				match = "./" + match // or a program would take the file's name for an option
			}
			return value.String(match)
		}), nil
	}
}

func quoteGlob(text string) string {
	var b strings.Builder
	for i := range len(text) {
		if strings.IndexByte(`*?[]\!^-`, text[i]) >= 0 {
			b.WriteByte('\\')
		}
		b.WriteByte(text[i])
	}
	return b.String()
}

// Glob returns the sorted paths that match a pattern of sh, in which ** is any
// depth of directories. Wildcards skip hidden names. Directories that cannot
// be read are passed over; if nothing matches, the error is the grant's denial
// of one, if there was one.
func (t *Thread) Glob(glob string) ([]string, error) {
	const longestPattern = 64 << 10 // far longer than any path
	if len(glob) > longestPattern {
		return nil, nil
	}
	g := &globber{t: t, meter: t.NewMeter(), compiled: map[string]*regexp.Regexp{}}
	defer g.meter.Close()
	g.expand("", strings.Split(glob, "/"))
	slices.Sort(g.matches)
	if g.matches == nil && g.denial != nil {
		return nil, g.denial
	}
	if g.leftOut != nil {
		t.Note(diag.Clip(glob, 100) + " leaves out what may not be read, such as this: " + g.leftOut.Error())
	}
	return slices.Compact(g.matches), nil
}

// A globber expands one pattern, a segment of the path at a time.
type globber struct {
	t        *Thread
	meter    Meter
	compiled map[string]*regexp.Regexp
	matches  []string
	denial   error
	leftOut  error // why the last entry that matched was passed over
}

// found adds a match. If there are too many, the meter stops the program, which expand then sees.
func (g *globber) found(path string) {
	const headerSize = 48
	if g.meter.Add(headerSize+len(path)) == nil {
		g.matches = append(g.matches, path)
	}
}

// expand matches the remaining segments below prefix, which is empty or ends in a slash.
func (g *globber) expand(prefix string, segments []string) {
	if g.t.Poll() != nil {
		return
	}
	segment := segments[0]
	rest := segments[1:]
	matcher := g.matcher(segment)
	switch {
	case segment == "**":
		g.expandAnyDepth(prefix, segments)
	case matcher != nil:
		g.expandWildcard(prefix, segments, matcher)
	case len(rest) > 0:
		g.expand(prefix+unquoteGlob(segment)+"/", rest)
	case segment == "": // the pattern ends in a slash, which matches only directories
		if info, err := g.t.world.Stat(g.t.Path(prefix)); prefix != "" && err == nil && info.IsDir() {
			g.found(prefix)
		}
	default:
		path := prefix + unquoteGlob(segment)
		if _, err := g.t.world.Lstat(g.t.Path(path)); err == nil {
			g.found(path)
		}
	}
}

// expandAnyDepth is expand where the first segment is **. It follows no links.
func (g *globber) expandAnyDepth(prefix string, segments []string) {
	rest := segments[1:]
	if len(rest) > 0 {
		g.expand(prefix, rest)
	}
	for _, entry := range g.list(prefix) {
		if entry.Name()[0] == '.' || g.isExcluded(prefix, entry) {
			continue
		}
		if len(rest) == 0 {
			g.found(prefix + entry.Name())
		}
		if entry.IsDir() {
			g.expand(prefix+entry.Name()+"/", segments)
		}
	}
}

// expandWildcard is expand where the first segment is a pattern, compiled as matcher.
func (g *globber) expandWildcard(prefix string, segments []string, matcher *regexp.Regexp) {
	wantsHidden := segments[0][0] == '.'
	rest := segments[1:]
	for _, entry := range g.list(prefix) {
		name := entry.Name()
		if (name[0] == '.' && !wantsHidden) || !matcher.MatchString(name) || g.isExcluded(prefix, entry) {
			continue
		}
		if len(rest) == 0 {
			g.found(prefix + name)
		} else if entry.IsDir() || entry.Type()&fs.ModeSymlink != 0 {
			g.expand(prefix+name+"/", rest)
		}
	}
}

// isExcluded reports whether the grant keeps an entry from being read, so that a command would only fail on it.
func (g *globber) isExcluded(prefix string, entry fs.DirEntry) bool {
	err := world.Excludes(g.t.world, g.t.Path(prefix+"."), entry)
	if err != nil {
		g.leftOut = err
	}
	return err != nil
}

// matcher returns nil for a segment that is plain text, or is not a well-formed pattern.
func (g *globber) matcher(segment string) *regexp.Regexp {
	matcher, seen := g.compiled[segment]
	if !seen && pattern.HasMeta(segment, 0) {
		if expression, err := pattern.Regexp(segment, pattern.EntireString); err == nil {
			matcher, _ = regexp.Compile(expression)
		}
	}
	g.compiled[segment] = matcher
	return matcher
}

func unquoteGlob(segment string) string {
	var b strings.Builder
	for i := 0; i < len(segment); i++ {
		if segment[i] == '\\' && i+1 < len(segment) {
			i++
		}
		b.WriteByte(segment[i])
	}
	return b.String()
}

func (g *globber) list(prefix string) []fs.DirEntry {
	entries, err := g.t.ReadDir(prefix + ".")
	if isDenial(err) {
		g.denial = err
	}
	return entries
}

// ReadDir lists a directory, in no order.
func (t *Thread) ReadDir(path string) ([]fs.DirEntry, error) {
	info, err := t.world.Stat(t.Path(path))
	if err != nil {
		return nil, err
	}
	if !info.IsDir() {
		return nil, errors.New("it is not a directory")
	}
	dir, err := t.world.Open(t.ctx, t.Path(path))
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	return dir.ReadDir(-1)
}
