//go:build linux

package conformance

import (
	"cmp"
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/exarch-go/exarch/sandbox/world"
)

// A client is a real package manager, which installs "greet" from a registry that needs the user's credential.
// In its texts, HOST is the registry's host and port, and SECRET the credential.
type client struct {
	server   func(*testing.T) (registry http.Handler, credential string)
	settings map[string]string // below home
	withheld map[string]string
	files    map[string]string
	script   string
	lockFile string // must have the registry's real address
	asks     bool   // the project names the address
	// needs names a variable without which the client is left out. CI installs the others.
	needs string
}

var clients = map[string]client{
	"npm": {
		server:   verdaccio,
		settings: map[string]string{".npmrc": "//HOST/:_authToken=SECRET\ncafile=${OUT}/ca.pem\n"},
		files: map[string]string{
			".npmrc":       "registry=https://HOST/\n",
			"package.json": `{"name":"a","version":"1.0.0"}`,
		},
		script: `npm install greet && node -p 'require("greet")' && ! npm publish --//HOST/:_authToken=x 2> log && ` +
			`grep -q E403 log`,
		lockFile: "package-lock.json",
	},
	"yarn": {
		server:   verdaccio,
		withheld: map[string]string{"NPM_TOKEN": "SECRET"},
		files: map[string]string{
			".npmrc":       "registry=https://HOST/\n//HOST/:_authToken=${NPM_TOKEN}\n",
			".yarnrc":      `registry "https://HOST/"` + "\ndisable-self-update-check true\n",
			"package.json": `{"license":"MIT"}`,
		},
		script:   `yarn add greet && node -p 'require("greet")'`,
		lockFile: "yarn.lock",
		asks:     true,
		needs:    "EXARCH_TEST_CLIENTS",
	},
	"berry": {
		server: verdaccio,
		settings: map[string]string{
			".yarnrc.yml": "npmRegistryServer: https://HOST\nnpmAuthToken: SECRET\nenableTelemetry: false\n" +
				"npmAlwaysAuth: true\nnpmMinimalAgeGate: 0\n",
		},
		files:  map[string]string{"package.json": "{}", "yarn.lock": ""},
		script: `yarn-berry add greet && yarn-berry node -p 'require("greet")'`,
		needs:  "EXARCH_TEST_CLIENTS",
	},
	"pnpm": {
		server:   verdaccio,
		settings: map[string]string{".npmrc": "registry=https://HOST/\n//HOST/:_authToken=${NPM_TOKEN}\n"},
		withheld: map[string]string{"NPM_TOKEN": "SECRET"},
		files:    map[string]string{"package.json": "{}", "pnpm-lock.yaml": "lockfileVersion: '9.0'\n"},
		script:   `pnpm add greet && node -p 'require("greet")'`,
		needs:    "EXARCH_TEST_CLIENTS",
	},
	"pip": {
		server:   pypiserver,
		settings: map[string]string{".config/pip/pip.conf": "[global]\nindex-url = https://me:SECRET@HOST/simple\n"},
		script: "python3 -m pip install --report report --target . greet && " +
			"python3 -c 'import greet; print(greet.WORD)'",
		lockFile: "report",
	},
	"uv": {
		server:   pypiserver,
		withheld: map[string]string{"UV_INDEX_OURS_USERNAME": "me", "UV_INDEX_OURS_PASSWORD": "SECRET"},
		files: map[string]string{
			"pyproject.toml": "[project]\nname = 'a'\nversion = '1'\ndependencies = ['greet']\n" +
				"[[tool.uv.index]]\nname = 'ours'\nurl = 'https://HOST/simple'\ndefault = true\n",
		},
		script:   "uv run --no-managed-python python -c 'import greet; print(greet.WORD)'",
		lockFile: "uv.lock",
		asks:     true,
	},
	"go": {
		server: guarded("/go", basic("me", secret), toolchains[0].registry),
		settings: map[string]string{
			".config/go/env":    "GOPROXY=https://HOST/go\nGOPRIVATE=example.org\nGONOPROXY=none\n",
			".netrc":            "machine registry.test login me password SECRET\n",
			"go/pkg/mod/README": "",
		},
		files:  map[string]string{"go.mod": "module app\ngo 1.24\n"},
		script: "go get example.org/greet@v1.0.0 && cat $(go list -f {{.Dir}} example.org/greet)/greet.go",
	},
	"cargo": {
		server: guarded("/cargo", secret, privateCrates),
		settings: map[string]string{
			".cargo/config.toml":      "[registries.ours]\nindex = 'sparse+https://HOST/cargo/index/'\n",
			".cargo/credentials.toml": "[registries.ours]\ntoken = 'SECRET'\n",
		},
		files: map[string]string{
			"Cargo.toml": "[package]\nname = 'a'\nedition = '2021'\n" +
				"[dependencies]\ngreet = { version = '1', registry = 'ours' }\n",
			"src/lib.rs": "",
		},
		script:   "cargo fetch && cat $CARGO_HOME/registry/src/*/greet-1.0.0/src/lib.rs",
		lockFile: "Cargo.lock",
	},
	"mvn": {
		server: guarded("/maven", basic("me", secret), mavenFiles),
		settings: map[string]string{
			".m2/settings.xml": `<settings xmlns="http://maven.apache.org/SETTINGS/1.0.0">
<mirrors><mirror><id>ours</id><mirrorOf>*</mirrorOf><url>https://HOST/maven</url></mirror></mirrors>
<servers><server><id>ours</id><username>me</username><password>SECRET</password></server></servers></settings>`,
			// The user has installed this one themselves.
			".m2/repository/own/lib/1-SNAPSHOT/lib-1-SNAPSHOT.pom": `<project><modelVersion>4.0.0</modelVersion>
<groupId>own</groupId><artifactId>lib</artifactId><version>1-SNAPSHOT</version><packaging>pom</packaging></project>`,
		},
		files: map[string]string{
			"pom.xml": `<project><modelVersion>4.0.0</modelVersion><artifactId>a</artifactId>
<parent><groupId>org.example</groupId><artifactId>greet</artifactId><version>1</version></parent>
<name>${word}</name><dependencyManagement><dependencies><dependency><groupId>own</groupId><artifactId>lib</artifactId>
<version>1-SNAPSHOT</version><type>pom</type><scope>import</scope></dependency></dependencies></dependencyManagement>
</project>`,
			".mvn/jvm.config": "-XX:TieredStopAtLevel=1 -Xshare:auto",
		},
		script: "mvn -B validate 2> errors",
	},
	"bundler": {
		server:   gemServer,
		settings: map[string]string{".bundle/config": `BUNDLE_HTTPS://CAPITALS/TEAM/: "me:SECRET"`},
		files:    map[string]string{"Gemfile": "source 'https://HOST/team'\ngem 'greet'\n"},
		script:   "bundle install && bundle exec ruby -rgreet -e 1",
		lockFile: "Gemfile.lock",
		needs:    "EXARCH_TEST_CLIENTS",
	},
	"gradle": {
		server: guarded("/maven", basic("me", secret), mavenFiles),
		settings: map[string]string{
			".gradle/gradle.properties": "repoUrl=https://HOST/maven\nrepoUser=me\nrepoPassword=SECRET\n",
		},
		files: map[string]string{
			"settings.gradle": "",
			"build.gradle": `repositories {
	maven { url = repoUrl; credentials { username = repoUser; password = repoPassword } }
}
configurations { words }
dependencies { words 'org.example:greet:1@pom' }
println configurations.words.singleFile.text`,
		},
		script: "gradle --no-daemon -q help 2> errors",
		needs:  "EXARCH_TEST_CLIENTS",
	},
}

