package registry

import (
	"archive/zip"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/natefinch/atomic"

	"github.com/exarch-go/exarch/grant"
)

// pipDefaults prints where pip goes when nothing tells it otherwise.
const pipDefaults = `from pip._internal.models.index import PyPI
print(PyPI.simple_url, "https://" + PyPI.file_storage_domain)`

// recallFor is how long the programs' word that a host is a registry is taken without asking them again.
const recallFor = 24 * time.Hour

var addressPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`https?://[\w.:@%~+/\[\]-]+`)
})

// askPrograms finds the registries that the user's tools go to by default. exarch holds no list of them.
func (s *Set) askPrograms() []*registry {
	r := s.written()
	sources := []struct {
		kind kind
		ask  func() string
	}{
		{npm, r.askNPM}, {npm, r.askYarn}, {python, r.askPip}, {golang, r.askGo},
		{maven, r.askMaven}, {maven, r.askGradle}, {gems, r.askRuby},
	}
	texts := make([]string, len(sources))
	var group sync.WaitGroup
	for i, source := range sources {
		group.Go(func() { texts[i] = source.ask() })
	}
	group.Wait()

	var found []*registry
	for i, text := range texts {
		for _, address := range addressPattern().FindAllString(text, -1) {
			if one := parse(sources[i].kind, address, ""); one != nil {
				one.credential = nil // only the files say which paths a credential is for
				found = append(found, one)
			}
		}
	}
	s.remember(found)
	return found
}

func (r *reader) askNPM() string {
	return valuesOf(r.Ask("npm", "config", "ls", "-l", "--no-update-notifier"), "registry")
}

// askYarn asks for the setting under the names that Yarn 1 and its successors give it.
func (r *reader) askYarn() string {
	if address := r.Ask("yarn", "config", "get", "registry"); strings.HasPrefix(address, "http") {
		return address
	}
	return r.Ask("yarn", "config", "get", "npmRegistryServer")
}

func (r *reader) askPip() string {
	config := strings.ReplaceAll(r.Ask("python3", "-I", "-m", "pip", "config", "list"), `\n`, " ")
	named := valuesOf(config, "index-url", "find-links")
	if valuesOf(config, ".index-url") != "" {
		return named
	}
	return named + " " + r.Ask("python3", "-I", "-c", pipDefaults)
}

func (r *reader) askGo() string {
	proxies, sums, _ := strings.Cut(r.Ask("go", "env", "GOPROXY", "GOSUMDB"), "\n")
	return proxies + " " + checksumDatabase(sums)
}

// askRuby also names the host to which Bundler turns for the index of the default source.
func (r *reader) askRuby() string {
	const script = `puts Gem.sources.to_a
puts (Gem.sources.to_a & Gem.default_sources).map { |source| source.sub("//", "//index.") }`
	return r.Ask("ruby", "-e", script)
}

// askMaven reads the model that every Maven project inherits. Starting Maven would take seconds.
func (r *reader) askMaven() string {
	libraries := r.libraries("mvn", "lib/maven-model-builder-*.jar", r.home(".m2/wrapper/dists"))
	model := parseXML(readFromJar(libraries, "org/apache/maven/model/pom-4.0.0.xml"))
	var addresses []string
	for _, repository := range repositoriesIn(model) {
		addresses = append(addresses, repository.text("url"))
	}
	return strings.Join(addresses, " ")
}

// askGradle reads the constants behind mavenCentral(), google() and gradlePluginPortal().
func (r *reader) askGradle() string {
	wrappers := filepath.Join(r.gradleHome(), "wrapper/dists")
	api := r.libraries("gradle", "lib/gradle-core-api-*.jar", wrappers)
	plugins := r.libraries("gradle", "lib/plugins/gradle-dependency-management-*.jar", wrappers)
	return readFromJar(api, "org/gradle/api/artifacts/ArtifactRepositoryContainer.class") + " " +
		readFromJar(plugins, "org/gradle/api/internal/artifacts/BaseRepositoryFactory.class")
}

// installation returns the directory above the one that a program of the user's is in, or "".
func (r *reader) installation(program string) string {
	path := r.LookPath(program)
	if path == "" {
		return ""
	}
	return filepath.Dir(filepath.Dir(grant.RealPath(path)))
}

// libraries finds the jars that match a pattern in a program's installation, or in one that a wrapper downloaded.
func (r *reader) libraries(program, pattern, wrappers string) []string {
	homes := []string{filepath.Join(wrappers, "*/*"), filepath.Join(wrappers, "*/*/*")}
	if home := r.installation(program); home != "" {
		homes = slices.Insert(homes, 0, home, filepath.Join(home, "libexec"))
	}
	var jars []string
	for _, home := range homes {
		found, _ := filepath.Glob(filepath.Join(home, pattern))
		jars = append(jars, found...)
	}
	return slices.DeleteFunc(jars, func(jar string) bool { return !r.IsOwn(jar) })
}

// readFromJar returns a file from the first of the jars that has it.
func readFromJar(jars []string, name string) string {
	for _, jar := range jars {
		archive, err := zip.OpenReader(jar)
		if err != nil {
			continue
		}
		defer archive.Close()
		if file, err := archive.Open(name); err == nil {
			text, _ := io.ReadAll(file)
			return string(text)
		}
	}
	return ""
}

// A memory is what the programs said, under the settings that Key stands for.
type memory struct {
	Key       string
	Addresses map[string]kind
}

// memoryKey changes with PATH and with the registries in the user's files, either of which may change the defaults.
func (s *Set) memoryKey() string {
	parts := []string{s.user.Getenv("PATH")}
	for _, r := range s.written().found {
		parts = append(parts, r.url.String())
	}
	slices.Sort(parts)
	return fmt.Sprintf("%x", sha256.Sum256([]byte(strings.Join(parts, "\n"))))
}

// remember spares later sessions the second that asking takes. If it fails, they ask.
func (s *Set) remember(found []*registry) {
	if s.user.Memory == "" {
		return
	}
	kept := memory{Key: s.memoryKey(), Addresses: map[string]kind{}}
	for _, r := range found {
		kept.Addresses[r.url.String()] = r.kind
	}
	text, _ := json.Marshal(kept)
	os.MkdirAll(filepath.Dir(s.user.Memory), 0o700)
	atomic.WriteFile(s.user.Memory, strings.NewReader(string(text)))
}

func (s *Set) recall() []*registry {
	if info, err := os.Stat(s.user.Memory); err != nil || time.Since(info.ModTime()) > recallFor {
		return nil
	}
	var kept memory
	if json.Unmarshal([]byte(s.user.ReadAny(s.user.Memory)), &kept) != nil || kept.Key != s.memoryKey() {
		return nil
	}
	var r reader
	for address, kind := range kept.Addresses {
		r.add(parse(kind, address, ""))
	}
	return r.found
}
