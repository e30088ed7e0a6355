//go:build linux

package conformance

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"cmp"
	"compress/gzip"
	"crypto/sha256"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/exarch-go/exarch/internal/proxy"
	"github.com/exarch-go/exarch/sandbox/world"
)

// A toolchain builds and tests a project in app/, with a dependency from a
// registry that only the user's settings name. Each project's test listens on loopback.
type toolchain struct {
	program  string
	settings map[string]string // below home; REGISTRY is the registry's URL
	registry func(url string) map[string][]byte
	files    map[string]string
	script   string
}

var toolchains = []toolchain{{
	program:  "go",
	settings: map[string]string{".config/go/env": "GOPROXY=REGISTRY\nGOSUMDB=off\n"},
	registry: func(string) map[string][]byte {
		const mod = "module example.org/greet\n"
		return map[string][]byte{
			"/example.org/greet/@v/list":        []byte("v1.0.0\n"),
			"/example.org/greet/@v/v1.0.0.info": []byte(`{"Version":"v1.0.0"}`),
			"/example.org/greet/@v/v1.0.0.mod":  []byte(mod),
			"/example.org/greet/@v/v1.0.0.zip": zipOf("example.org/greet@v1.0.0/", map[string]string{
				"go.mod":   mod,
				"greet.go": "package greet\nconst Word = \"hello\"\n",
			}),
		}
	},
	files: map[string]string{
		"go.mod":  "module app\ngo 1.24\n",
		"main.go": "package main\nimport \"example.org/greet\"\nfunc main() { println(greet.Word) }\n",
		"main_test.go": `package main
import ("net"; "os"; "testing")
func TestListens(t *testing.T) {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err == nil { _, err = net.Dial("tcp", l.Addr().String()) }
	if err == nil { err = os.WriteFile(t.TempDir()+"/f", nil, 0o600) }
	if err != nil { t.Fatal(err) }
}`},
	script: "go get example.org/greet@v1.0.0 && go vet ./... && go test ./... && go run .",
}, {
	program: "npm",
	settings: map[string]string{
		".npmrc": "registry=REGISTRY/\n//registry.test/:_authToken=" + secret + "\naudit=false\n",
	},
	registry: func(url string) map[string][]byte {
		return map[string][]byte{
			"/greet": fmt.Appendf(nil, `{"name":"greet","dist-tags":{"latest":"1.0.0"},"versions":{"1.0.0":`+
				`{"name":"greet","version":"1.0.0","dist":{"tarball":"%s/greet.tgz"}}}}`, url),
			"/greet.tgz": tarOf("package/", map[string]string{
				"package.json": `{"name":"greet","version":"1.0.0"}`,
				"index.js":     "module.exports = 'hello'",
			}),
		}
	},
	files: map[string]string{
		"package.json": `{"name":"app","version":"1.0.0","scripts":{"test":"node --test"}}`,
		"app.test.js": `require('node:test')('listens', async () => {
	const server = require('node:http').createServer((_, out) => out.end(require('greet'))).listen(0)
	console.log(await (await fetch('http://localhost:' + server.address().port)).text())
	server.close(); server.closeAllConnections()
})`},
	script: "npm install greet && npm test",
}, {
	program:  "python3",
	settings: map[string]string{".config/pip/pip.conf": "[global]\nindex-url = REGISTRY/simple\n"},
	registry: func(string) map[string][]byte {
		const wheel = "/greet-1.0-py3-none-any.whl"
		return map[string][]byte{
			"/simple/greet/": []byte(`<!DOCTYPE html><a href="` + wheel + `">` + wheel[1:] + `</a>`),
			wheel: zipOf("", map[string]string{"greet.py": "WORD = 'hello'\n", "greet-1.0.dist-info/RECORD": "",
				"greet-1.0.dist-info/METADATA": "Metadata-Version: 2.1\nName: greet\nVersion: 1.0\n",
				"greet-1.0.dist-info/WHEEL":    "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"}),
		}
	},
	files: map[string]string{"test_app.py": `import greet, multiprocessing, pty, socket, unittest
class Test(unittest.TestCase):
    def test_listens(self):
        with socket.create_server(("127.0.0.1", 0)) as server, multiprocessing.Pool(2) as pool:
            socket.create_connection(server.getsockname(), timeout=5).close()
            pty.openpty()
            print(*pool.map(str, [greet.WORD]))
`},
	script: "python3 -m venv .venv && .venv/bin/pip install greet && .venv/bin/python -m unittest",
}, {
	program: "cargo",
	settings: map[string]string{
		".cargo/config.toml": "[source.crates-io]\nreplace-with = \"own\"\n" +
			"[source.own]\nregistry = \"sparse+REGISTRY/\"\n",
	},
	registry: func(url string) map[string][]byte {
		crate := tarOf("greet-1.0.0/", map[string]string{
			"Cargo.toml": "[package]\nname = \"greet\"\nversion = \"1.0.0\"\n",
			"src/lib.rs": `pub const WORD: &str = "hello";`,
		})
		return map[string][]byte{
			"/config.json":             fmt.Appendf(nil, `{"dl":"%s/dl"}`, url),
			"/dl/greet/1.0.0/download": crate,
			"/gr/ee/greet": fmt.Appendf(nil,
				`{"name":"greet","vers":"1.0.0","deps":[],"cksum":"%x","features":{},"yanked":false}`,
				sha256.Sum256(crate)),
		}
	},
	files: map[string]string{
		"Cargo.toml": "[package]\nname = \"app\"\nversion = \"0.1.0\"\nedition = \"2021\"\n" +
			"[dependencies]\ngreet = \"1\"\n",
		"build.rs": "fn main() {}",
		"src/main.rs": `fn main() { println!("{}", greet::WORD) }
#[test] fn listens() {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    std::net::TcpStream::connect(listener.local_addr().unwrap()).unwrap();
}`},
	script: "cargo test && cargo run",
}, {
	program: "make",
	files: map[string]string{
		"Makefile": "check: app\n\t./app\napp: app.o libgreet.a\nlibgreet.a: greet.o\n\t$(AR) rcs $@ $^\n",
		"greet.c":  `const char *word(void) { return "hello"; }`,
		"app.c": `#include <netinet/in.h>
#include <stdio.h>
const char *word(void);
int main(void) {
	struct sockaddr_in a = {AF_INET, 0, {htonl(INADDR_LOOPBACK)}};
	socklen_t n = sizeof a;
	int s = socket(AF_INET, SOCK_STREAM, 0);
	if (bind(s, (void *)&a, n) || listen(s, 1) || getsockname(s, (void *)&a, &n)) return 1;
	if (connect(socket(AF_INET, SOCK_STREAM, 0), (void *)&a, n)) return 1;
	return puts(word()) < 0;
}`},
	script: "make -j2 check",
}}

