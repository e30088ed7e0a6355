package account

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/internal/gitfile"
	"github.com/exarch-go/exarch/internal/proxy"
	"github.com/exarch-go/exarch/internal/state"
)

// webSettings returns the http.* settings that hold for an address, the most particular last.
func (a *Account) webSettings(target *url.URL) []gitfile.Entry {
	settings := slices.DeleteFunc(slices.Clone(a.settings), func(entry gitfile.Entry) bool {
		return entry.Section != "http" || !covers(entry.Subsection, target)
	})
	slices.SortStableFunc(settings, func(a, b gitfile.Entry) int { return len(a.Subsection) - len(b.Subsection) })
	return settings
}

// covers reports whether a subsection such as "https://*.example.org/team" is about an address.
func covers(subsection string, target *url.URL) bool {
	if subsection == "" {
		return true
	}
	pattern, err := url.Parse(subsection)
	if err != nil || pattern.Scheme != target.Scheme {
		return false
	}
	// A star stands for one part of a name.
	parts := func(u *url.URL) string { return strings.ReplaceAll(strings.ToLower(proxy.HostPort(u)), ".", "/") }
	isHost, _ := path.Match(parts(pattern), parts(target))
	return isHost && strings.HasPrefix(target.Path+"/", strings.TrimRight(pattern.Path, "/")+"/")
}

// Transport returns a way to an address's server, through the user's proxy and with their certificates.
// It adds no token.
func (a *Account) Transport(target *url.URL) (*http.Transport, error) {
	settings := map[string]string{}
	for _, entry := range a.webSettings(target) {
		settings[entry.Name] = entry.Value
	}
	file := func(variable, name string) string {
		if chosen := cmp.Or(grant.Getenv(a.Env, variable), settings[name]); chosen != "" {
			return gitfile.Path(chosen, a.Home, a.Home)
		}
		return ""
	}

	config := &tls.Config{}
	verify, isSet := settings["sslverify"]
	config.InsecureSkipVerify = grant.Getenv(a.Env, "GIT_SSL_NO_VERIFY") != "" || (isSet && !gitfile.IsTrue(verify))
	var err error
	config.RootCAs, err = authorities(file("GIT_SSL_CAINFO", "sslcainfo"), file("GIT_SSL_CAPATH", "sslcapath"))
	if err != nil {
		return nil, err
	}
	if own := file("GIT_SSL_CERT", "sslcert"); own != "" {
		certificate, err := tls.LoadX509KeyPair(own, cmp.Or(file("GIT_SSL_KEY", "sslkey"), own))
		if err != nil {
			return nil, fmt.Errorf("cannot use http.sslCert, which must be PEM with no passphrase: %w", err)
		}
		config.Certificates = []tls.Certificate{certificate}
	}

	upstream := proxy.Upstream(func(name string) string {
		if chosen, isSet := settings["proxy"]; isSet && !strings.EqualFold(name, "no_proxy") {
			return chosen
		}
		return grant.Getenv(a.Env, name)
	})
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.Proxy = func(r *http.Request) (*url.URL, error) { return upstream(r.URL) }
	transport.TLSClientConfig = config
	transport.IdleConnTimeout = 30 * time.Second
	return transport, nil
}

// authorities returns the system's, with those in a file and a directory. Either may be "".
func authorities(file, dir string) (*x509.CertPool, error) {
	if file == "" && dir == "" {
		return nil, nil
	}
	pool, err := x509.SystemCertPool()
	if err != nil {
		pool = x509.NewCertPool()
	}
	if file != "" {
		text, err := os.ReadFile(file)
		if err != nil {
			return nil, fmt.Errorf("cannot read http.sslCAInfo: %w", err)
		}
		pool.AppendCertsFromPEM(text)
	}
	if dir != "" {
		for _, path := range state.Glob(filepath.Clean(dir), "*") {
			text, _ := os.ReadFile(path)
			pool.AppendCertsFromPEM(text)
		}
	}
	return pool, nil
}
