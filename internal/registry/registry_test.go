package registry

import (
	"archive/zip"
	"bytes"
	"encoding/base64"
	"io"
	"maps"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/internal/proxy"
)

// newUser returns a user with files below home, and with variables, of which those that start with $ are withheld.
func newUser(t *testing.T, settings map[string]string) User {
	home := grant.RealPath(t.TempDir())
	env := []string{"HOME=" + home}
	variables := map[string]string{}
	for name, content := range settings {
		if variable, ok := strings.CutPrefix(name, "$"); ok {
			variables[variable] = content
			continue
		}
		file := filepath.Join(home, name)
		if os.MkdirAll(filepath.Dir(file), 0o700) != nil || os.WriteFile(file, []byte(content), 0o600) != nil {
			t.Fatal("cannot write", file)
		}
	}
	getenv := func(name string) string { return variables[name] }
	return User{
		Frame:  grant.NewFrame(home, env),
		Names:  slices.Sorted(maps.Keys(variables)),
		Getenv: getenv,
		IsOwn:  func(path string) bool { return grant.Within(path, home) && !grant.Within(path, home+"/p") },
		ReadAny: func(path string) string {
			text, _ := os.ReadFile(path)
			return string(text)
		},
		LookPath:     func(string) string { return "" },
		Ask:          func(string, ...string) string { return "" },
		GoSetting:    getenv,
		Certificates: func() []string { return nil },
	}
}

type roundTripper func(*http.Request) *http.Response

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r), nil }

// sentWith returns the credential that a read of an address carries. It starts with "?" if the user was asked.
func sentWith(set *Set, address string) (credential string) {
	request := httptest.NewRequest(http.MethodGet, address, nil)
	destination, _ := grant.Destination(proxy.HostPort(request.URL))
	project := set.user.Frame.Home + "/p"
	asked := ""
	relay := Relay{Set: set, Destination: destination, Lends: true, Offers: set.Offers(project, project, destination)}
	relay.Accepts = func(Offer) bool {
		asked = "?"
		return true
	}
	relay.Serve(httptest.NewRecorder(), request, roundTripper(func(r *http.Request) *http.Response {
		credential = r.Header.Get("Authorization") + r.Header.Get("Private-Token")
		body := io.NopCloser(strings.NewReader(`{"dl":"https://r.test/crates/{crate}/{version}/download"}`))
		return &http.Response{StatusCode: http.StatusOK, Header: http.Header{}, Body: body, Request: r}
	}))
	if pair, err := base64.StdEncoding.DecodeString(strings.TrimPrefix(credential, "Basic ")); err == nil {
		credential = string(pair)
	}
	return asked + credential
}

type files = map[string]string

