package grant

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/exarch-go/exarch/internal/state"
)

// These are lists of the system's paths, separated by spaces. Any may be missing on a given machine.
const (
	// systemPrograms is what the selector `system names.
	systemPrograms = "/bin /sbin /usr/bin /usr/sbin /usr/lib /usr/lib64 /usr/libexec /usr/share /lib /lib64"
	// systemHelpers may run under any grant: programs cannot start without their loader, nor work without helpers.
	systemHelpers = "/lib /lib32 /lib64 /usr/lib /usr/lib32 /usr/lib64 /usr/libexec " +
		"/Library/Developer/CommandLineTools /Applications/Xcode.app"
	// systemFiles may be read under any grant. Not all of macOS's /System may: the user's files show in its Volumes.
	systemFiles = "/usr /bin /sbin /lib /lib32 /lib64 /etc /etc/resolv.conf /opt /snap /nix/store /proc /sys " +
		"/var/lib/dpkg /var/lib/ca-certificates /var/cache/fontconfig /dev/random /dev/urandom " +
		"/System/Library /System/Cryptexes /System/Volumes/Preboot/Cryptexes /Library /Applications/Xcode.app " +
		"/var/db/timezone /var/select"
)

// helperDirs is the key of systemHelpers among the selectors, none of which has this name.
const helperDirs = "helpers"

// devices are writable under every grant.
var devices = []string{"/dev/null", "/dev/zero", "/dev/full", "/dev/shm"}

func gpuDevices() []string {
	nvidia, _ := filepath.Glob("/dev/nvidia*")
	return linkCache{}.existing(append(nvidia, "/dev/dri", "/dev/kfd", "/dev/dxg"), "")
}

// Selectors lists the tags that may follow `dir.
func Selectors() []string {
	names := []string{"path", "system", "libraries"}
	for _, m := range managers {
		names = append(names, m.name)
	}
	return slices.Compact(names)
}

func isSelector(name string) bool {
	isNamed := func(m manager) bool { return m.name == name }
	return name == "path" || name == "system" || name == "libraries" || slices.ContainsFunc(managers, isNamed)
}

// Programs returns the directories that a selector names on this machine.
func (f Frame) Programs(selector string) []string { return slices.Clone(f.selectors()[selector]) }

// RememberingRealPath returns a [RealPath] that looks at each name only once. It is for one goroutine and one moment.
func RememberingRealPath() func(path string) string {
	links := linkCache{}
	return func(path string) string { return Resolve(path, links.readlink) }
}

// A linkCache remembers what readlink said, since the paths to resolve share most of their steps.
type linkCache map[string]string

func (c linkCache) readlink(path string) (string, error) {
	target, known := c[path]
	if !known {
		target, _ = os.Readlink(path)
		c[path] = target
	}
	if target == "" {
		return "", os.ErrInvalid
	}
	return target, nil
}

// existing returns the real paths of those that exist, and that do not lead through the directory avoid.
func (c linkCache) existing(paths []string, avoid string) []string {
	var found []string
	for _, path := range paths {
		if _, err := os.Stat(path); err != nil || !filepath.IsAbs(path) {
			continue
		}
		through := false
		real := Resolve(path, func(step string) (string, error) {
			through = through || Within(step, avoid)
			return c.readlink(step)
		})
		if !through {
			found = append(found, real)
		}
	}
	slices.Sort(found)
	return slices.Compact(found)
}

func findSystemFiles() []string { return linkCache{}.existing(strings.Fields(systemFiles), "") }

// findPrograms returns the real paths that each selector names on this machine.
func (f Frame) findPrograms() map[string][]string {
	found := f.managerDirs()
	found["path"] = f.pathDirs()
	found["libraries"] = f.libraryDirs()
	for _, program := range f.programsNamed("go") {
		if root := filepath.Dir(filepath.Dir(program)); isFile(filepath.Join(root, "go.env")) {
			found["go"] = append(found["go"], root)
		}
	}

	links := linkCache{}
	for name, paths := range found {
		// The agent writes in the project, so a link there must not choose what else is granted.
		paths = links.existing(paths, f.Project)
		found[name] = slices.DeleteFunc(paths, f.HoldsTooMuch)
	}
	found["system"] = links.existing(strings.Fields(systemPrograms), "")
	found[helperDirs] = links.existing(strings.Fields(systemHelpers), "")
	return found
}

