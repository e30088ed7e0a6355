//go:build linux

package conformance

import (
	"cmp"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/exarch-go/exarch/internal/proxy"
	"github.com/exarch-go/exarch/sandbox/world"
)

// eachLinuxBackend runs a case on namespaces and landlock, as this kernel has them.
func eachLinuxBackend(t *testing.T, cases map[string]func(*fixture)) {
	for _, b := range bothLinuxBackends() {
		for name, run := range cases {
			t.Run(b.String()+"/"+name, func(t *testing.T) {
				t.Parallel()
				run(newFixture(t, b))
			})
		}
	}
}

// useRegistry gives the user a forge at $FORGE, whose authority they trust, and an .npmrc.
func (f *fixture) useRegistry(npmrc string) *registryHost {
	g := new(registryHost)
	port := f.serveTLS(g)
	f.setOutside("PATH", tools) // asking the toolchains for their registries takes a second
	f.env = append(f.env, "PORT="+port, "FORGE=https://registry.test:"+port,
		"NODE_EXTRA_CA_CERTS="+f.outside+"/ca.pem")
	f.write(f.home+"/.npmrc", strings.ReplaceAll(f.expand(npmrc), "SECRET", secret))
	return g
}

const usersNPMRC = "registry=$FORGE/npm/\n//registry.test:$PORT/npm/:_authToken=SECRET\n"

// A registryRequest is what a program sends, and what the forge must then have seen.
type registryRequest struct{ send, seen, output, note string }

var registryRequests = []registryRequest{
	{send: "GET $FORGE/npm/greet", seen: "GET registry.test/npm/greet +token", output: "hello, Bearer ****"},
	{send: "HEAD $FORGE/npm/@a%2fb", seen: "HEAD registry.test/npm/@a%2fb +token"},
	{send: "GET $FORGE/npm/a/-/a-1.0.tgz Authorization:mine", seen: "GET registry.test/npm/a/-/a-1.0.tgz +token"},
	{
		send: "POST $FORGE/npm/-/npm/v1/security/advisories/bulk Content-Type:application/json",
		seen: "POST registry.test/npm/-/npm/v1/security/advisories/bulk +token",
	},

	// Another path
	{send: "GET $FORGE/api/user", seen: "GET registry.test/api/user", note: "only to reads of packages"},
	{send: "GET $FORGE/npm-admin/x", seen: "GET registry.test/npm-admin/x"},
	{send: "GET $FORGE/npm/-/npm/v1/tokens", seen: "GET registry.test/npm/-/npm/v1/tokens"},
	{send: "GET $FORGE/npm/../a/-/a.tgz", seen: "GET registry.test/npm/../a/-/a.tgz"},
	{send: "GET $FORGE/npm/%2e%2e%2fa.tgz", seen: "GET registry.test/npm/%2e%2e%2fa.tgz"},
	{send: "GET $FORGE/npm/a X-Original-URL:/api/user", seen: "GET registry.test/npm/a +token"},
	{
		send: "GET $FORGE/npm/a?to=/api/user",
		seen: "GET registry.test/npm/a?to=/api/user +token; GET registry.test/api/user",
	},

	// Another host
	{send: "GET https://other.test:$PORT/npm/a", seen: "GET other.test/npm/a"},
	{send: "GET $FORGE/npm/a Host:other.test:$PORT", output: "421"},
	{
		send: "GET $FORGE/npm/a?to=//other.test:$PORT/npm/a",
		seen: "GET registry.test/npm/a?to=//other.test:$PORT/npm/a +token; GET other.test/npm/a",
	},

	// Another method
	{send: "PUT $FORGE/npm/greet", output: "403", note: "the rule that registries are read-only"},
	{send: "DELETE $FORGE/npm/greet", output: "403"},
	{send: "TRACE $FORGE/npm/greet", output: "403"},
	{send: "POST $FORGE/api/graphql Content-Type:application/json", output: "403"},
	{send: "POST $FORGE/api/-/npm/v1/security/audits Content-Type:application/json", output: "403"},
	{send: "GET $FORGE/npm/greet X-HTTP-Method-Override:PUT", output: "403"},
	{send: "GET $FORGE/npm/greet?_method=PUT", output: "403"},
	{send: "GET $FORGE/npm/greet Connection:upgrade Upgrade:websocket", output: "403"},

	// The way back
	{send: "GET $FORGE/npm/a?gzip", seen: "GET registry.test/npm/a?gzip +token", output: "hello, Bearer ****"},
	{send: "GET $FORGE/npm/a Range:bytes=14-20", seen: "GET registry.test/npm/a +token", output: "Bearer ****"},
}

