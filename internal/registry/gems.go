package registry

import (
	"cmp"
	"maps"
	"net/url"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"go.yaml.in/yaml/v3"
)

const gemPaths = `(versions|names|info/[^/]+|api/v1/dependencies|(gems|quick)/.+\.(gem|rz)|\w*specs\.4\.8(\.gz)?)$`

var (
	gemPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile("^" + gemPaths) })
	// ownersGemPattern is for a credential that names only a host, where a source may be below an owner's name.
	ownersGemPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile("^([^/]+/)?" + gemPaths) })
)

func isGemPath(rest string) bool { return gemPattern().MatchString(rest) }

func isOwnersGemPath(rest string) bool { return ownersGemPattern().MatchString(rest) }

func (r *reader) gems() {
	var sources []*registry
	for _, file := range []string{r.home(".gemrc"), r.config("gem/gemrc")} {
		var gemrc struct {
			Sources     []string `yaml:":sources"`
			Authorities string   `yaml:":ssl_ca_cert"`
		}
		yaml.Unmarshal([]byte(r.read(file)), &gemrc)
		r.trust(gemrc.Authorities)
		for _, address := range gemrc.Sources {
			sources = append(sources, parse(gems, address, r.short(file)))
		}
	}
	settings := r.bundlerSettings()
	r.trust(settings["SSL_CA_CERT"], "BUNDLE_SSL_CA_CERT")
	var credited []*registry
	for _, name := range slices.Sorted(maps.Keys(settings)) {
		if strings.HasPrefix(name, "MIRROR__") {
			sources = append(sources, parse(gems, settings[name], "Bundler's settings"))
		} else if found := bundlerCredential(name, settings[name]); found != nil {
			credited = append(credited, found)
		}
	}

	for _, source := range slices.DeleteFunc(sources, func(source *registry) bool { return source == nil }) {
		source.shape = isGemPath
		for _, other := range credited {
			if other.holds(source.destination, source.url) {
				source.credential = cmp.Or(source.credential, other.credential)
			}
		}
		r.add(source)
	}
	r.add(credited...)
}

// bundlerSettings returns the user's settings by their names, without BUNDLE_.
func (r *reader) bundlerSettings() map[string]string {
	file := r.setting("BUNDLE_USER_CONFIG", filepath.Join(r.setting("BUNDLE_USER_HOME", r.home(".bundle")), "config"))
	written := map[string]string{}
	yaml.Unmarshal([]byte(r.read(file)), &written)
	settings := map[string]string{}
	for name, value := range written {
		settings[strings.TrimPrefix(name, "BUNDLE_")] = value
	}
	for _, variable := range r.Names {
		if name, ok := strings.CutPrefix(variable, "BUNDLE_"); ok {
			settings[name] = r.Getenv(variable)
		}
	}
	return settings
}

// bundlerGroups start the names of settings that have a dot in them and are no host's.
var bundlerGroups = []string{"build.", "local.", "gem.", "github.", "override."}

// bundlerCredential returns the source that a setting holds the credential for, or nil.
// Its name is the source's host or address in capitals, with "__" for a dot and "___" for a hyphen.
func bundlerCredential(name, value string) *registry {
	address := strings.ToLower(strings.NewReplacer("___", "-", "__", ".").Replace(name))
	shape := isGemPath
	if !strings.Contains(address, "://") {
		isGroup := func(group string) bool { return strings.HasPrefix(address, group) }
		if !strings.Contains(address, ".") || slices.ContainsFunc(bundlerGroups, isGroup) {
			return nil
		}
		address = "https://" + address
		shape = isOwnersGemPath
	}
	found := parse(gems, address, "")
	if found == nil {
		return nil
	}
	user, password, _ := strings.Cut(value, ":")
	if unescaped, err := url.PathUnescape(password); err == nil {
		password = unescaped
	}
	found.credential = basic("Bundler's settings", user, password)
	found.shape = shape
	return found
}
