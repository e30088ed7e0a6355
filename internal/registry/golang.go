package registry

import (
	"cmp"
	"strings"
)

// isModulePath reports whether a path is one of the module proxy protocol's.
func isModulePath(rest string) bool {
	return strings.Contains(rest, "/@v/") || strings.HasSuffix(rest, "/@latest") || strings.HasPrefix(rest, "sumdb/")
}

func isChecksumPath(rest string) bool {
	return rest == "latest" || strings.HasPrefix(rest, "lookup/") || strings.HasPrefix(rest, "tile/")
}

func (r *reader) golang() {
	add := func(address, source string, shape func(string) bool) {
		found := parse(golang, address, source)
		if found == nil {
			return
		}
		found.shape = shape
		// Go keeps what is in .netrc from any address but an https one.
		if found.url.Scheme == "https" && r.GoSetting("GOAUTH") != "off" {
			found.credential = cmp.Or(found.credential, r.netrc(found))
		}
		r.add(found)
	}
	isSeparator := func(c rune) bool { return c == ',' || c == '|' }
	for _, address := range strings.FieldsFunc(r.GoSetting("GOPROXY"), isSeparator) {
		if !strings.Contains(address, "://") && strings.Contains(address, ".") {
			address = "https://" + address
		}
		add(address, "GOPROXY", isModulePath)
	}
	add(checksumDatabase(r.GoSetting("GOSUMDB")), "GOSUMDB", isChecksumPath)
}

// checksumDatabase returns the address that GOSUMDB stands for, or "". It is NAME, NAME+KEY, or NAME+KEY URL.
func checksumDatabase(setting string) string {
	fields := strings.Fields(setting)
	switch {
	case len(fields) == 0 || fields[0] == "off":
		return ""
	case len(fields) > 1:
		return fields[1]
	}
	name, _, _ := strings.Cut(fields[0], "+")
	return "https://" + name
}