// formats has settings, where p/ is a project, and the credential that each address must then get.
var formats = map[string]struct{ settings, sent files }{
	"npm's scopes, as saved on Windows": {
		files{
			".npmrc": "; comment\r\n@a:registry = \"https://r.test/a/\"\r\n//r.test/a/:_authToken=${A}\r\n" +
				"//r.test/b/:username=me\r\n//r.test/b/:_password=cHc=\r\n//r.test:8443/:_auth=dTpw\r\n",
			"$A": "t-1",
		},
		files{
			"https://r.test/a/@a%2fx": "Bearer t-1", "https://R.test:443/a/x/1.0.0": "Bearer t-1",
			"https://r.test/b/x": "me:pw", "https://r.test:8443/x": "u:p",
			"https://r.test/x": "", "http://r.test/a/x": "", "http://r.test:443/a/x": "", "https://r.test/a/auth/a": "",
		},
	},
	"npm's token for a whole forge": {
		files{".npmrc": "@a:registry=https://r.test/api/v4/packages/npm/\n//r.test/:_authToken=t-1"},
		files{
			"https://r.test/api/v4/packages/npm/x":                      "Bearer t-1",
			"https://r.test/api/v4/projects/7/packages/npm/x/-/x-1.tgz": "Bearer t-1",
			"https://r.test/api/v4/user":                                "", "https://r.test/dashboard": "",
		},
	},
	"npm's variables": {
		files{"$NPM_CONFIG_REGISTRY": "http://r.test", "$npm_config_//r.test/:_authToken": "t-1"},
		files{"http://r.test/x": "Bearer t-1", "https://r.test/x": ""},
	},
	"a project's .npmrc": {
		files{
			"p/.npmrc": "//r.test/:_authToken=${A}\n//own.test/:_authToken=written\n@b:registry=https://b.test/npm/\n" +
				"@c:registry=https://c.test/${A}/\n//c.test/${A}/:_authToken=${A}\n@d:registry=https://d.test/",
			".npmrc": "//b.test/:_authToken=t-2\n//d.test/:_authToken=t-3", "$A": "t-1",
		},
		files{
			"https://r.test/x": "?Bearer t-1", "https://own.test/x": "", "https://b.test/npm/x": "?Bearer t-2",
			"https://c.test/t-1/x": "", "https://d.test/x": "Bearer t-3",
		},
	},
	"Yarn": {
		files{
			".yarnrc.yml": "npmScopes:\n  a:\n    npmRegistryServer: https://r.test/a\n    npmAuthToken: ${A:-x}\n" +
				"npmRegistries:\n  //b.test:\n    npmAuthIdent: me:pw\n",
			"p/.yarnrc.yml": "npmRegistryServer: https://c.test\nnpmAuthToken: ${A}", "$A": "t-1",
		},
		files{"https://r.test/a/x": "Bearer t-1", "https://b.test/x": "me:pw", "https://c.test/x": "?Bearer t-1"},
	},
	"pip": {
		files{
			".pip/pip.conf": "[global]\nindex-url: https://me:p%40w@r.test/pypi/simple/\nextra_index_url =\n" +
				"  https://b.test/simple\n  https://t-1@c.test/me/+simple/\n",
			".netrc": "machine b.test login you password pw\ndefault login a password b",
		},
		files{
			"https://r.test/pypi/simple/x/": "me:p@w", "https://r.test/pypi/files/a/x.whl.metadata": "me:p@w",
			"https://r.test/pypi/admin": "", "https://r.test/x.whl": "",
			"https://b.test/simple/x/": "you:pw", "https://b.test/api/user": "", "https://c.test/me/+f/x.zip": "t-1:",
		},
	},
	"uv": {
		files{
			".config/uv/uv.toml":     "[[index]]\nname = 'our-own'\nurl = 'https://r.test/simple'\n",
			"$UV_INDEX":              "two=https://b.test/simple https://me@c.test/simple",
			"$UV_INDEX_TWO_PASSWORD": "t-2", "$UV_INDEX_OUR_OWN_USERNAME": "me", "$UV_INDEX_OUR_OWN_PASSWORD": "t-1",
			".local/share/uv/credentials/credentials.toml": "[[credential]]\nservice = 'https://c.test/'\n" +
				"username = 'me'\nscheme = 'basic'\npassword = 't-3'",
		},
		files{
			"https://r.test/simple/x/": "me:t-1", "https://b.test/simple/x/": ":t-2",
			"https://c.test/simple/": "me:t-3",
		},
	},
	"a Python project": {
		files{
			"p/requirements.txt": "--extra-index-url=https://me:${A}@r.test/simple\n-i https://b.test/simple\nx",
			"p/pyproject.toml":   "[[tool.poetry.source]]\nname = 'c'\nurl = 'https://c.test/simple'",
			".netrc":             "machine b.test login you password pw", "$A": "t/1",
			".config/pypoetry/auth.toml": "[http-basic.c]\nusername = 'u'\npassword = 'p'",
		},
		files{
			"https://r.test/simple/x/": "?me:t/1", "https://r.test/packages/x.whl": "?me:t/1",
			"https://b.test/simple/x/": "?you:pw", "https://c.test/simple/x/": "?u:p",
		},
	},
	"Go": {
		files{
			"$GOPROXY": "https://me:pw@r.test/go|b.test,http://c.test,direct",
			".netrc":   "machine b.test login you password pw\nmachine c.test login you password pw",
		},
		files{
			"https://r.test/go/a.test/!x/@v/list": "me:pw", "https://r.test/api/@v/list": "",
			"https://b.test/a.test/@latest": "you:pw", "https://b.test/api/user": "", "http://c.test/a/@v/list": "",
		},
	},
	"Cargo": {
		files{
			".cargo/config.toml":        "[registries]\nour-own = { index = 'sparse+https://r.test/index/' }",
			".cargo/credentials.toml":   "[registries.our-own]\ntoken = 'Bearer t-1'\n[registries.c]\ntoken = 't-3'",
			"$CARGO_REGISTRIES_B_INDEX": "sparse+https://b.test/", "$CARGO_REGISTRIES_B_TOKEN": "t-2",
			"p/.cargo/config.toml": "[registries.c]\nindex = 'sparse+https://c.test/'",
		},
		files{
			"https://r.test/index/3/a/abc": "Bearer t-1", "https://r.test/crates/a/1.0.0/download": "Bearer t-1",
			"https://r.test/other/a/download": "", "https://b.test/config.json": "t-2", "https://b.test/api/v1/me": "",
			"https://b.test/crates/a/1/download": "", "https://c.test/1/a": "?t-3",
		},
	},
	"Maven": {
		files{
			".m2/settings.xml": `<?xml version="1.0" encoding="ISO-8859-1"?><settings xmlns="x"><servers>
<server><id>a</id><username>me</username>
<password>{WdzyubKb6wgHCJu017UfOBeZst6Wl2DpEYJyofD6SwY=}</password></server>
<server><id>b</id><configuration><httpHeaders><property><name>Private-Token</name><value>${env.A}</value>
</property></httpHeaders></configuration></server></servers>
<mirrors><mirror><id>a</id><url>https://r.test/maven</url></mirror></mirrors>
<profiles><profile><properties><at>https://b.test</at></properties><repositories><repository><id>b</id>
<url>${at}/</url></repository></repositories></profile></profiles></settings>`,
			".m2/settings-security.xml": "<settingsSecurity><master>" +
				"{wwB0y5jzRCMHtw42e4cEwymUwNs2K7WrqsoY+NXJOpc=}</master></settingsSecurity>",
			"p/pom.xml": "<project><repositories><repository><id>a</id><url>https://c.test/m</url></repository>" +
				"</repositories></project>",
			"$A": "t-1",
		},
		files{
			"https://r.test/maven/a/b/1/b-1.jar": "me:the password", "https://r.test/api": "",
			"https://b.test/a/b/maven-metadata.xml": "t-1", "https://b.test/api/v4/user": "",
			"https://c.test/m/a/b/1/b-1.jar": "?me:the password",
		},
	},
	"Gradle": {
		files{
			".gradle/gradle.properties": "artifactory_contextUrl=https\\://r.test/a\nartifactory_user : me\n" +
				"artifactory_password=p\\\n   w\noursUsername=you\noursPassword=t-1\ngpr.key=t-2\n" +
				"sonar.url=https://s.test",
			".gradle/init.d/a.gradle": "maven { name = 'ours'; url 'https://b.test/m'; " +
				"credentials(PasswordCredentials) }",
			"p/build.gradle.kts": `maven("https://c.test/m") {
credentials { password = property("gpr.key") } }` +
				"\n" + `maven { url = uri("https://d.test/m") }`,
		},
		files{
			"https://r.test/a/x": "me:pw", "https://b.test/m/x": "you:t-1", "https://c.test/m/x": "?:t-2",
			"https://d.test/m/x": "", "https://s.test/a/b/1/b-1.jar": "",
		},
	},
	"Bundler and gem": {
		files{
			".bundle/config": "---\nBUNDLE_OUR___GEMS__TEST: \"me:p%40w\"\nBUNDLE_HTTPS://B__TEST/A/B/: \"t-1\"\n" +
				"BUNDLE_BUILD__PG: \"--with-pg\"\nBUNDLE_JOBS: \"4\"\n",
			".gemrc": ":sources:\n- https://you:pw@c.test/gems/\n",
		},
		files{
			"https://our-gems.test/team/info/x": "me:p@w", "https://our-gems.test/api/v4/projects/1/versions": "",
			"https://b.test/a/b/gems/x-1.gem": "t-1:", "https://c.test/gems/specs.4.8.gz": "you:pw",
			"https://build.pg/versions": "",
		},
	},
}