// HoldsTooMuch reports whether a real path is too wide to grant as a tool's:
// it holds the project, or the directories in which all programs keep the user's settings and data.
func (f Frame) HoldsTooMuch(path string) bool {
	private := []string{f.Project, f.Anchor("xdg-config"), f.Anchor("xdg-data"), f.Anchor("xdg-cache")}
	return tooWide(path, f.Home) || slices.ContainsFunc(private, func(dir string) bool { return Within(dir, path) })
}

// Expand returns the paths that a pattern names. It may start with ~, with one of the XDG directories DATA, CACHE,
// CONFIG and STATE, or with a $VARIABLE, and may have wildcards after that. A path with none need not exist.
func (f Frame) Expand(pattern string) []string {
	first, rest, _ := strings.Cut(pattern, "/")
	base := first + "/"
	switch {
	case first == "~":
		base = f.Home
	case first == "DATA" || first == "CACHE" || first == "CONFIG" || first == "STATE":
		base = f.Anchor("xdg-" + strings.ToLower(first))
	case strings.HasPrefix(first, "$"):
		base = f.Getenv(first[1:])
	}
	if base == "" {
		return nil
	}
	if strings.Contains(rest, "*") {
		return state.Glob(base, rest)
	}
	return []string{filepath.Join(base, rest)}
}

// managerDirs returns the places in which each manager may have put programs.
func (f Frame) managerDirs() map[string][]string {
	dirs := map[string][]string{}
	for _, m := range managers {
		roots := filepath.SplitList(f.Getenv(m.variable))
		for pattern := range strings.FieldsSeq(m.defaults) {
			roots = append(roots, f.Expand(pattern)...)
		}
		for _, root := range roots {
			if m.parts == "" {
				dirs[m.name] = append(dirs[m.name], root)
			} else if _, err := os.Stat(root); err == nil {
				dirs[m.name] = append(dirs[m.name], below(root, m.parts)...)
			}
		}
	}
	return dirs
}

// pathDirs returns PATH's directories, with the libraries installed beside them
// and the targets of the links that the user keeps in them.
func (f Frame) pathDirs() []string {
	entries, _ := f.searchPath()
	dirs := slices.Clone(entries)
	for _, dir := range entries {
		prefix := filepath.Dir(dir)
		if filepath.Base(dir) == "bin" && !tooWide(prefix, f.Home) {
			dirs = append(dirs, installedBeside(prefix)...)
		}
		if filepath.Base(dir) == "shims" && isDir(filepath.Join(prefix, "versions")) {
			dirs = append(dirs, prefix) // pyenv and its like, wherever they were put
		}
		if isUsersOwn := prefix == f.Home || dir == f.Anchor("xdg-bin"); isUsersOwn {
			dirs = append(dirs, linksToFiles(dir)...)
		}
	}
	return dirs
}

// installedBeside lists what the programs in a prefix's bin directory need from the rest of it.
func installedBeside(prefix string) []string {
	paths := below(prefix, "lib lib64 libexec include pyvenv.cfg")
	if isDir(filepath.Join(prefix, "conda-meta")) { // its own OpenSSL stops at settings that it cannot read
		paths = append(paths, below(prefix, "ssl/openssl.cnf ssl/cacert.pem ssl/cert.pem")...)
	}
	if filepath.Base(prefix) != ".local" { // there, share holds the user's data
		paths = append(paths, filepath.Join(prefix, "share"))
	}
	return paths
}

func linksToFiles(dir string) []string {
	var links []string
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if path := filepath.Join(dir, entry.Name()); entry.Type() == os.ModeSymlink && isFile(path) {
			links = append(links, path)
		}
	}
	return links
}

// below returns the paths in root of some names, which are separated by spaces.
func below(root, names string) []string {
	var paths []string
	for name := range strings.FieldsSeq(names) {
		paths = append(paths, filepath.Join(root, name))
	}
	return paths
}
