package registry

import (
	"cmp"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/exarch-go/exarch/internal/state"
)

// indexVariables name Python's indexes. Each may hold several.
var indexVariables = []string{
	"PIP_INDEX_URL", "PIP_EXTRA_INDEX_URL", "PIP_FIND_LINKS",
	"UV_DEFAULT_INDEX", "UV_INDEX", "UV_INDEX_URL", "UV_EXTRA_INDEX_URL", "UV_FIND_LINKS",
}

func isDistribution(rest string) bool {
	return hasSuffix(strings.TrimSuffix(rest, ".metadata"), ".whl", ".tar.gz", ".tar.bz2", ".tgz", ".zip", ".egg")
}

// isIndexPage reports whether a path is that of an index's list, of a package's page, or of one of its files.
func isIndexPage(rest string) bool {
	page := strings.TrimSuffix(strings.TrimSuffix(rest, "index.html"), "/")
	return !strings.Contains(page, "/") || isDistribution(rest)
}

// addIndex adds a Python index, whose name may be empty. Its files are beside its pages, not below them.
func (r *reader) addIndex(name, address, source string) {
	index := parse(python, address, source)
	if index == nil {
		return
	}
	if name != "" {
		index.credential = cmp.Or(r.namedCredential(name), index.credential)
	}
	// An address may have a name alone, and leave the password to one of these.
	if c := index.credential; c == nil || c.isNameOnly {
		index.credential = cmp.Or(r.netrc(index), r.storedByUV(index), c)
	}
	index.shape = isIndexPage
	r.add(index)
	parent, last := path.Split(strings.TrimSuffix(index.url.EscapedPath(), "/"))
	if last == "simple" || last == "+simple" {
		r.add(index.at(parent, isDistribution))
	}
}

// namedCredential returns what the user has for an index by the name that uv or Poetry knows it by.
func (r *reader) namedCredential(name string) *credential {
	for _, prefix := range []string{"UV_INDEX_", "POETRY_HTTP_BASIC_"} {
		prefix += variableName(name)
		if password := r.Getenv(prefix + "_PASSWORD"); password != "" {
			return basic(r.need(prefix+"_PASSWORD"), r.Getenv(prefix+"_USERNAME"), password)
		}
	}
	var stored struct {
		Indexes map[string]struct{ Username, Password string } `toml:"http-basic"`
	}
	file := r.config("pypoetry/auth.toml")
	toml.Unmarshal([]byte(r.read(file)), &stored)
	if entry := stored.Indexes[name]; entry.Password != "" {
		return basic(r.short(file), entry.Username, entry.Password)
	}
	return nil
}

// storedByUV returns what `uv auth login` has stored for an index, or nil.
func (r *reader) storedByUV(index *registry) *credential {
	dir := r.setting("UV_CREDENTIALS_DIR", filepath.Join(r.Frame.Anchor("xdg-data"), "uv/credentials"))
	file := filepath.Join(dir, "credentials.toml")
	var stored struct {
		Credential []struct{ Service, Username, Password, Token string }
	}
	toml.Unmarshal([]byte(r.read(file)), &stored)
	var best *credential
	longest := 0
	for _, entry := range stored.Credential {
		service := parse(python, entry.Service, "")
		if service != nil && service.holds(index.destination, index.url) && len(entry.Service) > longest {
			best = cmp.Or(bearer(r.short(file), entry.Token), basic(r.short(file), entry.Username, entry.Password))
			longest = len(entry.Service)
		}
	}
	return best
}

func (r *reader) pip() {
	files := []string{
		"/etc/pip.conf", "/etc/xdg/pip/pip.conf", r.home(".pip/pip.conf"), r.config("pip/pip.conf"),
		r.home("Library/Application Support/pip/pip.conf"), r.Getenv("PIP_CONFIG_FILE"),
	}
	for _, file := range files {
		for _, s := range parseINI(r.read(file)) {
			switch strings.ReplaceAll(s.name, "_", "-") {
			case "cert":
				r.trust(s.value)
			case "index-url", "extra-index-url", "find-links":
				for _, address := range strings.Fields(s.value) {
					r.addIndex("", address, r.short(file))
				}
			}
		}
	}
	for _, variable := range indexVariables {
		for _, address := range strings.Fields(r.Getenv(variable)) {
			name, rest, isNamed := strings.Cut(address, "=")
			if isNamed && !strings.Contains(name, ":") {
				r.addIndex(name, rest, "$"+variable)
			} else {
				r.addIndex("", address, "$"+variable)
			}
		}
	}
}

type namedIndex struct{ Name, URL string }

// uvSettings are those in a uv.toml, or in a pyproject.toml's [tool.uv], that name indexes.
type uvSettings struct {
	Index    []namedIndex
	IndexURL string   `toml:"index-url"`
	Extra    []string `toml:"extra-index-url"`
	Links    []string `toml:"find-links"`
	Pip      *uvSettings
}

func (s *uvSettings) indexes() []namedIndex {
	if s == nil {
		return nil
	}
	indexes := slices.Concat(s.Index, s.Pip.indexes())
	for _, address := range slices.Concat([]string{s.IndexURL}, s.Extra, s.Links) {
		indexes = append(indexes, namedIndex{URL: address})
	}
	return indexes
}

func parseUV(text string) []namedIndex {
	var settings uvSettings
	toml.Unmarshal([]byte(text), &settings)
	return settings.indexes()
}

func (r *reader) uv() {
	for _, file := range []string{"/etc/uv/uv.toml", r.config("uv/uv.toml"), r.Getenv("UV_CONFIG_FILE")} {
		for _, index := range parseUV(r.read(file)) {
			r.addIndex(index.Name, index.URL, r.short(file))
		}
	}
}

// projectsPython finds the indexes that a project names for uv, Poetry and pip.
func (r *reader) projectsPython(dir string) {
	var project struct {
		Tool struct {
			UV     uvSettings
			Poetry struct{ Source []namedIndex }
		}
	}
	toml.Unmarshal([]byte(r.ReadAny(filepath.Join(dir, "pyproject.toml"))), &project)
	indexes := slices.Concat(
		project.Tool.UV.indexes(), project.Tool.Poetry.Source, parseUV(r.ReadAny(filepath.Join(dir, "uv.toml"))))

	for _, file := range slices.Concat(state.Glob(dir, "requirements*.txt"), state.Glob(dir, "requirements/*.txt")) {
		for line := range strings.Lines(r.ReadAny(file)) {
			words := strings.Fields(strings.Replace(line, "-url=", "-url ", 1))
			if len(words) > 1 && slices.Contains([]string{"-i", "--index-url", "--extra-index-url"}, words[0]) {
				indexes = append(indexes, namedIndex{URL: words[1]})
			}
		}
	}
	for _, index := range indexes {
		r.addIndex(index.Name, r.expandAddress(index.URL), r.need(variablesIn(index.URL)...))
	}
}
