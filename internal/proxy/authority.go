package proxy

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"net"
	"sync"
	"time"
)

// An Authority is a session's own certificate authority, by which the proxy stands in for a server.
// Its key is only ever in memory, and only confined programs are told to trust it.
type Authority struct {
	// Roots returns the authorities against which the real servers are verified.
	Roots func() *x509.CertPool

	own     func() (issued, error)
	configs sync.Map // a func() (*tls.Config, error) for each host
}

type issued struct {
	certificate *x509.Certificate
	key         *ecdsa.PrivateKey
}

// NewAuthority returns an authority. It makes its key when that is first needed.
func NewAuthority(roots func() *x509.CertPool) *Authority {
	own := func() (issued, error) {
		return issue(&x509.Certificate{
			Subject:               pkix.Name{CommonName: "exarch session " + rand.Text()[:8]},
			KeyUsage:              x509.KeyUsageCertSign,
			IsCA:                  true,
			MaxPathLenZero:        true,
			BasicConstraintsValid: true,
		}, nil)
	}
	return &Authority{Roots: sync.OnceValue(roots), own: sync.OnceValues(own)}
}

// Certificate returns the authority's certificate, in DER.
func (a *Authority) Certificate() ([]byte, error) {
	own, err := a.own()
	if err != nil {
		return nil, err
	}
	return own.certificate.Raw, nil
}

// issue makes a key, and a certificate for it. Without a parent, that signs itself.
func issue(template *x509.Certificate, parent *issued) (issued, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return issued{}, err
	}
	if parent == nil {
		parent = &issued{certificate: template, key: key}
	}
	template.NotBefore = time.Now().AddDate(0, 0, -1) // a virtual machine's clock may lag
	template.NotAfter = time.Now().AddDate(1, 0, 0)
	der, err := x509.CreateCertificate(rand.Reader, template, parent.certificate, key.Public(), parent.key)
	if err != nil {
		return issued{}, err
	}
	certificate, err := x509.ParseCertificate(der)
	return issued{certificate: certificate, key: key}, err
}

// configFor returns the TLS settings with which to answer as a host.
func (a *Authority) configFor(host string) (*tls.Config, error) {
	config, _ := a.configs.LoadOrStore(host, sync.OnceValues(func() (*tls.Config, error) { return a.newConfig(host) }))
	return config.(func() (*tls.Config, error))()
}

func (a *Authority) newConfig(host string) (*tls.Config, error) {
	own, err := a.own()
	if err != nil {
		return nil, err
	}
	template := &x509.Certificate{
		Subject:     pkix.Name{CommonName: "a registry, through exarch"},
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}
	if ip := net.ParseIP(host); ip != nil {
		template.IPAddresses = []net.IP{ip}
	} else {
		template.DNSNames = []string{host}
	}
	if host == "localhost" { // which is how a grant spells these too
		template.IPAddresses = []net.IP{net.IPv4(127, 0, 0, 1), net.IPv6loopback}
	}
	leaf, err := issue(template, &own)
	if err != nil {
		return nil, err
	}
	return &tls.Config{
		Certificates: []tls.Certificate{{Certificate: [][]byte{leaf.certificate.Raw}, PrivateKey: leaf.key}},
		NextProtos:   []string{"h2", "http/1.1"},
		// Small records at first suit a slow network, and this connection crosses none.
		DynamicRecordSizingDisabled: true,
	}, nil
}