func basic(name, password string) string {
	return "Basic " + base64.StdEncoding.EncodeToString([]byte(name+":"+password))
}

// guarded serves files below a path to requests that have one Authorization header.
func guarded(
	path, authorization string, files func(url string) map[string][]byte,
) func(*testing.T) (http.Handler, string) {
	serve := func(w http.ResponseWriter, r *http.Request) {
		content, exists := files("https://" + r.Host + path)[strings.TrimPrefix(r.URL.Path, path)]
		switch {
		case r.Header.Get("Authorization") != authorization:
			http.Error(w, "who are you?", http.StatusUnauthorized)
		case exists:
			w.Write(content)
		default:
			http.NotFound(w, r)
		}
	}
	return func(*testing.T) (http.Handler, string) { return http.HandlerFunc(serve), secret }
}

// privateCrates keeps the crates beside the index, not below it.
func privateCrates(url string) map[string][]byte {
	public := toolchains[3].registry(url)
	return map[string][]byte{
		"/index/config.json":       fmt.Appendf(nil, `{"dl":"%s/dl","auth-required":true}`, url),
		"/index/gr/ee/greet":       public["/gr/ee/greet"],
		"/dl/greet/1.0.0/download": public["/dl/greet/1.0.0/download"],
	}
}

func mavenFiles(string) map[string][]byte {
	pom := []byte(`<project><modelVersion>4.0.0</modelVersion><groupId>org.example</groupId>
<artifactId>greet</artifactId><version>1</version><packaging>pom</packaging>
<properties><word>hello</word></properties></project>`)
	const path = "/org/example/greet/1/greet-1.pom"
	return map[string][]byte{path: pom, path + ".sha1": fmt.Appendf(nil, "%x", sha1.Sum(pom))}
}