func TestSettingsAsPeopleWriteThem(t *testing.T) {
	for name, format := range formats {
		set := NewSet(newUser(t, format.settings))
		for address, want := range format.sent {
			if got := sentWith(set, address); got != want {
				t.Errorf("%s: %s was sent %q, want %q", name, address, got, want)
			}
		}
	}
}

func FuzzSettings(f *testing.F) {
	for _, format := range formats {
		for _, text := range format.settings {
			f.Add(text)
		}
	}
	f.Fuzz(func(t *testing.T, text string) {
		user := newUser(t, nil)
		user.ReadAny = func(string) string { return text }
		sentWith(NewSet(user), "https://r.test/a")
		MavenSettings(text, guessNothing)
		GradleProperties(text, guessNothing)
		GradleScript(text, guessNothing)
	})
}

func guessNothing(string, string) bool { return false }

func TestJavaSettingsLoseTheirSecrets(t *testing.T) {
	for got, kept := range map[string]string{
		MavenSettings(`<settings><!-- HIDDEN --><servers><server><username>HIDDEN</username></server></servers>
<proxies><proxy><host>HIDDEN</host></proxy></proxies><profiles><profile><properties><sonar.token>HIDDEN</sonar.token>
<db>jdbc:x://h?password=HIDDEN</db><at>https://me:HIDDEN@r.test/?a&amp;b</at></properties></profile></profiles>
</settings>`, guessNothing): "<at>https://r.test/?a&amp;b</at>",

		GradleProperties("#old=HIDDEN\nsigning.keyId=HIDDEN\nour.key=a\\\n HIDDEN\n"+
			"systemProp.https.proxyHost=HIDDEN\n"+
			"org.gradle.jvmargs=-Xmx2g -Ddb.password=HIDDEN\n", guessNothing): "org.gradle.jvmargs=-Xmx2g\n",

		GradleScript("// HIDDEN\nmaven { url 'https://me:HIDDEN@r.test/m'\n password \"HIDDEN\"; value = 'HIDDEN' }\n"+
			`setProperty("token", "HIDDEN"); ext["apiKey"] = "HIDDEN"`, guessNothing): "url 'https://r.test/m'",
	} {
		if strings.Contains(got, "HIDDEN") || !strings.Contains(got, kept) {
			t.Errorf("want %q and no secret in:\n%s", kept, got)
		}
	}
}

