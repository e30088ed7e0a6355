package ready

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/sandbox/guard"
	"github.com/exarch-go/exarch/sandbox/world"
)

// Environ returns a function that moves an environment to the copy. Paths into the original, such as an active
// virtual environment's, then lead into the copy. So does an editable install in a Python outside the project:
// it is an error if that cannot be arranged and the grant lets the original be read.
func (c Copy) Environ(ctx context.Context) (moveEnv func(env []string) []string, err error) {
	imports, err := c.outsideImports(ctx)
	if err != nil {
		return nil, err
	}
	return func(env []string) []string {
		moved := make([]string, len(env))
		for i, pair := range env {
			name, value, _ := strings.Cut(pair, "=")
			aliases := c.aliasesIn(filepath.SplitList(value))
			moved[i] = name + "=" + string(c.move([]byte(value), aliases...))
		}
		if len(imports) == 0 {
			return moved
		}
		search := append(filepath.SplitList(grant.Getenv(moved, "PYTHONPATH")), imports...)
		return guard.Setenv(moved, "PYTHONPATH", strings.Join(search, string(filepath.ListSeparator)))
	}, nil
}

// isPathFile reports whether a file in site-packages lists directories to import from.
func isPathFile(name string) bool {
	return strings.HasSuffix(name, ".pth") || strings.HasSuffix(name, ".egg-link")
}

// isEditableHook reports whether a file in site-packages is code that finds an editable install's modules.
func isEditableHook(name string) bool {
	return strings.HasSuffix(name, ".py") && strings.Contains(name, "editable")
}

func linesOf(text []byte) []string {
	return strings.FieldsFunc(string(text), func(c rune) bool { return c == '\n' || c == '\r' })
}

// outsideImports returns the directories of the copy that stand for those which a Python outside the project
// imports from the original. That Python is not ours to change, but PYTHONPATH comes before its own paths.
func (c Copy) outsideImports(ctx context.Context) (dirs []string, err error) {
	for _, site := range c.outsideSites(ctx) {
		entries, _ := readDir(site)
		for _, entry := range entries {
			file := filepath.Join(site, entry.Name())
			var found []string
			if isPathFile(entry.Name()) {
				found = linesOf(readText(file))
			} else if isEditableHook(entry.Name()) {
				found, err = c.hookImports(file)
			}
			if err != nil {
				return nil, err
			}
			for _, dir := range found {
				if moved, ok := c.counterpart(dir); ok && !slices.Contains(dirs, moved) {
					dirs = append(dirs, moved)
				}
			}
		}
	}
	return dirs, ctx.Err()
}

// counterpart returns the path in the copy that stands for one in the original.
func (c Copy) counterpart(path string) (moved string, ok bool) {
	if !filepath.IsAbs(path) {
		return "", false
	}
	rel, err := filepath.Rel(c.Source, grant.RealPath(path))
	return filepath.Join(c.Dir, rel), err == nil && filepath.IsLocal(rel)
}

// mapped matches a module's name and its path in the finder that setuptools writes.
var mapped = regexp.MustCompile(`'([\w.]+)': '([^']+)'`)

// hookImports returns the directories from which a plain import finds what an editable install's hook does.
func (c Copy) hookImports(file string) (dirs []string, err error) {
	text := readText(file)
	isInProject := func(path string) bool {
		_, ok := c.counterpart(path)
		return ok
	}
	if !slices.ContainsFunc(pathsNamed(filepath.Base(file), text), isInProject) {
		return nil, nil
	}
	matches := mapped.FindAllStringSubmatch(string(text), -1)
	understood := len(matches) > 0
	for _, match := range matches {
		module := string(filepath.Separator) + strings.ReplaceAll(match[1], ".", string(filepath.Separator))
		dir, isAtItsName := strings.CutSuffix(match[2], module)
		understood = understood && isAtItsName && isInProject(dir)
		dirs = append(dirs, dir)
	}
	if understood {
		return dirs, nil
	}
	if !c.mayRead(c.Source) {
		return nil, nil // the import fails
	}
	return nil, fmt.Errorf("%s would import the original's code in a copy; "+
		"install the project in a virtual environment inside it, such as .venv", file)
}

// outsideSites asks the Python on PATH where its packages are, if the project could be one of them.
func (c Copy) outsideSites(ctx context.Context) (sites []string) {
	if !c.hasPythonPackage(".", 2) {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	const script = `import site; print(*site.getsitepackages(), site.getusersitepackages(), sep="\n")`
	for _, python := range []string{"python3", "python"} {
		_, decision, err := c.World.Judge(world.Effect{Kind: world.Exec, Target: python})
		if err != nil || decision.Verdict != grant.Allow {
			continue
		}
		var out bytes.Buffer
		command := world.Command{Argv: []string{python, "-IBc", script}, Dir: c.Dir, Env: c.Env, Stdout: &out}
		if exit, err := c.World.Run(ctx, command); err != nil || exit.Code != 0 {
			continue
		}
		for _, site := range linesOf(out.Bytes()) {
			site = grant.RealPath(site)
			if !grant.Within(site, c.Source) && !grant.Within(site, c.Dir) && c.mayRead(site) {
				sites = append(sites, site)
			}
		}
		break
	}
	return sites
}

// hasPythonPackage looks in a directory of the copy, and so many levels below it.
func (c Copy) hasPythonPackage(dir string, levels int) bool {
	entries, _ := readDir(c.inCopy(dir))
	return slices.ContainsFunc(entries, func(entry os.DirEntry) bool {
		name := entry.Name()
		if !entry.IsDir() {
			return name == "pyproject.toml" || name == "setup.py"
		}
		isProjects := name != "node_modules" && !strings.HasPrefix(name, ".")
		return levels > 0 && isProjects && c.hasPythonPackage(dir+"/"+name, levels-1)
	})
}
