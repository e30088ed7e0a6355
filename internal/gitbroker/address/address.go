// Package address reads the addresses of git repositories, and finds those that a project names.
package address

import (
	"cmp"
	"net"
	"net/url"
	"strings"

	"github.com/exarch-go/exarch/internal/lazy"
)

// An Address is that of a repository which is reached over ssh, https or http.
type Address struct {
	Scheme string
	// User is the account for ssh. Login is what a web address has before its host, which may be a token.
	User  string
	Login *url.Userinfo
	// Host is in lower case for the web. Port is empty if none was written, or if it is the web's usual one.
	Host, Port string
	// Path is as the server is given it, with no slash at the end.
	Path string
}

// These admit nothing that ssh, or the shell at its other end, could take for an option or a command.
var (
	hostPattern = lazy.Regexp(`^(\w[\w.-]*|[0-9a-fA-F:]+)$`)
	userPattern = lazy.Regexp(`^(\w[\w.@+-]*)?$`)
	portPattern = lazy.Regexp(`^[0-9]{0,5}$`)
	pathPattern = lazy.Regexp(`^([\pL\pN_/~.][\pL\pM\pN_/~.@+=,%: ()-]*)?$`)
)

// Parse reads an address as git does. It is not ok for a local path, or for another protocol.
func Parse(text string) (_ Address, ok bool) {
	scheme, _, isURL := strings.Cut(text, "://")
	if !isURL {
		return parseShort(text)
	}
	u, err := url.Parse(text)
	if err != nil || strings.ContainsAny(text, "?#") {
		return Address{}, false
	}
	switch scheme {
	case "ssh", "git+ssh", "ssh+git":
		path := u.Path
		if strings.HasPrefix(path, "/~") {
			path = path[1:]
		}
		return SSH(u.User.Username(), u.Hostname(), u.Port(), path)
	case "http", "https":
		a := Address{Scheme: scheme, Login: u.User, Host: strings.ToLower(u.Hostname()), Path: u.Path}
		if u.Port() != a.usualPort() {
			a.Port = u.Port()
		}
		return a.checked()
	}
	return Address{}, false
}

// parseShort reads [user@]host:path.
func parseShort(text string) (_ Address, ok bool) {
	destination, path, hasColon := strings.Cut(text, ":")
	if !hasColon || strings.HasPrefix(path, ":") {
		return Address{}, false
	}
	user, host := SplitUser(destination)
	return SSH(user, host, "", path)
}

// SplitUser takes apart [user@]host.
func SplitUser(destination string) (user, host string) {
	at := strings.LastIndexByte(destination, '@')
	return destination[:max(at, 0)], destination[at+1:]
}

// SSH makes an address of what git gives to ssh.
func SSH(user, host, port, path string) (_ Address, ok bool) {
	return Address{Scheme: "ssh", User: user, Host: host, Port: port, Path: path}.checked()
}

func (a Address) checked() (_ Address, ok bool) {
	a.Path = strings.TrimRight(a.Path, "/")
	isPlain := hostPattern().MatchString(a.Host) && userPattern().MatchString(a.User) &&
		portPattern().MatchString(a.Port) && pathPattern().MatchString(a.Path)
	if !isPlain || (a.IsSSH() && a.Path == "") {
		return Address{}, false
	}
	return a, true
}

// IsSSH reports whether the repository is reached over ssh.
func (a Address) IsSSH() bool { return a.Scheme == "ssh" }

func (a Address) usualPort() string {
	return map[string]string{"ssh": "22", "https": "443", "http": "80"}[a.Scheme]
}

// HostPort is where the repository is, as far as its address shows.
func (a Address) HostPort() string { return net.JoinHostPort(a.Host, cmp.Or(a.Port, a.usualPort())) }

// URL returns the address in that form, without its Login.
func (a Address) URL() *url.URL {
	u := &url.URL{Scheme: a.Scheme, Path: a.Path}
	u.Host = strings.TrimSuffix(net.JoinHostPort(a.Host, a.Port), ":")
	if a.User != "" {
		u.User = url.User(a.User)
	}
	return u
}

// String is the same for two addresses only if they reach one repository. It holds no credential.
func (a Address) String() string {
	u := a.URL()
	switch {
	case !a.IsSSH() || strings.HasPrefix(a.Path, "/"):
		return u.String()
	case a.Port == "":
		return strings.TrimPrefix(a.User+"@"+u.Host, "@") + ":" + a.Path
	}
	return "[" + strings.TrimPrefix(a.User+"@"+u.Host, "@") + "]:" + a.Path
}

// WithoutLogin returns an address as it was written, but for what a web address has before its host.
func WithoutLogin(text string) string {
	scheme, rest, _ := strings.Cut(text, "://")
	if scheme != "http" && scheme != "https" {
		return text
	}
	authority, _, _ := strings.Cut(rest, "/")
	return scheme + "://" + rest[strings.LastIndexByte(authority, '@')+1:]
}

// Resolve returns the address of a submodule, which may be written relative to that of the repository above it.
func Resolve(submodule, above string) string {
	if !strings.HasPrefix(submodule, "./") && !strings.HasPrefix(submodule, "../") {
		return submodule
	}
	above = strings.TrimRight(above, "/")
	separator := "/"
	for {
		if rest, ok := strings.CutPrefix(submodule, "./"); ok {
			submodule = rest
			continue
		}
		rest, ok := strings.CutPrefix(submodule, "../")
		if !ok {
			return above + separator + submodule
		}
		end := strings.LastIndexAny(above, "/:")
		if end < 0 || strings.HasSuffix(above[:end], ":/") {
			return ""
		}
		separator = above[end : end+1]
		above = above[:end]
		submodule = rest
	}
}