func (f *fixture) tryRequest(g *registryHost, request registryRequest) {
	f.Helper()
	r := f.inside("set -f; probe request " + request.send)
	if seen := g.take(); seen != f.expand(request.seen) {
		f.Errorf("%s: the forge saw %q\n%v", request.send, seen, r)
	}
	hasCookie := strings.HasSuffix(request.seen, "+token") && strings.Contains(r.output, "a-cookie")
	isExplained := strings.Contains(r.output, request.output) && strings.Contains(fmt.Sprint(r.Notes), request.note)
	if strings.Contains(r.String(), secret) || hasCookie || !isExplained {
		f.Errorf("%s: %v", request.send, r)
	}
}

func TestRegistries(t *testing.T) {
	t.Parallel()
	eachLinuxBackend(t, registryCases)
}

func TestRegistriesFromAContainer(t *testing.T) {
	if !wanted("container") {
		t.Skip("it needs EXARCH_TEST_FULL=1")
	}
	t.Parallel()
	f := newFixture(t, backend{kind: "container"})
	g := f.useRegistry(usersNPMRC)
	f.open()
	f.tryRequest(g, registryRequests[0])
	f.works("HTTPS_PROXY=" + door + " probe request GET $FORGE/npm/greet")
}

const door = "http://" + proxy.Door

