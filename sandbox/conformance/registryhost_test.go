//go:build linux

package conformance

import (
	"compress/gzip"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/exarch-go/exarch/grant"
)

// serveTLS starts a server for the names under .test, and returns its port. The user's authority is in $OUT/ca.pem.
func (f *fixture) serveTLS(handler http.Handler) string {
	issue := func(template, parent *x509.Certificate, signer *ecdsa.PrivateKey) ([]byte, *ecdsa.PrivateKey) {
		key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
		must(f, err)
		if signer == nil {
			signer = key
		}
		template.NotAfter = time.Now().Add(time.Hour)
		der, err := x509.CreateCertificate(rand.Reader, template, parent, key.Public(), signer)
		must(f, err)
		return der, key
	}
	authority := &x509.Certificate{Subject: pkix.Name{CommonName: "user"}, IsCA: true, BasicConstraintsValid: true}
	authorityDER, authorityKey := issue(authority, authority, nil)
	f.write(f.outside+"/ca.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: authorityDER})))
	names := &x509.Certificate{DNSNames: []string{"registry.test", "other.test", "localhost"}}
	der, key := issue(names, authority, authorityKey)

	server := httptest.NewUnstartedServer(handler)
	server.TLS = &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{der}, PrivateKey: key}}}
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	f.Cleanup(server.Close)
	return fmt.Sprint(server.Listener.Addr().(*net.TCPAddr).Port)
}

// withhold gives the user a variable that programs do not get.
func (f *fixture) withhold(name, value string) {
	f.options.Withheld = append(f.options.Withheld, name)
	f.setOutside(name, value)
}

// setOutside gives a variable a value that only exarch itself sees.
func (f *fixture) setOutside(name, value string) {
	before := f.options.Getenv
	f.options.Getenv = func(wanted string) string {
		switch {
		case wanted == name:
			return value
		case before != nil:
			return before(wanted)
		}
		return grant.Getenv(f.env, wanted)
	}
}

// A registryHost is a forge, with a registry and much else. It notes each request, and shows the sender its credential.
type registryHost struct {
	mu       sync.Mutex
	requests []string // METHOD HOST/PATH, then " +token" if it came with the user's
}

func (g *registryHost) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	host, _, _ := net.SplitHostPort(r.Host)
	line := r.Method + " " + host + r.RequestURI
	sent := r.Header.Get("Authorization")
	if strings.Contains(fmt.Sprint(r.Header), secret) {
		line += " +token"
	}
	if r.Header.Get("X-Original-Url") != "" {
		line += " +rewritten"
	}
	g.mu.Lock()
	g.requests = append(g.requests, line)
	g.mu.Unlock()

	w.Header().Set("X-Sent", sent)
	w.Header().Set("Set-Cookie", "session=a-cookie")
	switch query := r.URL.Query(); {
	case query.Has("to"):
		http.Redirect(w, r, query.Get("to"), http.StatusFound)
	case query.Has("gzip"):
		w.Header().Set("Content-Encoding", "gzip")
		compressed := gzip.NewWriter(w)
		fmt.Fprint(compressed, "hello, ", sent)
		compressed.Close()
	case sent == "":
		http.Error(w, "who are you?", http.StatusUnauthorized)
	default:
		http.ServeContent(w, r, "", time.Time{}, strings.NewReader("hello, "+sent))
	}
}

// take returns the requests since it was last called.
func (g *registryHost) take() string {
	g.mu.Lock()
	defer g.mu.Unlock()
	requests := g.requests
	g.requests = nil
	return strings.Join(requests, "; ")
}

// probeRequest sends METHOD URL [NAME:VALUE…] as the environment says, and prints the response.
func probeRequest(args []string) error {
	request, err := http.NewRequest(args[0], args[1], nil)
	if err != nil {
		return err
	}
	for _, header := range slices.DeleteFunc(args[2:], func(arg string) bool { return arg == "" }) {
		name, value, _ := strings.Cut(header, ":")
		request.Header.Set(name, value)
	}
	request.Host = request.Header.Get("Host")
	// An emulated machine takes many seconds to read the system's directory of authorities.
	os.Setenv("SSL_CERT_DIR", os.DevNull)
	client := http.Client{Transport: &http.Transport{Proxy: http.ProxyFromEnvironment, ForceAttemptHTTP2: true}}
	response, err := client.Do(request)
	if err != nil {
		return err
	}
	response.Write(os.Stdout)
	if response.StatusCode != http.StatusOK {
		return errors.New(response.Status)
	}
	return nil
}
