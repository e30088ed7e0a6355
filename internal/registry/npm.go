package registry

import (
	"cmp"
	"encoding/base64"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"go.yaml.in/yaml/v3"
)

// npmPattern matches what installing asks of an npm registry. The rest of its API lists and makes tokens.
var npmPattern = sync.OnceValue(func() *regexp.Regexp {
	const name = `(@[^/]+/)?[^/@-][^/]*`
	return regexp.MustCompile(`^(` + strings.Join([]string{
		name + `(/(\d[^/]*|latest))?/?`,
		`.+\.tgz`,
		`download/@[^/]+/[^/]+/\d[^/]*/[0-9a-f]+`, // a tarball, as one forge names them
		`-/(ping|whoami|v1/search|package/` + name + `/dist-tags|npm/v1/(keys|attestations/.+|security/.+))`,
	}, "|") + `)$`)
})

func isNPMPath(rest string) bool { return npmPattern().MatchString(rest) }

func isTarball(rest string) bool {
	return strings.Contains(rest, "/-/") && strings.HasSuffix(rest, ".tgz")
}

// npmBundles override cafile and ca, with which npm and pnpm would pass over $NODE_EXTRA_CA_CERTS.
var npmBundles = []string{"npm_config_cafile", "pnpm_config_cafile"}

// npmSettings are the settings of npm, pnpm or Yarn, as npm writes them: "registry", "@scope:registry",
// and "//host/path/:_authToken" or the like for a credential.
type npmSettings struct {
	values  map[string]string
	sources map[string]string // where each was found, in words
}

func newNPMSettings() npmSettings {
	return npmSettings{values: map[string]string{}, sources: map[string]string{}}
}

func (s npmSettings) set(name, value, source string) {
	if value != "" {
		s.values[name] = value
		s.sources[name] = source
	}
}

// usersNPM reads the user's files and then their variables, so that the later override the earlier.
func (r *reader) usersNPM() npmSettings {
	settings := newNPMSettings()
	npmrc := r.setting("npm_config_userconfig", r.setting("NPM_CONFIG_USERCONFIG", r.home(".npmrc")))
	global := r.setting("NPM_CONFIG_GLOBALCONFIG", r.setting("NPM_CONFIG_PREFIX", r.installation("node"))+"/etc/npmrc")
	files := []string{global, r.config("pnpm/rc"), r.config("pnpm/auth.ini"), npmrc}
	if global == "/usr/etc/npmrc" {
		files = slices.Insert(files, 0, "/etc/npmrc") // where a distribution's own npm looks
	}
	for _, file := range files {
		for _, s := range parseINI(r.read(file)) {
			if s.name == "ca" || s.name == "ca[]" {
				r.inline = append(r.inline, strings.ReplaceAll(s.value, `\n`, "\n"))
				r.bundles = append(r.bundles, npmBundles...)
			}
			settings.set(r.expand(s.name), r.expand(s.value), r.short(file))
		}
	}
	const prefix = "npm_config_"
	for _, variable := range r.Names {
		if len(variable) <= len(prefix) || !strings.EqualFold(variable[:len(prefix)], prefix) {
			continue
		}
		name := variable[len(prefix):]
		if !strings.HasPrefix(name, "//") {
			name = strings.ToLower(name)
		}
		settings.set(name, r.Getenv(variable), "$"+variable)
	}
	return settings
}

func (r *reader) npm() {
	settings := r.usersNPM()
	r.trust(settings.values["cafile"], npmBundles...)
	r.add(settings.registries()...)

	corepack := parse(npm, r.Getenv("COREPACK_NPM_REGISTRY"), "$COREPACK_NPM_REGISTRY")
	if corepack != nil {
		corepack.shape = isNPMPath
		corepack.credential = cmp.Or(corepack.credential,
			bearer("$COREPACK_NPM_TOKEN", r.Getenv("COREPACK_NPM_TOKEN")))
		r.add(corepack)
	}
}

