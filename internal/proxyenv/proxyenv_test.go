package proxyenv

import (
	"crypto/x509"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/internal/proxy"
)

func newCertificate(t testing.TB) []byte {
	der, err := proxy.NewAuthority(x509.NewCertPool).Certificate()
	if err != nil {
		t.Fatal(err)
	}
	return der
}

func TestProgramsTrustTheUsersAuthoritiesToo(t *testing.T) {
	system := encode(newCertificate(t))
	nodes := encode(newCertificate(t))
	javas := newCertificate(t)
	files := map[string]string{
		systemBundles[0]: system, "/node": nodes + system + "a key", "/java": string(javaStore([][]byte{javas})),
	}
	users := []string{"NODE_EXTRA_CA_CERTS=/node", "MAVEN_OPTS=-Xmx1g"}
	getenv := func(name string) string { return grant.Getenv(users, name) }
	read := func(path string) string { return files[path] }
	sources := Sources{Getenv: getenv, Read: read, JavaStores: []string{"/java"}}
	kit := Kit{
		Authority: proxy.NewAuthority(x509.NewCertPool),
		Needs:     func() Needs { return Needs{Authorities: ReadAuthorities(sources)} },
		Getenv:    getenv,
	}
	scratch := t.TempDir()
	env, err := kit.Environ(scratch, append(users, "PIP_CERT=/the/agents"))
	if err != nil {
		t.Fatal(err)
	}
	own, _ := kit.Authority.Certificate()
	for name, want := range map[string]string{"SSL_CERT_FILE": system + nodes, "NODE_EXTRA_CA_CERTS": nodes + system} {
		if got, _ := os.ReadFile(grant.Getenv(env, name)); string(got) != want+encode(own) {
			t.Errorf("%s has:\n%s", name, got)
		}
	}
	store, _ := os.ReadFile(scratch + "/" + folder + "/" + javaFile)
	if !slices.EqualFunc(certificatesInStore(store), [][]byte{javas, own}, slices.Equal) {
		t.Error("Java's store has other certificates")
	}
	if !slices.Contains(env, "PIP_CERT=/the/agents") || !strings.HasPrefix(grant.Getenv(env, "MAVEN_OPTS"), "-Xmx1g ") {
		t.Errorf("%q", env)
	}
}

func FuzzCertificatesInStore(f *testing.F) {
	f.Add(javaStore([][]byte{newCertificate(f)}))
	f.Fuzz(func(_ *testing.T, store []byte) { certificatesInStore(store) })
}

func TestNodeKeepsEveryWarningButOne(t *testing.T) {
	if os.Getenv("EXARCH_TEST_FULL") != "1" {
		t.Skip("it needs EXARCH_TEST_FULL=1")
	}
	env, err := new(Kit).Environ(t.TempDir(), []string{"NODE_USE_ENV_PROXY=1", "HTTP_PROXY=http://proxy.invalid"})
	if err != nil {
		t.Fatal(err)
	}
	const script = `process.emitWarning('first')
new (require('node:worker_threads').Worker)("setTimeout(() => console.error('second'), 10)", { eval: true })`
	node := exec.Command("node", "-e", script)
	node.Env = env
	output, err := node.CombinedOutput()
	text := string(output)
	hasOthers := strings.Contains(text, "first") && strings.Contains(text, "second")
	if err != nil || !hasOthers || strings.Contains(text, "UNDICI") {
		t.Errorf("%v\n%s", err, text)
	}
}
