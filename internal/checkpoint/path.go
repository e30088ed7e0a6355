package checkpoint

import (
	"net/url"
	"path/filepath"
	"strings"
)

// A Path has slashes. It is absolute, except in a scanner's tree and in what this package hands out, where one that
// is in the project starts from its root. It need not be UTF-8, so in JSON it is escaped as in a URL.
type Path string

// MarshalText escapes the path as in a URL.
func (p Path) MarshalText() ([]byte, error) {
	address := url.URL{Path: string(p)}
	return []byte(address.EscapedPath()), nil
}

// UnmarshalText is the opposite of MarshalText.
func (p *Path) UnmarshalText(text []byte) error {
	name, err := url.PathUnescape(string(text))
	*p = Path(name)
	return err
}

func (p Path) split() (dir Path, name string) {
	slash := strings.LastIndexByte(string(p), '/')
	if slash < 0 {
		return "", string(p)
	}
	return p[:slash], string(p[slash+1:])
}

func (p Path) join(name string) Path {
	if p == "" || strings.HasSuffix(string(p), "/") {
		return p + Path(name)
	}
	return p + "/" + Path(name)
}

func (p Path) names() []string {
	if p == "" {
		return nil
	}
	return strings.Split(string(p), "/")
}

func pathOf(native string) Path { return Path(filepath.ToSlash(native)) }

func (p Path) native() string { return filepath.FromSlash(string(p)) }

// parent is for an absolute path. The top of the file system is its own parent.
func (p Path) parent() Path { return pathOf(filepath.Dir(p.native())) }

// isWithin reports whether p is dir, or lies below it.
func (p Path) isWithin(dir Path) bool {
	rest, found := strings.CutPrefix(string(p), string(dir))
	return found && (rest == "" || rest[0] == '/')
}

func (p Path) hasSuffix(suffix string) bool { return strings.HasSuffix(string(p), suffix) }

// moved returns where p is once a directory that it is within has moved.
func (p Path) moved(from, to Path) Path { return to + p[len(from):] }

// absolute is the opposite of relative.
func (p Path) absolute(root Path) Path {
	if p == "" || filepath.IsAbs(p.native()) {
		return p
	}
	return root.join(string(p))
}

// relative returns a path below root as it is shown. Any other stays as it is.
func (p Path) relative(root Path) Path {
	if len(p) > len(root) && p.isWithin(root) {
		return p[len(root)+1:]
	}
	return p
}