func TestPathsThatLeaveARegistry(t *testing.T) {
	base, _ := url.Parse("https://r.test/group%2Fproject/npm/")
	for rest, want := range map[string]bool{
		"/group%2fproject/npm/@a%2fb": true, "/group%2Fproject/npm": true, "/group%2Fproject/npm/a..b": true,
		"/group/project/npm/a": false, "/group%2Fproject%2Fnpm/a": false, "/group%2Fproject/npmx": false,
		"/group%2Fproject/NPM/a": false, "//group%2Fproject/npm/a": false,
	} {
		address, _ := url.Parse("https://r.test" + rest)
		if _, got := restBelow(base, address); got != want {
			t.Errorf("%s: %t", rest, got)
		}
	}
	for _, climb := range []string{
		"..", ".%2e", "%2E%2e%2F", "a%2f..", "%252e%252e", "..;", "..%5c", "..%20", "...", "%c0%ae%c0%ae",
		"%ef%bc%8e%ef%bc%8e", "..%00", "%09..", "a%3f", "a%23",
	} {
		address, _ := url.Parse(base.String() + climb + "/x")
		if _, ok := restBelow(base, address); ok {
			t.Errorf("%s is taken to be below the registry", climb)
		}
	}
}

func FuzzRestBelow(f *testing.F) {
	f.Add("/npm/a%2f..%2f../b")
	base, _ := url.Parse("/npm/")
	f.Fuzz(func(t *testing.T, target string) {
		address, err := url.ParseRequestURI(target)
		if err != nil {
			return
		}
		if _, ok := restBelow(base, address); ok && !strings.HasPrefix(path.Clean("/"+address.Path)+"/", "/npm/") {
			t.Errorf("%q leaves the registry", target)
		}
	})
}

func TestASecretIsMaskedWhereverAStreamBreaks(t *testing.T) {
	const password = "a/long+password&more"
	c := basic("", "me", password)
	readers := []func(io.Reader) io.Reader{iotest.OneByteReader, iotest.HalfReader, iotest.DataErrReader}
	random := rand.New(rand.NewPCG(1, 2))
	for _, spelling := range []string{password, url.QueryEscape(password), strings.TrimRight(c.secrets[0], "=")} {
		before := strings.Repeat("x", bufferSize-random.IntN(len(spelling)))
		for _, from := range readers {
			var out bytes.Buffer
			text := strings.NewReader(before + spelling + "," + spelling)
			m := masker{from: from(text), secrets: c.spellings(longSecret)}
			m.WriteTo(&out)
			stars := strings.Repeat("*", len(spelling))
			if out.String() != before+stars+","+stars {
				t.Errorf("%q ends as %q", spelling, strings.TrimLeft(out.String(), "x"))
			}
		}
	}
}

func TestDefaultsComeFromTheUsersToolsAndAreRecalled(t *testing.T) {
	var jar bytes.Buffer
	archive := zip.NewWriter(&jar)
	model, _ := archive.Create("org/apache/maven/model/pom-4.0.0.xml")
	io.WriteString(model, "<project><repositories><repository><url>https://m.test/2</url></repository>"+
		"</repositories></project>")
	archive.Close()
	user := newUser(t, files{".m2/wrapper/dists/maven/1234/lib/maven-model-builder-3.jar": jar.String()})
	user.Memory = user.Frame.Home + "/state/memory"
	user.Ask = func(name string, _ ...string) string {
		return files{"npm": "registry = \"https://me:HIDDEN@n.test/\"\n", "ruby": "https://g.test/\n"}[name]
	}
	if got := strings.Join(NewSet(user).Hosts(), " "); got != "g.test:443 m.test:443 n.test:443" {
		t.Error(got)
	}

	user.Ask = func(string, ...string) string { return "" }
	if later := NewSet(user); !later.Has("n.test:443") || strings.Contains(user.ReadAny(user.Memory), "HIDDEN") {
		t.Errorf("it kept %s", user.ReadAny(user.Memory))
	}
	user.Getenv = func(name string) string { return files{"npm_config_registry": "https://new.test"}[name] }
	user.Names = []string{"npm_config_registry"}
	if NewSet(user).Has("n.test:443") {
		t.Error("a default outlived a change of settings")
	}
}