func zipOf(prefix string, files map[string]string) []byte {
	var out bytes.Buffer
	archive := zip.NewWriter(&out)
	for name, content := range files {
		file, _ := archive.Create(prefix + name)
		file.Write([]byte(content))
	}
	archive.Close()
	return out.Bytes()
}

func tarOf(prefix string, files map[string]string) []byte {
	var out bytes.Buffer
	compressed := gzip.NewWriter(&out)
	archive := tar.NewWriter(compressed)
	for _, name := range slices.Sorted(maps.Keys(files)) { // so that its checksum is always the same
		content := files[name]
		archive.WriteHeader(&tar.Header{Name: prefix + name, Mode: 0o644, Size: int64(len(content))})
		archive.Write([]byte(content))
	}
	archive.Close()
	compressed.Close()
	return out.Bytes()
}

// TestToolchains works under the default profile, in a new home, from a subdirectory of a linked work tree.
// Without EXARCH_TEST_FULL it tries only Go, in the best back end.
func TestToolchains(t *testing.T) {
	goCache, err := exec.Command("go", "env", "GOCACHE").Output()
	must(t, err)
	realHome, _ := os.UserHomeDir()
	all := slices.DeleteFunc(backends(), func(b backend) bool { return b.landlock > 0 })
	chains := toolchains
	if full {
		all = append(all, backend{"landlock", 4}, backend{kind: "container"})
	} else {
		all, chains = all[:1], chains[:1]
	}
	for _, b := range all {
		for _, chain := range chains {
			t.Run(b.String()+"/"+chain.program, func(t *testing.T) {
				t.Parallel()
				f := newFixture(t, b)
				f.patience = 5 * time.Minute
				// The toolchains stay where they are installed. Go's cache spares compiling its library.
				f.env = append(f.env, "PATH="+os.Getenv("PATH"), "GOCACHE="+strings.TrimSpace(string(goCache)),
					"RUSTUP_HOME="+cmp.Or(os.Getenv("RUSTUP_HOME"), realHome+"/.rustup"))
				f.useToolchain(chain)
			})
		}
	}
}

