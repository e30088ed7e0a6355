package registry

import (
	"cmp"
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/pelletier/go-toml/v2"

	"github.com/exarch-go/exarch/internal/state"
)

// cargoFile is Cargo's config.toml or credentials.toml.
type cargoFile struct {
	Registries map[string]struct{ Index, Token string }
	Source     map[string]struct{ Registry string }
	HTTP       struct{ CAInfo string }
}

// parseCargo reads a file that may be NAME.toml or, as it used to be, NAME.
func parseCargo(read func(string) string, name string) (file cargoFile) {
	toml.Unmarshal([]byte(cmp.Or(read(name), read(name+".toml"))), &file)
	return file
}

func (r *reader) cargoHome() string { return r.setting("CARGO_HOME", r.home(".cargo")) }

// addCargo adds a registry by its name and the address of its index.
func (r *reader) addCargo(name, index, source string) {
	found := parse(cargo, strings.TrimPrefix(index, "sparse+"), source)
	if found == nil {
		return
	}
	// Cargo sends its token to no index that is a git repository.
	if strings.HasPrefix(index, "sparse+") && name != "" {
		found.credential = cmp.Or(r.cargoToken(name), found.credential)
		found.shape = isIndexPath
	}
	r.add(found)
}

// cargoToken returns the user's token for a registry, or nil. Cargo sends it as it is, without a scheme.
func (r *reader) cargoToken(name string) *credential {
	variable := "CARGO_REGISTRIES_" + variableName(name) + "_TOKEN"
	token := verbatim("$"+variable, "Authorization", r.Getenv(variable))
	for _, file := range []string{"credentials", "config"} {
		path := filepath.Join(r.cargoHome(), file)
		for stored, entry := range parseCargo(r.read, path).Registries {
			if variableName(stored) == variableName(name) {
				source := "Cargo's token for " + stored
				token = cmp.Or(token, verbatim(source, "Authorization", entry.Token))
			}
		}
	}
	return token
}

func (r *reader) cargo() {
	config := parseCargo(r.read, filepath.Join(r.cargoHome(), "config"))
	r.trust(config.HTTP.CAInfo)
	for _, variable := range r.Names {
		name, ok := strings.CutPrefix(variable, "CARGO_REGISTRIES_")
		if ok && strings.HasSuffix(name, "_INDEX") {
			r.addCargo(strings.TrimSuffix(name, "_INDEX"), r.Getenv(variable), "$"+variable)
		}
	}
	r.addCargoFile(config, "Cargo's settings")
	for _, file := range state.Glob(r.cargoHome(), "registry/index/*/config.json") {
		if r.IsOwn(file) {
			r.addUsedIndex(file)
		}
	}
}

func (r *reader) addCargoFile(config cargoFile, source string) {
	for _, name := range slices.Sorted(maps.Keys(config.Registries)) {
		r.addCargo(name, config.Registries[name].Index, source)
	}
	for _, replacement := range config.Source {
		r.addCargo("", replacement.Registry, source)
	}
}

// addUsedIndex adds where a registry that Cargo has used keeps its crates and, if it is sparse, its index.
func (r *reader) addUsedIndex(configFile string) {
	downloads := downloadsOf([]byte(r.read(configFile)))
	r.add(parse(cargo, downloads, "Cargo's index"))

	dir := filepath.Dir(configFile)
	_, err := os.Stat(filepath.Join(dir, ".git"))
	isSparse := err != nil
	name := filepath.Base(dir) // HOST-HASH
	if end := strings.LastIndex(name, "-"); end > 0 && isSparse && strings.HasPrefix(downloads, "https:") {
		r.add(parse(cargo, "https://"+name[:end], ""))
	}
}

// downloadsOf returns the address below which an index's config.json says that the crates are.
func downloadsOf(configJSON []byte) string {
	var config struct{ DL string }
	json.Unmarshal(configJSON, &config)
	fixed, _, hasMarkers := strings.Cut(config.DL, "{")
	if hasMarkers {
		return fixed[:strings.LastIndex(fixed, "/")+1]
	}
	return fixed
}

var indexPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(config\.json|1/[^/]|2/[^/]{2}|3/[^/]/[^/]{3}|[^/]{2}/[^/]{2}/[^/]{4,})$`)
})

func isIndexPath(rest string) bool { return indexPattern().MatchString(rest) }

func isCrate(rest string) bool { return hasSuffix(rest, "/download", ".crate") }

func (r *reader) projectsCargo(dir string) {
	r.addCargoFile(parseCargo(r.ReadAny, filepath.Join(dir, ".cargo/config")), "")
}