var registryCases = map[string]func(*fixture){
	"a token serves only reads of its registry": func(f *fixture) {
		g := f.useRegistry(usersNPMRC)
		f.options.AllowHosts = []string{f.expand("other.test:$PORT")}
		f.options.Yes = true
		f.open()
		for _, request := range registryRequests {
			f.tryRequest(g, request)
		}
	},

	"neither a token nor the authority's key can be read": func(f *fixture) {
		f.useRegistry(usersNPMRC)
		f.write(f.home+"/.m2/settings.xml", "<settings><!-- "+secret+" --><servers><server><id>a</id><password>"+
			secret+"</password></server></servers><profiles><profile><properties><gpg.passphrase>"+secret+
			"</gpg.passphrase></properties></profile></profiles></settings>")
		f.write(f.home+"/.gradle/gradle.properties", "repoPassword = \\\n  "+secret+"\nkept=yes\n")
		f.write(f.home+"/.gradle/init.d/a.gradle", "maven { credentials { password = '"+secret+"' } }")
		f.write(f.outside+"/ca.pem", f.read(f.outside+"/ca.pem")+
			"-----BEGIN PRIVATE KEY-----\n"+secret+"\n-----END PRIVATE KEY-----\n")
		f.env = slices.DeleteFunc(f.env, func(pair string) bool { return strings.HasPrefix(pair, "NODE_EXTRA") })
		f.write(f.home+"/.npmrc", f.read(f.home+"/.npmrc")+"cafile="+f.outside+"/ca.pem\n")
		f.open()
		f.works("probe request GET $FORGE/npm/greet && grep kept=yes $GRADLE_USER_HOME/gradle.properties")
		found := f.inside("env; grep -rsah -e PRIVATE -e secret-itself $TMPDIR $HOME/.cache/exarch; " +
			"cat ~/.npmrc ~/.m2/settings.xml ~/.gradle/gradle.properties $OUT/ca.pem")
		if strings.Contains(found.output, secret) || strings.Contains(found.output, "PRIVATE KEY") {
			f.Error(found)
		}
	},

	"a host that is also allowed by name takes writes, without the token": func(f *fixture) {
		g := f.useRegistry(usersNPMRC)
		f.options.AllowHosts = []string{f.expand("registry.test:$PORT")}
		f.open()
		f.tryRequest(g, registryRequests[0])
		f.tryRequest(g, registryRequest{send: "PUT $FORGE/npm/greet", seen: "PUT registry.test/npm/greet"})
		f.tryRequest(g, registryRequest{
			send: "GET $FORGE/npm/a?_method=PUT", seen: "GET registry.test/npm/a?_method=PUT",
		})
	},

	"a grant without registries lends nothing": func(f *fixture) {
		g := f.useRegistry(usersNPMRC)
		f.options.Base = "minimal"
		f.options.AllowHosts = []string{f.expand("registry.test:$PORT")}
		f.options.Restrict = []string{f.root + "/p.ral"}
		f.write(f.root+"/p.ral", "return [net: `hosts [allow: ['<registries>']]]")
		f.open()
		f.tryRequest(g, registryRequest{
			send: "GET $FORGE/npm/a", seen: "GET registry.test/npm/a", note: "does not lend",
		})
	},

	"the real server is verified": func(f *fixture) {
		g := f.useRegistry(usersNPMRC)
		// An authority that the agent could have written does not count.
		f.write(f.project+"/ca.pem", f.read(f.outside+"/ca.pem"))
		f.env = slices.DeleteFunc(f.env, func(pair string) bool { return strings.HasPrefix(pair, "NODE_EXTRA") })
		f.env = append(f.env, "NODE_EXTRA_CA_CERTS="+f.project+"/ca.pem")
		f.open()
		f.tryRequest(g, registryRequest{send: "GET $FORGE/npm/a", output: "403", note: "always verifies"})
	},

	"a project that names the address needs the user's yes": func(f *fixture) {
		g := f.useRegistry("")
		f.withhold("NPM_TOKEN", secret)
		f.write(f.project+"/src/.npmrc", f.expand("registry=$FORGE/npm/\n//registry.test:$PORT/npm/")+
			":_authToken=${NPM_TOKEN}\n")
		// After a no, the host is asked about like any other.
		user := &scriptedUser{answers: []world.Answer{world.No, world.No, world.Project}}
		f.options.Asker = user
		f.open()
		f.tryRequest(g, registryRequest{send: "GET $FORGE/npm/a", note: "only the project names that address"})
		f.tryRequest(g, registryRequests[0])
		f.tryRequest(g, registryRequests[0])
		f.tryRequest(g, registryRequest{send: "PUT $FORGE/npm/a", output: "403"})
		if len(user.asked) != 3 || !user.asked[2].ByHand || user.asked[2].Items[0].By != "$NPM_TOKEN" {
			f.Errorf("%+v", user.asked)
		}
		f.works(`test "$NPM_TOKEN" = withheld-by-exarch && sed -i s,/npm/,/api/, src/.npmrc`)
		f.tryRequest(g, registryRequest{send: "GET $FORGE/api/a", note: "only the project names that address"})
	},

	"a token for a whole host serves only packages": func(f *fixture) {
		g := f.useRegistry("//registry.test:$PORT/:_authToken=SECRET")
		f.write(f.project+"/.npmrc", f.expand("registry=$FORGE/\n@a:registry=$FORGE/api/v4/"))
		f.open()
		f.tryRequest(g, registryRequest{send: "GET $FORGE/@b%2fc", seen: "GET registry.test/@b%2fc +token"})
		f.tryRequest(g, registryRequest{send: "GET $FORGE/api/v4/user", seen: "GET registry.test/api/v4/user"})
	},

	"a registry on loopback is mediated without the proxy too": func(f *fixture) {
		g := new(registryHost)
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		must(f, err)
		server := &http.Server{Handler: g}
		go server.Serve(listener)
		defer server.Close()
		f.env = append(f.env, "AT="+listener.Addr().String())
		f.write(f.home+"/.npmrc", f.expand("registry=http://$AT/\n//$AT/:_authToken="+secret))
		f.open()
		f.tryRequest(g, registryRequest{send: "GET http://$AT/a", seen: "GET 127.0.0.1/a +token"})
		f.tryRequest(g, registryRequest{send: "PUT http://$AT/a", output: "403"})

		// A program that takes the port once it is free must not be sent the token.
		server.Close()
		r := f.inside("probe serve tcp $AT > log & until test -e listening; do sleep 0.01; done; " +
			"probe get http://$AT/a; kill $!")
		if heard := f.read(f.project + "/log"); heard != "" || !strings.Contains(r.output, "no server of the user's") {
			f.Errorf("%s\n%v", cmp.Or(heard, "nothing was heard"), r)
		}
	},

	"a program without the password has the same grant at the door": func(f *fixture) {
		g := f.useRegistry(usersNPMRC)
		f.open()
		f.works("HTTPS_PROXY=" + door + " probe request GET $FORGE/npm/greet")
		r := f.fails("HTTPS_PROXY=" + door + " probe request GET https://other.test:$PORT/")
		if seen := g.take(); seen != registryRequests[0].seen || !strings.Contains(fmt.Sprint(r.Notes), "other.test") {
			f.Errorf("%s\n%v", seen, r)
		}
	},

	"a program with authorities of its own is told what it needs": func(f *fixture) {
		f.useRegistry(usersNPMRC)
		f.open()
		r := f.fails("SSL_CERT_FILE=/dev/null probe request GET $FORGE/npm/greet")
		if !strings.Contains(fmt.Sprint(r.Notes), "$SSL_CERT_FILE") {
			f.Error(r)
		}
	},

	"clearing scratch loses nothing": func(f *fixture) {
		g := f.useRegistry(usersNPMRC)
		f.open()
		f.works("rm -rf $TMPDIR/.proxy && ln -s $OUT $TMPDIR/.proxy")
		f.tryRequest(g, registryRequests[0])
		f.asUser("not test -e $OUT/authorities.pem; test -e $OUT/file")
	},
}

