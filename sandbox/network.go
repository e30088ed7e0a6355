package sandbox

import (
	"io"
	"net"
	"slices"
	"strings"
)

// proxyVariables are the variables that choose a proxy, in any case.
var proxyVariables = []string{
	"http_proxy", "https_proxy", "all_proxy", "no_proxy",
	"npm_config_proxy", "npm_config_https_proxy", "node_use_env_proxy", "yarn_http_proxy", "yarn_https_proxy",
}

// ProxyEnv returns env with the variables that send programs through the proxy
// at address, or with none of those variables if there is no credential.
func ProxyEnv(env []string, address, credential string) []string {
	out := make([]string, 0, len(env)+len(proxyVariables))
	for _, pair := range env {
		name, _, _ := strings.Cut(pair, "=")
		isNamed := func(variable string) bool { return len(variable) == len(name) && strings.EqualFold(variable, name) }
		if !slices.ContainsFunc(proxyVariables, isNamed) {
			out = append(out, pair)
		}
	}
	if credential == "" {
		return out
	}
	const direct = "localhost,127.0.0.1,::1"
	url := "http://exarch:" + credential + "@" + address
	return append(out, "HTTP_PROXY="+url, "http_proxy="+url, "HTTPS_PROXY="+url, "https_proxy="+url,
		"NO_PROXY="+direct, "no_proxy="+direct, "NODE_USE_ENV_PROXY=1",
		"YARN_HTTP_PROXY="+url, "YARN_HTTPS_PROXY="+url) // since version 2, Yarn reads only its own
}

// Splice copies between two connections until both directions end, and closes them.
func Splice(a, b net.Conn) {
	defer a.Close()
	defer b.Close()
	forward := func(to, from net.Conn) {
		_, err := io.Copy(to, from)
		if half, ok := to.(interface{ CloseWrite() error }); ok && err == nil {
			half.CloseWrite()
		} else {
			to.Close()
		}
	}
	done := make(chan struct{})
	go func() {
		forward(a, b)
		close(done)
	}()
	forward(b, a)
	<-done
}
