package skill

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/internal/textfile"
	"github.com/exarch-go/exarch/ral"
	"github.com/exarch-go/exarch/ral/value"
	"github.com/exarch-go/exarch/sandbox/world"
)

// A manifest is what a skill's skill.ral returns.
type manifest struct {
	*ral.Document
	grant   grant.Spec
	asked   string // the grant, as source
	secrets []string
	tools   *value.Map // of their documentation
	server  []string   // the command of its program, if it has one
}

// Check loads a skill's manifest, if it has one, with no authority, and returns what is wrong with it.
func Check(ctx context.Context, dir string, files Files) error {
	if _, hasTools := files[manifestFile]; !hasTools {
		return nil
	}
	absolute, _ := filepath.Abs(dir)
	m, err := loadManifest(ctx, files, filepath.Join(dir, manifestFile), absolute)
	if err != nil {
		return err
	}
	_, err = m.export("", nil)
	return err
}

// longestGrantShown is how much of a grant is quoted when the user is asked about it, in bytes.
const longestGrantShown = 2000

// loadManifest runs skill.ral with no authority. dir is where the tools will find the skill's files.
func loadManifest(ctx context.Context, files Files, name, dir string) (*manifest, error) {
	source, err := textfile.Decode(files[manifestFile].content)
	if err != nil {
		return nil, fmt.Errorf("%s %w", name, err)
	}
	manifestType := "[grant?: " + ral.GrantOptions() +
		", secrets?: [String], tools?: Map String, server?: [command: String, args?: [String]]]"
	doc, err := ral.Load(ctx, name, source, manifestType)
	if err != nil {
		return nil, err
	}

	top := doc.Value.(*value.Map)
	empty := value.NewRecord(nil)
	asked := cmp.Or(value.Field[*value.Map](top, "grant"), empty)
	m := &manifest{
		Document: doc,
		grant:    denyByDefault(ral.GrantSpec(asked), dir),
		asked:    value.Source(asked, longestGrantShown),
		secrets:  stringsField(top, "secrets"),
		tools:    cmp.Or(value.Field[*value.Map](top, "tools"), empty),
	}
	if err := m.grant.Check(); err != nil {
		return nil, doc.Errorf([]string{"grant"}, "%v", err)
	}
	if server := value.Field[*value.Map](top, "server"); server != nil {
		m.server, err = serverCommand(server, dir)
		if err != nil {
			return nil, doc.Errorf([]string{"server"}, "%v", err)
		}
	}
	return m, nil
}

// serverCommand returns the command of a skill's program, with its relative paths placed in the skill's folder.
func serverCommand(server *value.Map, dir string) ([]string, error) {
	program := string(value.Field[value.String](server, "command"))
	argv := append([]string{program}, stringsField(server, "args")...)
	for i, word := range argv {
		isProgramPath := i == 0 && strings.Contains(word, "/") && !path.IsAbs(word)
		goesUp := slices.Contains(strings.Split(word, "/"), "..")
		if !isProgramPath && !goesUp && !strings.HasPrefix(word, "./") {
			continue
		}
		if !filepath.IsLocal(word) {
			return nil, fmt.Errorf("%q leaves the skill's folder", word)
		}
		argv[i] = filepath.Join(dir, word)
	}
	return argv, nil
}

func stringsField(m *value.Map, key string) []string {
	if list := value.Field[*value.List](m, key); list != nil {
		return list.Strings()
	}
	return nil
}

// denyByDefault makes what a manifest leaves out a refusal, where in any other grant it would be no limit. The
// skill may always read its own folder, dir.
func denyByDefault(spec grant.Spec, dir string) grant.Spec {
	own := grant.Place{Anchor: "absolute", Path: dir}
	var fs grant.FSSpec
	if spec.FS != nil {
		fs = *spec.FS
	}
	fs.Read = append(fs.Read, own)
	spec.FS = &fs
	if spec.Net == nil {
		spec.Net = &grant.NetSpec{Offline: true}
	} else if !spec.Net.Offline && spec.Net.Hosts.Allow == nil {
		spec.Net.Hosts.Allow = []string{}
	}
	if spec.Exec != nil && spec.Exec.Allow != nil {
		spec.Exec.Allow = append(spec.Exec.Allow, grant.Target{Place: own, Dir: true})
	}
	spec.MCP = &grant.NameSpec{Allow: []string{}}
	spec.Shell = []string{"chdir"}
	return spec
}

// An enterFunc returns the world and the environment in which a tool runs for a call.
type enterFunc = func(*ral.Call) (world.World, []string, error)

// export returns the tools that are ral blocks, as functions whose names start with prefix.
func (m *manifest) export(prefix string, enter enterFunc) ([]ral.Function, error) {
	var functions []ral.Function
	for name, doc := range m.tools.All() {
		f, err := m.Shell.Export(name, enter)
		if err != nil {
			return nil, m.Errorf([]string{"tools", name}, "%v", err)
		}
		f.Name = prefix + "__" + name
		f.Doc = value.Text(doc)
		functions = append(functions, f)
	}
	return functions, nil
}
