package docs

import (
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// root is the repository, from this folder.
const root = ".."

var (
	codeBlock = regexp.MustCompile("(?ms)^ *```.*?^ *```")
	codeSpan  = regexp.MustCompile("``.+?``|`[^`\n]+`")
	link      = regexp.MustCompile(`\]\(([^)\s]+)\)`)
	heading   = regexp.MustCompile(`(?m)^#+ +(.+)$`)
	// notInAnchor matches what GitHub drops from a heading to make its anchor.
	notInAnchor = regexp.MustCompile(`[^\pL\pN _-]`)
	plainPath   = regexp.MustCompile(`^[\w.*/-]+$`)
)

// manualPages lists the pages whose links and paths must hold.
func manualPages(t *testing.T) []string {
	pages, _ := filepath.Glob(filepath.Join(root, "docs", "*.md"))
	if len(pages) == 0 {
		t.Fatal("docs has no pages")
	}
	for _, name := range []string{"README.md", "CONTRIBUTING.md", "SECURITY.md"} {
		pages = append(pages, filepath.Join(root, name))
	}
	return pages
}

// readProse returns a page without its blocks of code.
func readProse(t *testing.T, page string) string {
	return codeBlock.ReplaceAllString(read(t, page), "")
}

func TestLinksAndPathsExist(t *testing.T) {
	links := 0
	paths := 0
	for _, page := range manualPages(t) {
		prose := readProse(t, page)
		for _, target := range relativeLinks(t, prose) {
			links++
			if !linkExists(t, page, target) {
				t.Errorf("%s links to %s, which does not exist", page, target)
			}
		}
		for _, path := range repositoryPaths(prose) {
			paths++
			if !pathExists(path) {
				t.Errorf("%s names %s, which does not exist", page, path)
			}
		}
	}
	if links == 0 || paths == 0 {
		t.Errorf("only %d links and %d paths were found", links, paths)
	}
}

func relativeLinks(t *testing.T, prose string) (targets []*url.URL) {
	withoutCode := codeSpan.ReplaceAllString(prose, "")
	for _, match := range link.FindAllStringSubmatch(withoutCode, -1) {
		target, err := url.Parse(match[1])
		if err != nil {
			t.Fatal(err)
		}
		if !target.IsAbs() {
			targets = append(targets, target)
		}
	}
	return targets
}

func linkExists(t *testing.T, page string, target *url.URL) bool {
	file := page
	if target.Path != "" {
		file = filepath.Join(filepath.Dir(page), target.Path)
	}
	if _, err := os.Stat(file); err != nil {
		return false
	}
	return target.Fragment == "" || slices.Contains(anchors(readProse(t, file)), target.Fragment)
}

func anchors(prose string) (names []string) {
	for _, match := range heading.FindAllStringSubmatch(prose, -1) {
		name := notInAnchor.ReplaceAllString(strings.ToLower(match[1]), "")
		names = append(names, strings.ReplaceAll(name, " ", "-"))
	}
	return names
}

// repositoryPaths finds the words in backticks that have a slash, and start with one of the repository's folders.
func repositoryPaths(prose string) (paths []string) {
	for _, span := range codeSpan.FindAllString(prose, -1) {
		for word := range strings.FieldsSeq(strings.Trim(span, "`")) {
			path := strings.TrimSuffix(strings.TrimPrefix(word, "./"), "/...")
			folder, _, hasSlash := strings.Cut(path, "/")
			if hasSlash && plainPath.MatchString(path) && isOurFolder(folder) {
				paths = append(paths, path)
			}
		}
	}
	return paths
}

// isOurFolder leaves out hidden folders such as .git, by which the manual means those of the user's project.
func isOurFolder(name string) bool {
	if name == "" || (strings.HasPrefix(name, ".") && name != ".ci") {
		return false
	}
	info, err := os.Stat(filepath.Join(root, name))
	return err == nil && info.IsDir()
}

// pathExists takes a path from the repository's root, which may have wildcards.
func pathExists(path string) bool {
	found, _ := filepath.Glob(filepath.Join(root, path))
	return len(found) > 0
}
