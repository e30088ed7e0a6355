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
	Signer Signer
}

// InstallOptions are the choices for Install.
type InstallOptions struct {
	Only    string   // if not empty, the name of the one skill to install
	Replace bool     // allows replacing a skill that is installed already
	GitEnv  []string // the environment in which git clones a repository
}

// Install copies the skills in a folder, an archive or a git repository to the user's own. It runs nothing of
// theirs. Unless every one of them is sound, none is installed.
func Install(ctx context.Context, dirs state.Dirs, source string, o InstallOptions) ([]Installed, error) {
	files, err := fetch(ctx, source, o.GitEnv)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", source, err)
	}
	var installed []Installed
	contents := map[string]Files{}
	for _, dir := range skillFolders(files) {
		own := files.below(dir)
		where := path.Join(strings.TrimSuffix(filepath.Base(source), ".git"), dir)
		s, _, err := parse(own.text(), path.Base(where))
		if err == nil {
			err = s.checkDescribed()
		}
		if o.Only != "" && (err != nil || s.Name != o.Only) {
			continue
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", where, err)
		}
		signer, err := prepareInstall(ctx, dirs, s, own, o.Replace)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", where, err)
		}
		if contents[s.Name] != nil {
			return nil, fmt.Errorf("%s: two skills are called %s", where, s.Name)
		}
		installed = append(installed, Installed{Skill: s, Signer: signer})
		contents[s.Name] = own
	}
	if installed == nil {
		wanted := "skill"
		if o.Only != "" {
			wanted += " called " + o.Only
		}
		return nil, fmt.Errorf("%s holds no %s: a skill is a folder with a %s", source, wanted, textFile)
	}

	for i, s := range installed {
		if err := contents[s.Name].writeAs(s.Dir); err != nil {
			return installed[:i], err
		}
	}
	return installed, nil
}

// prepareInstall gives a skill its place among the user's own, and checks its signature and its manifest.
func prepareInstall(ctx context.Context, dirs state.Dirs, s *Skill, files Files, replace bool) (Signer, error) {
	s.Dir = filepath.Join(InstallDir(dirs), s.Name)
	s.Own = true
	if _, err := os.Lstat(s.Dir); err == nil && !replace {
		return Signer{}, fmt.Errorf("%s is installed already; --force replaces it", s.Name)
	}
	_, s.HasTools = files[manifestFile]
	signer, err := Keys{dirs}.Verify(files)
	if err != nil {
		return Signer{}, err
	}
	return signer, Check(ctx, s.Name, files)
}

// skillFolders returns the folders that hold a SKILL.md and are not inside another that does.
func skillFolders(files Files) (dirs []string) {
	// Short names come first, so that a folder is met before those inside it.
	byLength := func(a, b string) int { return cmp.Or(cmp.Compare(len(a), len(b)), strings.Compare(a, b)) }
	for _, name := range slices.SortedFunc(maps.Keys(files), byLength) {
		inside := func(dir string) bool { return dir == "." || strings.HasPrefix(name, dir+"/") }
		if strings.EqualFold(path.Base(name), textFile) && !slices.ContainsFunc(dirs, inside) {
			dirs = append(dirs, path.Dir(name))
		}
	}
	return dirs
}

// fetch reads a folder, an archive or a git repository into memory.
func fetch(ctx context.Context, source string, gitEnv []string) (Files, error) {
	info, err := os.Stat(source)
	switch {
	case err == nil && info.IsDir():
		return ReadFolder(source)
	case err == nil:
		return readArchive(source)
	case !strings.Contains(source, ":"):
		return nil, errors.New("there is no such folder or archive, and it is not a git URL")
	}
	return clone(ctx, source, gitEnv)
}

func clone(ctx context.Context, url string, env []string) (Files, error) {
	work, err := os.MkdirTemp("", "exarch-skill-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(work)

	// No hook or filter may run, and no byte may be converted on the way out.
	attributes := Files{"info/attributes": {content: []byte("* -text -filter -ident -working-tree-encoding\n")}}
	templateDir := filepath.Join(work, "template")
	if err := attributes.writeAs(templateDir); err != nil {
		return nil, err
	}
	git := exec.CommandContext(ctx, "git",
		"-c", "protocol.ext.allow=never",
		"-c", "core.hooksPath="+os.DevNull,
		"clone", "--quiet", "--depth=1", "--no-recurse-submodules", "--template="+templateDir, "--", url, "clone",
	)
	git.Dir = work
	git.Env = env
	if output, err := git.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("git could not clone it: %s", cmp.Or(strings.TrimSpace(string(output)), err.Error()))
	}
	return ReadFolder(filepath.Join(work, "clone"))
}

// Remove deletes a skill that was installed.
func Remove(dirs state.Dirs, name string) error {
	dir := filepath.Join(InstallDir(dirs), name)
	if _, err := os.Lstat(dir); err != nil || !IsName(name) {
		const advice = "`exarch skill list` shows where each one is"
		return fmt.Errorf("no skill called %q is installed in %s; %s", name, InstallDir(dirs), advice)
	}
	return os.RemoveAll(dir)
}

//go:embed template typescript
var template embed.FS

// Init writes a new skill, with a working tool of each kind.
func Init(dir string) error { return initFrom("template", dir) }

// InitTypeScript writes a new skill with a tool on the official MCP SDK, and its tests.
func InitTypeScript(dir string) error { return initFrom("typescript", dir) }

func initFrom(folder, dir string) error {
	dir = filepath.Clean(dir)
	name := filepath.Base(dir)
	if !IsName(name) {
		return fmt.Errorf("%q cannot be a skill's name: use lower-case letters, digits and `-`", name)
	}
	if _, err := os.Lstat(dir); err == nil {
		return fmt.Errorf("%s exists already", dir)
	}
	files := Files{}
	entries, _ := fs.ReadDir(template, folder)
	for _, entry := range entries {
		content, _ := fs.ReadFile(template, folder+"/"+entry.Name())
		files[entry.Name()] = file{content: []byte(strings.ReplaceAll(string(content), "SKILL-NAME", name))}
	}
	return files.writeAs(dir)
}