func gemServer(t *testing.T) (http.Handler, string) {
	f, _ := newServerFixture(t)
	f.write(f.project+"/lib/greet.rb", "puts 'hello'")
	f.write(f.project+"/greet.gemspec",
		`Gem::Specification.new("greet", "1.0") { |s| s.summary = s.author = "a"; s.files = ["lib/greet.rb"] }`)
	f.asUser("gem build greet.gemspec")
	gem := []byte(f.read(f.project + "/greet-1.0.gem"))
	info := fmt.Appendf(nil, "---\n1.0 |checksum:%x\n", sha256.Sum256(gem))
	return guarded("/team", basic("me", secret), func(string) map[string][]byte {
		versions := fmt.Appendf(nil, "---\ngreet 1.0 %x\n", md5.Sum(info))
		return map[string][]byte{"/versions": versions, "/info/greet": info, "/gems/greet-1.0.gem": gem}
	})(t)
}

func freePort(t testing.TB) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer listener.Close()
	return fmt.Sprint(listener.Addr().(*net.TCPAddr).Port)
}

func isListening(address string) bool {
	conn, err := net.Dial("tcp", address)
	if err == nil {
		conn.Close()
	}
	return err == nil
}

// frontFor passes requests to a server on loopback, as what ends TLS before a registry does.
func frontFor(address string) http.Handler {
	return &httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		r.SetURL(&url.URL{Scheme: "http", Host: address})
		r.SetXForwarded()
		r.Out.Host = r.In.Host
	}}
}

func newServerFixture(t *testing.T) (f *fixture, address string) {
	f = newFixture(t, backend{})
	f.patience = 2 * time.Minute
	f.env = append(f.env, "PATH="+os.Getenv("PATH"))
	return f, "127.0.0.1:" + freePort(t)
}

// verdaccio starts that npm registry, signs up, and publishes the package.
func verdaccio(t *testing.T) (http.Handler, string) {
	f, address := newServerFixture(t)
	f.write(f.root+"/config.yaml", "storage: storage\nweb: {enable: false}\nauth: {htpasswd: {file: users}}\n"+
		"packages: {'**': {access: $authenticated, publish: $authenticated}}\n")
	program := os.Getenv("EXARCH_TEST_NPM") + "/node_modules/.bin/verdaccio"
	f.startServer(f.command(program, "-c", f.root+"/config.yaml", "-l", address), address)

	put := func(path, token, body string) (answer struct{ Token string }) {
		request, _ := http.NewRequest(http.MethodPut, "http://"+address+path, strings.NewReader(body))
		request.Header.Set("Content-Type", "application/json")
		if token != "" {
			request.Header.Set("Authorization", "Bearer "+token)
		}
		response, err := http.DefaultClient.Do(request)
		must(t, err)
		defer response.Body.Close()
		text, _ := io.ReadAll(response.Body)
		if json.Unmarshal(text, &answer) != nil || response.StatusCode != http.StatusCreated {
			t.Fatalf("%s: %s", path, text)
		}
		return answer
	}
	token := put("/-/user/org.couchdb.user:me", "", `{"name":"me","password":"a password"}`).Token
	tarball := toolchains[1].registry("")["/greet.tgz"]
	put("/greet", token, fmt.Sprintf(`{"name":"greet","dist-tags":{"latest":"1.0.0"},"versions":{"1.0.0":`+
		`{"name":"greet","version":"1.0.0","dist":{"shasum":"%x","tarball":"http://x/greet/-/greet-1.0.0.tgz"}}},`+
		`"_attachments":{"greet-1.0.0.tgz":{"data":"%s"}}}`,
		sha1.Sum(tarball), base64.StdEncoding.EncodeToString(tarball)))
	return frontFor(address), token
}