// named returns the registries that the settings name, without the credentials that are set apart from them.
func (s npmSettings) named() []*registry {
	var found []*registry
	for _, name := range slices.Sorted(maps.Keys(s.values)) {
		if name != "registry" && !strings.HasSuffix(name, ":registry") {
			continue
		}
		if one := parse(npm, s.values[name], s.sources[name]); one != nil {
			one.shape = isNPMPath
			if name == "registry" {
				one.credential = cmp.Or(one.credential, s.credential(""))
			}
			found = append(found, one)
		}
	}
	return found
}

// registries returns those that the settings name, and those for which they only hold a credential.
func (s npmSettings) registries() []*registry {
	named := s.named()
	var more []*registry
	for _, prefix := range s.prefixes() {
		isNamed := false
		for _, one := range named {
			if s.prefixFor(one) == prefix {
				isNamed = true
				one.credential = s.credential(prefix + ":")
				more = append(more, one.tarballsBelow(prefix))
			}
		}
		if !isNamed {
			more = append(more, s.registriesAt(prefix, named)...)
		}
	}
	return append(named, more...)
}

// tarballsBelow is for a forge, which keeps tarballs beside the registry, under a credential for all of the host.
func (r *registry) tarballsBelow(prefix string) *registry {
	_, path, _ := strings.Cut(prefix[len("//"):], "/")
	return r.at("/"+path, isTarball)
}

// registriesAt returns the registry that a credential's prefix stands for. A prefix has no scheme.
// It is https, but for a host that is named with http, and for this machine, which may be either.
func (s npmSettings) registriesAt(prefix string, named []*registry) []*registry {
	secure, plain := parse(npm, "https:"+prefix, ""), parse(npm, "http:"+prefix, "")
	if secure == nil || plain == nil {
		return nil
	}
	found := []*registry{secure}
	isPlain := func(r *registry) bool { return r.url.Scheme == "http" && r.destination == plain.destination }
	if strings.HasPrefix(plain.destination, "localhost:") || slices.ContainsFunc(named, isPlain) {
		found = append(found, plain)
	}
	for _, one := range found {
		one.shape = isNPMPath
		one.credential = s.credential(prefix + ":")
	}
	return found
}

// prefixes lists each //host/path/ that has a credential, the longest first.
func (s npmSettings) prefixes() []string {
	var prefixes []string
	for name := range s.values {
		end := strings.LastIndex(name, ":")
		if strings.HasPrefix(name, "//") && end > 0 && s.credential(name[:end+1]) != nil {
			prefixes = append(prefixes, name[:end])
		}
	}
	slices.SortFunc(prefixes, func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) })
	return slices.Compact(prefixes)
}

// prefixFor returns the longest prefix with a credential that a registry comes under, or "".
func (s npmSettings) prefixFor(r *registry) string {
	for _, prefix := range s.prefixes() {
		above := parse(npm, r.url.Scheme+":"+prefix, "")
		if above == nil || above.destination != r.destination {
			continue
		}
		if _, ok := restBelow(above.url, r.url); ok {
			return prefix
		}
	}
	return ""
}

// credential returns the one in the settings whose names start with prefix, or nil.
func (s npmSettings) credential(prefix string) *credential {
	if name := prefix + "_authToken"; s.values[name] != "" {
		return bearer(s.sources[name], s.values[name])
	}
	if name := prefix + "_auth"; s.values[name] != "" {
		return identity(s.sources[name], s.values[name])
	}
	name := prefix + "_password"
	password, err := base64.StdEncoding.DecodeString(s.values[name])
	if err != nil || len(password) == 0 {
		return nil
	}
	return basic(s.sources[name], s.values[prefix+"username"], string(password))
}

// identity returns the credential for NAME:PASSWORD, which may be in base64.
func identity(source, text string) *credential {
	if decoded, err := base64.StdEncoding.DecodeString(text); err == nil {
		text = string(decoded)
	}
	name, password, _ := strings.Cut(text, ":")
	return basic(source, name, password)
}