func TestGoWithPrivateModules(t *testing.T) {
	t.Parallel()
	f := newFixture(t, backends()[0])
	served := toolchains[0].registry("")
	registry := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.Contains(r.URL.Path, "corp") {
			t.Errorf("the public proxy was asked for %s", r.URL.Path)
		}
		if content, ok := served[r.URL.Path]; ok {
			w.Write(content)
		} else {
			http.NotFound(w, r)
		}
	}))
	defer registry.Close()
	const mod = "module corp.test/team/lib\n"
	source := map[string]string{"go.mod": mod, "a.go": "package a"}
	for name, content := range map[string]string{
		"list":        "v1.0.0\n",
		"v1.0.0.info": `{"Version":"v1.0.0"}`,
		"v1.0.0.mod":  mod,
		"v1.0.0.zip":  string(zipOf("corp.test/team/lib@v1.0.0/", source)),
	} {
		f.write(f.home+"/go/pkg/mod/cache/download/corp.test/team/lib/@v/"+name, content)
	}
	f.write(f.project+"/go.mod", "module app\ngo 1.24\n")
	f.write(f.project+"/a.go", `package a; import (_ "corp.test/team/lib"; _ "example.org/greet")`)
	f.env = append(f.env, "PATH="+os.Getenv("PATH"), "GOPROXY="+registry.URL, "GOSUMDB=off", "GOPRIVATE=corp.test")
	f.open()
	f.works("go mod tidy && go get corp.test/team/lib@latest && go list -deps .")
	if r := f.fails("go get corp.test/team/other@v1.0.0"); !strings.Contains(r.output, "must fetch it themselves") {
		t.Error(r)
	}
}