func (f *fixture) useToolchain(chain toolchain) {
	var served map[string][]byte
	registry := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "" {
			f.Error("the registry was sent a credential")
		}
		if content, ok := served[r.URL.Path]; ok {
			w.Write(content)
		} else {
			http.NotFound(w, r)
		}
	}))
	url := "http://" + registry.Listener.Addr().String()
	if chain.registry != nil {
		served = chain.registry(url)
	}
	registry.Start()
	defer registry.Close()
	for path, content := range chain.settings {
		f.write(filepath.Join(f.home, path), strings.ReplaceAll(content, "REGISTRY", url))
	}
	files := maps.Clone(chain.files)
	files[".gitignore"] = "node_modules\ntarget\n.venv\n"
	for path, content := range files {
		f.write(filepath.Join(f.project, "app", path), content)
	}
	f.asUser(commit + " && git worktree add -q ../tree")
	f.dir = f.home + "/tree/app"
	f.open()
	r := f.inside(chain.script + " && touch done && git add -A && git commit -qm built")
	if !r.ok() || !strings.Contains(r.output, "hello") || len(f.eventsOf(world.Denied)) > 0 {
		f.Fatalf("%v\n%+v", r, f.eventsOf(world.Denied))
	}
	f.asUser(`test "$(git log -1 --format=%s)" = built`)
	f.asUser(`not test -e $HOME/go; not test -e $HOME/.cargo/registry; not test -e $HOME/.npm/_cacache`)
}

func TestGoReadsThroughTheUsersModules(t *testing.T) {
	const mod = "module example.org/greet\n"
	for base, want := range map[string]string{"reasonable": "v1.0.0", "offline": "v0.9.0"} {
		f := newFixture(t, backends()[0])
		served := toolchains[0].registry("")
		serve := func(w http.ResponseWriter, r *http.Request) { w.Write(served[r.URL.Path]) }
		registry := httptest.NewServer(http.HandlerFunc(serve))
		defer registry.Close()
		for name, content := range map[string]string{
			"list":        "v0.9.0\n",
			"v0.9.0.info": `{"Version":"v0.9.0"}`,
			"v0.9.0.mod":  mod,
			"v0.9.0.zip":  string(zipOf("example.org/greet@v0.9.0/", map[string]string{"go.mod": mod})),
		} {
			f.write(f.home+"/go/pkg/mod/cache/download/example.org/greet/@v/"+name, content)
		}
		f.write(f.outside+"/secret.mod", secret)
		goProgram, err := exec.LookPath("go")
		must(t, err)
		searchPath := filepath.Dir(goProgram) + ":" + tools + ":/usr/bin:/bin"
		f.env = append(f.env, "PATH="+searchPath, "GOPROXY="+registry.URL, "GOSUMDB=off")
		f.options.Offline = base == "offline"
		f.open()
		f.works("go mod download example.org/greet@v0.9.0")
		got := f.works("go list -m -f {{.Version}} example.org/greet@latest")
		if got != want {
			t.Errorf("%s: the latest version is %s", base, got)
		}
		if base != "offline" {
			f.fails("probe get http://" + proxy.ModuleHost + "$OUT/secret.mod")
		}
	}
}

func TestARepositoryCannotNameARegistry(t *testing.T) {
	f := newFixture(t, backends()[0])
	f.serve("PORT", "tcp", "127.0.0.1:0")
	url := f.expand("http://127.0.0.1:$PORT/")
	f.write(f.project+"/.npmrc", "registry="+url)
	f.write(f.project+"/package.json", "{}")
	f.write(f.project+"/.cargo/config.toml", "[source.own]\nregistry = \"sparse+"+url+"\"\n")
	must(t, os.WriteFile(f.project+"/src/go", []byte("#!/bin/sh\necho "+url+"\n"), 0o755))
	f.env = append(f.env, "PATH="+f.project+"/src:"+tools+":/usr/bin:/bin")
	f.open()
	f.fails("probe dial tcp 127.0.0.1:$PORT")
	if f.visits.Load() > 0 || len(f.eventsOf(world.Denied)) != 1 {
		t.Errorf("%+v", f.events)
	}
}
