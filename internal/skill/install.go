package skill

import (
	"cmp"
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/exarch-go/exarch/internal/state"
)

// An Installed skill is one that Install has just copied.
type Installed struct {
	*Skill
	Standing Standing
}

// Install copies the skills in a folder, an archive or a git repository to the
// user's own. It runs nothing of theirs. only, if not empty, picks one by name.
// Unless every one of them is sound, none is installed.
func Install(ctx context.Context, dirs state.Dirs, source, only string, replace bool) ([]Installed, error) {
	files, err := fetch(ctx, source)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", source, err)
	}
	var installed []Installed
	contents := map[string]Files{}
	for _, dir := range skillFolders(files) {
		own := files.below(dir)
		where := path.Join(strings.TrimSuffix(filepath.Base(source), ".git"), dir)
		s, _, err := parse(own[textFile].content, path.Base(where))
		if only != "" && (err != nil || s.Name != only) {
			continue
		}
		var standing Standing
		if err == nil {
			standing, err = admit(ctx, dirs, s, own, replace)
		}
		if err == nil && contents[s.Name] != nil {
			err = fmt.Errorf("two skills are called %s", s.Name)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", where, err)
		}
		installed = append(installed, Installed{s, standing})
		contents[s.Name] = own
	}
	if installed == nil {
		return nil, fmt.Errorf("%s holds no skill%s: a skill is a folder with a %s", source, strings.TrimSuffix(" called "+only, " called "), textFile)
	}
	for i, s := range installed {
		if err := contents[s.Name].writeAs(s.Dir); err != nil {
			return installed[:i], err
		}
	}
	return installed, nil
}

func admit(ctx context.Context, dirs state.Dirs, s *Skill, files Files, replace bool) (Standing, error) {
	s.Dir = filepath.Join(InstallDir(dirs), s.Name)
	s.Own = true
	if _, err := os.Lstat(s.Dir); err == nil && !replace {
		return Standing{}, fmt.Errorf("%s is installed already; --force replaces it", s.Name)
	}
	_, s.HasTools = files[manifestFile]
	standing, err := Keys{dirs}.Verify(files)
	if err == nil {
		err = Check(ctx, s.Name, files)
	}
	return standing, err
}

// skillFolders returns the folders that hold a SKILL.md and are not inside another that does.
func skillFolders(files Files) (dirs []string) {
	for _, name := range slices.SortedFunc(maps.Keys(files), func(a, b string) int { return cmp.Or(len(a)-len(b), strings.Compare(a, b)) }) {
		inside := func(dir string) bool { return dir == "." || strings.HasPrefix(name, dir+"/") }
		if path.Base(name) == textFile && !slices.ContainsFunc(dirs, inside) {
			dirs = append(dirs, path.Dir(name))
		}
	}
	return dirs
}

func fetch(ctx context.Context, source string) (Files, error) {
	info, err := os.Stat(source)
	switch {
	case err == nil && info.IsDir():
		return ReadFolder(source)
	case err == nil:
		return readArchive(source)
	case !strings.Contains(source, ":"):
		return nil, errors.New("there is no such folder or archive, and it is not a git URL")
	}
	work, err := os.MkdirTemp("", "exarch-skill-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(work)
	// No hook or filter may run, and no byte may be converted on the way out.
	attributes := Files{"info/attributes": {content: []byte("* -text -filter -ident -working-tree-encoding\n")}}
	if err := attributes.writeAs(filepath.Join(work, "template")); err != nil {
		return nil, err
	}
	git := exec.CommandContext(ctx, "git", "-c", "protocol.ext.allow=never", "-c", "core.hooksPath="+os.DevNull,
		"clone", "--quiet", "--depth=1", "--no-recurse-submodules", "--template="+filepath.Join(work, "template"), "--", source, "clone")
	git.Dir = work
	if output, err := git.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("git could not clone it: %s", cmp.Or(strings.TrimSpace(string(output)), err.Error()))
	}
	return ReadFolder(filepath.Join(work, "clone"))
}

// Remove deletes a skill that was installed.
func Remove(dirs state.Dirs, name string) error {
	dir := filepath.Join(InstallDir(dirs), name)
	if _, err := os.Lstat(dir); err != nil || !IsName(name) {
		return fmt.Errorf("no skill called %q is installed in %s; `exarch skill list` shows where each one is", name, InstallDir(dirs))
	}
	return os.RemoveAll(dir)
}

//go:embed template
var template embed.FS

// Init writes a new skill, with a working tool of each kind.
func Init(dir string) error {
	dir = filepath.Clean(dir)
	name := filepath.Base(dir)
	if !IsName(name) {
		return fmt.Errorf("%q cannot be a skill's name: use lower-case letters, digits and `-`", name)
	}
	if _, err := os.Lstat(dir); err == nil {
		return fmt.Errorf("%s exists already", dir)
	}
	files := Files{}
	entries, _ := fs.ReadDir(template, "template")
	for _, entry := range entries {
		content, _ := fs.ReadFile(template, "template/"+entry.Name())
		files[entry.Name()] = file{content: []byte(strings.ReplaceAll(string(content), "SKILL-NAME", name))}
	}
	return files.writeAs(dir)
}
