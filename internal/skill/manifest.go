package skill

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"path/filepath"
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
	server  []string
}

// Check loads a skill's manifest, if it has one, with no authority, and returns what is wrong with it.
func Check(ctx context.Context, dir string, files Files) error {
	if _, hasTools := files[manifestFile]; !hasTools {
		return nil
	}
	absolute, _ := filepath.Abs(dir)
	m, err := loadManifest(ctx, files, filepath.Join(dir, manifestFile), absolute)
	if err == nil {
		_, err = m.export("", nil)
	}
	return err
}

// loadManifest runs skill.ral with no authority. dir is where the tools will find the skill's files.
func loadManifest(ctx context.Context, files Files, name, dir string) (*manifest, error) {
	source, err := textfile.Decode(files[manifestFile].content)
	if err != nil {
		return nil, fmt.Errorf("%s %w", name, err)
	}
	doc, err := ral.Load(ctx, name, source, "[grant?: "+ral.GrantOptions()+", secrets?: [String], tools?: Map String, server?: [command: String, args?: [String]]]")
	if err != nil {
		return nil, err
	}
	top := doc.Value.(*value.Map)
	empty := value.NewRecord(nil)
	asked := cmp.Or(value.Field[*value.Map](top, "grant"), empty)
	m := &manifest{
		Document: doc,
		grant:    closed(ral.GrantSpec(asked), dir),
		asked:    value.Source(asked, 2000),
		secrets:  texts(top, "secrets"),
		tools:    cmp.Or(value.Field[*value.Map](top, "tools"), empty),
	}
	if err := m.grant.Check(); err != nil {
		return nil, doc.Errorf([]string{"grant"}, "%v", err)
	}
	if server := value.Field[*value.Map](top, "server"); server != nil {
		m.server = append([]string{string(value.Field[value.String](server, "command"))}, texts(server, "args")...)
	}
	for i, word := range m.server {
		isPath := strings.HasPrefix(word, "./") || strings.Contains("/"+word+"/", "/../") || i == 0 && strings.Contains(word, "/") && !path.IsAbs(word)
		if isPath && !filepath.IsLocal(word) {
			return nil, doc.Errorf([]string{"server"}, "%q leaves the skill's folder", word)
		} else if isPath {
			m.server[i] = filepath.Join(dir, word)
		}
	}
	return m, nil
}

func texts(m *value.Map, key string) []string {
	if list := value.Field[*value.List](m, key); list != nil {
		return list.Strings()
	}
	return nil
}

// closed makes what a manifest leaves out a refusal, where in any other grant it would be no limit.
func closed(spec grant.Spec, dir string) grant.Spec {
	own := grant.Place{Anchor: "absolute", Path: dir}
	fs := *cmp.Or(spec.FS, &grant.FSSpec{})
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

// export returns the tools that are blocks.
func (m *manifest) export(prefix string, enter func(*ral.Call) (world.World, []string, error)) (functions []ral.Function, _ error) {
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
