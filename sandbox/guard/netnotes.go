package guard

import (
	"strings"

	"github.com/exarch-go/exarch/internal/phrase"
)

// distrust is how programs complain, in lower case, of a certificate from an authority that they do not know.
var distrust = []string{
	"unable to verify", "unable_to_verify", "local issuer certificate", "certificate verify failed", "pkix path",
	"unknown authority", "unknownissuer", "unknown_ca", "untrustedroot", "failed to verify certificate",
}

// explainNetworkFailures says what a program must do differently, where its complaint does not.
func (g *gate) explainNetworkFailures(output string) {
	isPostgresSocket := strings.Contains(output, "/.s.PGSQL.")
	isMySQLSocket := strings.Contains(output, "server through socket")
	if (isPostgresSocket || isMySQLSocket) && g.network.isClosedPort("localhost:5432") {
		g.note("a database of the user's is not reached by its Unix socket unless they allow that; " +
			"connect to 127.0.0.1 instead (-h 127.0.0.1, or PGHOST), and they are asked")
	}
	if strings.Contains(output, "java.net.UnknownHostException") && g.credential != "" {
		g.note("Java uses the proxy only with the options in $JAVA_OPTS, which Maven and Gradle have " +
			"and the programs that they fork do not: pass them on, or set JAVA_TOOL_OPTIONS to them")
	}
	if g.hasMediated.Load() && phrase.Mentions(strings.ToLower(output), distrust...) {
		g.note("TLS to a registry ends at exarch's proxy, whose authority is in $SSL_CERT_FILE; " +
			"a program with a list of authorities of its own must be given that file (npm's cafile)")
	}
}