// pypiserver starts that Python index, with a password for everything.
func pypiserver(t *testing.T) (http.Handler, string) {
	f, address := newServerFixture(t)
	const wheel = "/greet-1.0-py3-none-any.whl"
	f.write(f.root+"/packages"+wheel, string(toolchains[2].registry("")[wheel]))
	hash := sha1.Sum([]byte(secret))
	f.write(f.root+"/users", "me:{SHA}"+base64.StdEncoding.EncodeToString(hash[:])+"\n")
	host, port, _ := net.SplitHostPort(address)
	f.startServer(f.command(os.Getenv("EXARCH_TEST_PYTHON"), "-m", "pypiserver", "run", "-i", host, "-p", port,
		"--disable-fallback", "-a", "list,download,update", "-P", f.root+"/users", f.root+"/packages"), address)
	return frontFor(address), secret
}

func TestRealClients(t *testing.T) {
	if !wanted("clients") || os.Getenv("EXARCH_TEST_NPM") == "" || os.Getenv("EXARCH_TEST_PYTHON") == "" {
		t.Skip("it needs EXARCH_TEST_FULL=1, EXARCH_TEST_NPM and EXARCH_TEST_PYTHON")
	}
	t.Parallel()
	for name, c := range clients {
		if c.needs != "" && os.Getenv(c.needs) == "" {
			continue
		}
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			registry, credential := c.server(t)
			install := func(f *fixture) { f.installWith(c, registry, credential) }
			eachLinuxBackend(t, map[string]func(*fixture){"installs": install})
		})
	}
}

func (f *fixture) installWith(c client, registry http.Handler, credential string) {
	host := "registry.test:" + f.serveTLS(registry)
	capitals := strings.ToUpper(strings.ReplaceAll(host, ".", "__")) // as Bundler spells it
	fill := strings.NewReplacer("HOST", host, "CAPITALS", capitals, "SECRET", credential).Replace
	must(f, os.Remove(f.home+"/.npmrc"))
	for path, content := range c.settings {
		f.write(filepath.Join(f.home, path), fill(content))
	}
	for path, content := range c.files {
		f.write(filepath.Join(f.project, path), fill(content))
	}
	for name, value := range c.withheld {
		f.withhold(name, fill(value))
	}
	realHome, _ := os.UserHomeDir()
	python := filepath.Dir(os.Getenv("EXARCH_TEST_PYTHON"))
	f.options.AddDirs = []string{filepath.Dir(python) + ":ro"}
	searchPath := python + ":" + os.Getenv("PATH")
	if more := os.Getenv("EXARCH_TEST_CLIENTS"); more != "" {
		f.options.AddDirs = append(f.options.AddDirs, more+":ro")
		searchPath = more + "/bin:" + searchPath
	}
	f.env = append(f.env, "PATH="+searchPath, "NODE_EXTRA_CA_CERTS="+f.outside+"/ca.pem",
		"RUSTUP_HOME="+cmp.Or(os.Getenv("RUSTUP_HOME"), realHome+"/.rustup"))
	user := &scriptedUser{answers: []world.Answer{world.Session}}
	f.options.Asker = user
	if c.asks {
		f.setOutside("PATH", tools) // asking the toolchains for their registries takes a second
	}
	f.patience = 5 * time.Minute
	f.open()

	r := f.inside(fill(c.script))
	if !r.ok() || !strings.Contains(r.output, "hello") || strings.Contains(r.output, "UNDICI") {
		f.Fatalf("%v\n%s", r, f.read(f.project+"/log")+f.read(f.project+"/errors"))
	}
	for line := range strings.Lines(strings.ReplaceAll(f.read(f.project+"/errors"), "\x1b[0m", "")) {
		// Without a private /tmp, Java must be told of scratch in a way that it announces.
		isAboutTemp := !f.hasMounts() && strings.Contains(line, "java.io.tmpdir")
		if strings.TrimSpace(line) != "" && !isAboutTemp {
			f.Errorf("there is noise on stderr: %s", line)
		}
	}
	if asked := len(user.asked) > 0; asked != c.asks {
		f.Errorf("%+v", user.asked)
	}
	lock := f.read(filepath.Join(f.project, c.lockFile))
	if c.lockFile != "" && !strings.Contains(lock, "https://"+host) {
		f.Errorf("the lock file lacks the registry's address:\n%s", lock)
	}
	f.asUser("not grep -rsF -e '" + credential + "' . $HOME/.cache/exarch " + f.authority.World.TempDir())
}