// yarnRegistry is a part of a .yarnrc.yml that can name a registry or its credential.
type yarnRegistry struct {
	Server string `yaml:"npmRegistryServer"`
	Token  string `yaml:"npmAuthToken"`
	Ident  string `yaml:"npmAuthIdent"`
}

type yarnFile struct {
	yarnRegistry `yaml:",inline"`
	Scopes       map[string]yarnRegistry `yaml:"npmScopes"`
	Registries   map[string]yarnRegistry `yaml:"npmRegistries"`
	Authorities  string                  `yaml:"httpsCaFilePath"`
}

func parseYarn(text string) (file yarnFile) {
	if text != "" {
		yaml.Unmarshal([]byte(text), &file)
	}
	return file
}

// asNPM rewrites Yarn's settings as npm's. It expands variables only in their names.
func (file yarnFile) asNPM(expand func(string) string) []setting {
	var settings []setting
	addCredential := func(address string, from yarnRegistry) {
		if _, rest, ok := strings.Cut(expand(address), "//"); ok {
			prefix := "//" + strings.TrimSuffix(rest, "/") + "/:"
			settings = append(settings, setting{prefix + "_authToken", from.Token})
			settings = append(settings, setting{prefix + "_auth", from.Ident})
		}
	}
	settings = append(settings, setting{"registry", file.Server})
	addCredential(file.Server, file.yarnRegistry)
	for scope, one := range file.Scopes {
		settings = append(settings, setting{"@" + scope + ":registry", one.Server})
		addCredential(cmp.Or(one.Server, file.Server), one)
	}
	for address, one := range file.Registries {
		addCredential(address, one)
	}
	return settings
}

func (r *reader) usersYarn() npmSettings {
	path := r.home(".yarnrc.yml")
	file := parseYarn(r.read(path))
	file.Server = r.setting("YARN_NPM_REGISTRY_SERVER", file.Server)
	file.Token = r.setting("YARN_NPM_AUTH_TOKEN", file.Token)
	file.Ident = r.setting("YARN_NPM_AUTH_IDENT", file.Ident)
	r.trust(r.setting("YARN_HTTPS_CA_FILE_PATH", r.expand(file.Authorities)), "YARN_HTTPS_CA_FILE_PATH")
	settings := newNPMSettings()
	for _, s := range file.asNPM(r.expand) {
		settings.set(s.name, r.expand(s.value), "Yarn's settings")
	}
	return settings
}

func (r *reader) yarn() { r.add(r.usersYarn().registries()...) }

// projectsNPM finds the registries that a project's .npmrc or .yarnrc.yml names, and for which the user has
// a credential: in a variable that the file refers to, or in their own settings.
func (r *reader) projectsNPM(dir string) {
	yarn := parseYarn(r.ReadAny(filepath.Join(dir, ".yarnrc.yml")))
	if yarn.Token == "" && r.Getenv("YARN_NPM_AUTH_TOKEN") != "" {
		yarn.Token = "${YARN_NPM_AUTH_TOKEN}"
	}
	written := append(parseINI(r.ReadAny(filepath.Join(dir, ".npmrc"))), yarn.asNPM(r.expandAddress)...)

	settings := newNPMSettings()
	for _, s := range written {
		name := r.expandAddress(s.name)
		source := r.need(variablesIn(s.value)...)
		if hasSuffix(name, "_authToken", "_auth", "_password") {
			settings.set(name, r.expand(s.value), source)
		} else {
			settings.set(name, r.expandAddress(s.value), source)
		}
	}
	r.add(settings.registries()...)
	r.trust(settings.values["cafile"]+settings.values["ca"]+settings.values["ca[]"], npmBundles...)
	r.trust(yarn.Authorities, "YARN_HTTPS_CA_FILE_PATH")

	for _, one := range settings.named() {
		for _, users := range []npmSettings{r.usersNPM(), r.usersYarn()} {
			if prefix := users.prefixFor(one); prefix != "" {
				one.credential = users.credential(prefix + ":")
				r.add(one, one.tarballsBelow(prefix))
			}
		}
	}
}
