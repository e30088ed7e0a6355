package workspace

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/exarch-go/exarch/internal/workspace/symbols"
	"github.com/exarch-go/exarch/ral/value"
)

const (
	symbolsType = "String -> [[file: String, line: Int, kind: String, name: String, text: String]]"
	languages   = "Go, Python, JavaScript, TypeScript, Rust, Java, C, C++, C# and Ruby"

	bytesPerToken = 4
)

func symbolValue(file string, symbol symbols.Symbol) value.Value {
	return value.NewSorted([]string{"file", "kind", "line", "name", "text"}, []value.Value{
		value.String(file),
		value.String(symbol.Kind),
		value.Int(symbol.Line),
		value.String(symbol.FullName()),
		value.String(symbol.Text),
	})
}

// outline lists the definitions in a file, or in a tree's files, whether or not they are in the project.
func (ws *Workspace) outline(c call, name string) (value.Value, error) {
	info, err := stat(c.Context(), c.World(), c.Path(name))
	if err != nil {
		return nil, pathError(name, err)
	}
	if info.IsDir() {
		return ws.outlineTree(c, name)
	}
	if !symbols.Knows(name) {
		return nil, fmt.Errorf("%s: definitions are found only in %s; use grep-files", name, languages)
	}
	items, err := outlineFile(c, name)
	if err != nil {
		return nil, err
	}
	return value.NewList(items), nil
}

// outlineTree notes the files that it cannot read, and goes on.
func (ws *Workspace) outlineTree(c call, dir string) (value.Value, error) {
	files, err := listTree(c, ws.walkOptions(), dir)
	if err != nil {
		return nil, err
	}
	var items []value.Value
	for _, f := range files {
		if !symbols.Knows(f.Rel) || !readable(c.World(), f.Path) {
			continue
		}
		found, err := outlineFile(c, shownPath(dir, f.Rel))
		if c.Context().Err() != nil {
			return nil, context.Cause(c.Context())
		}
		if err != nil {
			c.Note(err.Error())
		}
		items = append(items, found...)
	}
	return value.NewList(items), nil
}

func outlineFile(c call, name string) (items []value.Value, err error) {
	const maxSize = 16 << 20
	doc, err := load(c, name)
	switch {
	case c.Context().Err() != nil:
		return nil, context.Cause(c.Context())
	case err != nil:
		return nil, err
	case len(doc.text) > maxSize:
		return nil, fmt.Errorf("%s is over 16 MiB, and was not read; use grep-files", name)
	}
	found, _ := symbols.Extract(name, doc.text)
	for _, symbol := range found {
		items = append(items, symbolValue(name, symbol))
	}
	return items, nil
}

// findSymbol finds the definitions of Name or Type.Name or, if there are none, of names that contain it.
func (ws *Workspace) findSymbol(c call, query string) (value.Value, error) {
	if err := ws.refreshIndex(c.Context()); err != nil {
		return nil, err
	}
	parent, name := splitQualifiedName(query)
	if name == "" {
		return nil, errors.New("give a name, such as Parse or Reader.Read")
	}

	var hits []symbols.Hit
	if parent != "" {
		hits = ws.readableSymbols(c, func(s *symbols.Symbol) bool { return s.Name == name && s.Parent == parent })
	}
	if len(hits) == 0 { // what came before the dot may be a package
		hits = ws.readableSymbols(c, func(s *symbols.Symbol) bool { return s.Name == name })
	}
	if len(hits) == 0 {
		hits = ws.similarSymbols(c, name)
	}

	items := make([]value.Value, len(hits))
	for i, hit := range hits {
		file := ws.absolute(hit.Path)
		if rel, err := filepath.Rel(c.Dir(), file); err == nil && filepath.IsLocal(rel) {
			file = rel
		}
		items[i] = symbolValue(filepath.ToSlash(file), hit.Symbol)
	}
	return value.NewList(items), nil
}

// splitQualifiedName splits at the last "." or "::".
func splitQualifiedName(qualified string) (parent, name string) {
	qualified = strings.ReplaceAll(strings.TrimSpace(qualified), "::", ".")
	dot := strings.LastIndexByte(qualified, '.')
	if dot < 0 {
		return "", qualified
	}
	return qualified[:dot], qualified[dot+1:]
}

// readableSymbols returns the definitions that match, in the files that the call may read.
func (ws *Workspace) readableSymbols(c call, match func(*symbols.Symbol) bool) []symbols.Hit {
	denied := func(hit symbols.Hit) bool { return !readable(c.World(), ws.absolute(hit.Path)) }
	return slices.DeleteFunc(ws.index.Find(match), denied)
}

// similarSymbols returns the shortest names that contain name in any case, and notes that none is exact.
func (ws *Workspace) similarSymbols(c call, name string) []symbols.Hit {
	const maxShown = 50
	lower := strings.ToLower(name)
	hits := ws.readableSymbols(c, func(s *symbols.Symbol) bool {
		return len(s.Name) >= len(name) && strings.Contains(strings.ToLower(s.Name), lower)
	})
	slices.SortStableFunc(hits, func(a, b symbols.Hit) int { return len(a.Name) - len(b.Name) })
	c.Note(fmt.Sprintf("nothing is defined as %s; %d names contain it", name, len(hits)))
	return hits[:min(len(hits), maxShown)]
}

// repoMap returns the project's most used definitions, in about so many tokens.
func (ws *Workspace) repoMap(c call, tokens int64) (value.Value, error) {
	const maxTokens = 1 << 20
	if tokens < 1 {
		return nil, errors.New("give the map's size in tokens, such as 1000")
	}
	if err := ws.refreshIndex(c.Context()); err != nil {
		return nil, err
	}
	size := int(min(tokens, maxTokens)) * bytesPerToken
	text := ws.index.Map(size, func(rel string) bool { return readable(c.World(), ws.absolute(rel)) })
	if text == "" {
		c.Note("no definitions were found, or none fits; the languages read are " + languages)
	} else if c.Dir() != ws.opts.Project {
		c.Note("the map's paths are below " + ws.opts.Project)
	}
	if ws.smallMapIsOld() {
		ws.saveSmallMap()
	}
	return value.String(text), nil
}
