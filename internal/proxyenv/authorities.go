package proxyenv

import (
	"bytes"
	"crypto/sha1"
	"crypto/x509"
	"encoding/binary"
	"encoding/pem"
	"slices"
	"strconv"
	"strings"
)

// systemBundles are where systems keep their authorities.
var systemBundles = []string{
	"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem",
	"/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem", "/etc/ssl/cert.pem",
}

// bundleVariables each name all the authorities that some programs trust, and extraVariables more of them.
var (
	bundleVariables = []string{
		"SSL_CERT_FILE", "NIX_SSL_CERT_FILE", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE", "PIP_CERT", "GIT_SSL_CAINFO",
		"CARGO_HTTP_CAINFO",
	}
	extraVariables = []string{"NODE_EXTRA_CA_CERTS", "DENO_CERT"}
)

// Sources say where a user's authorities are.
type Sources struct {
	Getenv func(name string) string
	// Read returns the content of a file, or nothing if it is not the user's own.
	Read func(path string) string
	// Files and Texts have certificates in PEM. JavaStores are trust stores.
	Files, Texts, JavaStores []string
}

// Authorities are those that a user's programs trust. Each is a certificate in PEM, and is listed once.
type Authorities struct {
	all   []string
	extra []string // those in extraVariables
	java  [][]byte // in DER; nil if the user has no Java
}

// ReadAuthorities reads the system's authorities and the user's. It takes only certificates, and so no key beside them.
func ReadAuthorities(sources Sources) Authorities {
	blocks := map[string][]string{} // by file, since many variables name one
	read := func(file string) []string {
		if _, done := blocks[file]; !done {
			blocks[file] = certificatesIn(sources.Read(file))
		}
		return blocks[file]
	}
	var a Authorities
	for _, file := range slices.Insert(slices.Clone(systemBundles), 0, sources.Getenv("SSL_CERT_FILE")) {
		if len(a.all) == 0 {
			a.all = slices.Clone(read(file))
		}
	}
	files := slices.Clone(sources.Files)
	for _, name := range slices.Concat(bundleVariables, extraVariables) {
		files = append(files, sources.Getenv(name))
	}
	slices.Sort(files)
	for _, file := range slices.Compact(files) {
		a.all = append(a.all, read(file)...)
	}
	for _, name := range extraVariables {
		a.extra = append(a.extra, read(sources.Getenv(name))...)
	}
	a.all = withoutRepeats(append(a.all, certificatesIn(strings.Join(sources.Texts, "\n"))...))
	a.extra = withoutRepeats(a.extra)
	for _, store := range sources.JavaStores {
		a.java = append(a.java, certificatesInStore([]byte(sources.Read(store)))...)
	}
	return a
}

func withoutRepeats(blocks []string) []string {
	seen := map[string]bool{}
	return slices.DeleteFunc(blocks, func(block string) bool {
		repeated := seen[block]
		seen[block] = true
		return repeated
	})
}

func certificatesIn(text string) []string {
	const begin, end = "-----BEGIN CERTIFICATE-----", "-----END CERTIFICATE-----"
	var blocks []string
	for _, part := range strings.Split(text, begin)[1:] {
		if body, _, ok := strings.Cut(part, end); ok && !strings.Contains(body, "-") {
			blocks = append(blocks, begin+body+end+"\n")
		}
	}
	return blocks
}

// certificatesInStore finds the certificates in a JKS file, or in a PKCS #12 file without a password, as the JDK's
// own are. Both hold them as they are: two sequences that start together, and then the number of a version.
func certificatesInStore(store []byte) (certificates [][]byte) {
	const longSequence, header = "\x30\x82", 4
	version3 := []byte("\xa0\x03\x02\x01\x02")
	for {
		at := bytes.Index(store, version3)
		if at < 0 {
			return certificates
		}
		next := at + len(version3)
		if start := at - 2*header; start >= 0 && bytes.HasPrefix(store[start:], []byte(longSequence)) {
			end := start + header + int(binary.BigEndian.Uint16(store[start+len(longSequence):]))
			if end > next && end <= len(store) {
				certificates = append(certificates, store[start:end])
				next = end
			}
		}
		store = store[next:]
	}
}

// Pool returns the authorities by which to verify a server on the user's behalf.
func (a Authorities) Pool() *x509.CertPool {
	pool, err := x509.SystemCertPool()
	if err != nil {
		pool = x509.NewCertPool()
	}
	pool.AppendCertsFromPEM([]byte(strings.Join(a.all, "")))
	for _, der := range a.java {
		if certificate, err := x509.ParseCertificate(der); err == nil {
			pool.AddCert(certificate)
		}
	}
	return pool
}

func encode(der []byte) string {
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}))
}

// storePassword guards nothing: a trust store must have one, and this is Java's usual.
const storePassword = "changeit"

// javaStore returns a trust store in the JKS format, which every version of Java reads.
func javaStore(certificates [][]byte) []byte {
	const magic, version, trustedEntry = 0xfeedfeed, 2, 2
	order := binary.BigEndian
	appendText := func(to []byte, text string) []byte {
		return append(order.AppendUint16(to, uint16(len(text))), text...)
	}
	store := order.AppendUint32(nil, magic)
	store = order.AppendUint32(store, version)
	store = order.AppendUint32(store, uint32(len(certificates)))
	for i, der := range certificates {
		store = order.AppendUint32(store, trustedEntry)
		store = appendText(store, strconv.Itoa(i)) // its name
		store = order.AppendUint64(store, 0)       // its date
		store = appendText(store, "X.509")
		store = order.AppendUint32(store, uint32(len(der)))
		store = append(store, der...)
	}
	digest := sha1.New()
	for _, c := range []byte(storePassword) {
		digest.Write([]byte{0, c})
	}
	digest.Write([]byte("Mighty Aphrodite")) // the format's fixed salt
	digest.Write(store)
	return digest.Sum(store)
}
