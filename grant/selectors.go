package grant

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// A manager is a toolchain manager: where it keeps programs and what they need.
type manager struct {
	name     string
	variable string // names its root; the defaults count as well
	defaults string // roots, separated by spaces; ~ is home, and DATA, CACHE and CONFIG the XDG directories
	// parts, if any, are all that is taken from a root, because a token may lie beside them.
	parts string
}

var managers = []manager{
	{"homebrew", "HOMEBREW_PREFIX", "/opt/homebrew /home/linuxbrew/.linuxbrew ~/.linuxbrew /usr/local/Homebrew /usr/local/Cellar", ""},
	{"macports", "", "/opt/local", ""},
	{"nix", "NIX_STORE_DIR", "/nix/store", ""},
	{"pkgsrc", "", "/usr/pkg /opt/pkg ~/pkg/bin", ""},
	{"rustup", "RUSTUP_HOME", "~/.rustup /usr/local/rustup", ""},
	{"cargo", "CARGO_HOME", "~/.cargo /usr/local/cargo", "bin registry"},
	{"go", "GOROOT", "/usr/local/go ~/sdk", ""},
	{"go", "GOPATH", "~/go", "bin pkg/mod"},
	{"go", "GOBIN", "", ""},
	{"go", "GOMODCACHE", "", ""},
	{"nvm", "NVM_DIR", "~/.nvm CONFIG/nvm", "versions"},
	{"fnm", "FNM_DIR", "~/.fnm DATA/fnm", ""},
	{"volta", "VOLTA_HOME", "~/.volta", ""},
	{"pnpm", "PNPM_HOME", "DATA/pnpm ~/Library/pnpm", ""},
	{"npm", "NPM_CONFIG_PREFIX", "~/.npm-global ~/.npm-packages", "bin lib"},
	{"bun", "BUN_INSTALL", "~/.bun", "bin install/global"},
	{"deno", "DENO_INSTALL", "~/.deno", "bin"},
	{"pyenv", "PYENV_ROOT", "~/.pyenv", ""},
	{"uv", "UV_PYTHON_INSTALL_DIR", "DATA/uv/python", ""},
	{"uv", "UV_TOOL_DIR", "DATA/uv/tools", ""},
	{"pipx", "PIPX_HOME", "DATA/pipx ~/.local/pipx", "venvs shared"},
	{"poetry", "POETRY_HOME", "DATA/pypoetry CACHE/pypoetry", "bin venv virtualenvs"},
	{"pdm", "PDM_HOME", "DATA/pdm", "venv venvs python"},
	{"pipenv", "WORKON_HOME", "DATA/virtualenvs", ""},
	{"hatch", "HATCH_DATA_DIR", "DATA/hatch", "env pythons"},
	{"virtualenvwrapper", "WORKON_HOME", "~/.virtualenvs", ""},
	{"conda", "CONDA_PREFIX", "~/miniconda3 ~/anaconda3 ~/miniforge3 ~/mambaforge ~/micromamba ~/.conda /opt/conda", "bin condabin envs include lib libexec share ssl"},
	{"rbenv", "RBENV_ROOT", "~/.rbenv", ""},
	{"ghcup", "", "~/.ghcup DATA/ghcup", ""},
	{"cabal", "CABAL_DIR", "~/.cabal ~/.local/state/cabal", "bin store packages"},
	{"stack", "STACK_ROOT", "~/.stack", "programs snapshots"},
	{"opam", "OPAMROOT", "~/.opam", ""},
	{"elan", "ELAN_HOME", "~/.elan", ""},
	{"juliaup", "JULIAUP_DEPOT_PATH", "~/.juliaup ~/.julia", "bin juliaup"},
	{"sdkman", "SDKMAN_DIR", "~/.sdkman", "candidates"},
	{"jdk", "JAVA_HOME", "/usr/lib/jvm ~/.jdks /Library/Java/JavaVirtualMachines", ""},
	{"asdf", "ASDF_DATA_DIR", "~/.asdf ~/.tool-versions", ""},
	{"mise", "MISE_DATA_DIR", "DATA/mise", ""},
	{"dotnet", "DOTNET_ROOT", "~/.dotnet /usr/share/dotnet", "dotnet host packs sdk sdk-manifests shared templates tools"},
	{"coursier", "COURSIER_BIN_DIR", "DATA/coursier/bin CACHE/coursier", ""},
	{"texlive", "TEXLIVE_INSTALL_PREFIX", "/usr/local/texlive ~/texlive ~/.TinyTeX /Library/TeX", ""},
	{"scoop", "SCOOP", "~/scoop", "apps shims"},
	{"chocolatey", "ChocolateyInstall", "C:/ProgramData/chocolatey", "bin lib"},
	{"winget", "", "~/AppData/Local/Microsoft/WinGet", "Links Packages"},
}

const (
	systemPrograms = "/bin /sbin /usr/bin /usr/sbin /usr/lib /usr/lib64 /usr/libexec /usr/share /lib /lib64"
	// Programs cannot start without their loader, nor work without their helpers.
	systemHelpers = "/lib /lib32 /lib64 /usr/lib /usr/lib32 /usr/lib64 /usr/libexec /Library/Developer/CommandLineTools /Applications/Xcode.app"
	systemFiles   = "/usr /bin /sbin /lib /lib32 /lib64 /etc /etc/resolv.conf /opt /snap /nix/store /proc /sys " +
		"/var/lib/dpkg /var/lib/ca-certificates /var/cache/fontconfig /dev/random /dev/urandom " +
		// Not all of macOS's /System: the user's files show in its Volumes.
		"/System/Library /System/Cryptexes /System/Volumes/Preboot/Cryptexes /Library /Applications/Xcode.app /var/db/timezone /var/select"
)

// helperDirs is the key of systemHelpers among the selectors, none of which has this name.
const helperDirs = "helpers"

// devices are writable under every grant.
var devices = []string{"/dev/null", "/dev/zero", "/dev/full", "/dev/shm"}

func gpuDevices() []string {
	nvidia, _ := filepath.Glob("/dev/nvidia*")
	return links{}.existing(append(nvidia, "/dev/dri", "/dev/kfd", "/dev/dxg"), "")
}

// Selectors lists the tags that may follow `dir.
func Selectors() []string {
	names := []string{"path", "system"}
	for _, m := range managers {
		names = append(names, m.name)
	}
	return slices.Compact(names)
}

func isSelector(name string) bool {
	return name == "path" || name == "system" || slices.ContainsFunc(managers, func(m manager) bool { return m.name == name })
}

// Programs returns the directories that a selector names on this machine.
func (f Frame) Programs(selector string) []string { return slices.Clone(f.selectors()[selector]) }

// links remembers what readlink said, since the paths to resolve share most of their steps.
type links map[string]string

func (l links) read(path string) (string, error) {
	target, known := l[path]
	if !known {
		target, _ = os.Readlink(path)
		l[path] = target
	}
	if target == "" {
		return "", os.ErrInvalid
	}
	return target, nil
}

// existing returns the real paths of those that exist, and that do not lead through the directory avoid.
func (l links) existing(paths []string, avoid string) []string {
	var found []string
	for _, path := range paths {
		if _, err := os.Stat(path); err != nil || !filepath.IsAbs(path) {
			continue
		}
		through := false
		real := Resolve(path, func(step string) (string, error) {
			through = through || Within(step, avoid)
			return l.read(step)
		})
		if !through {
			found = append(found, real)
		}
	}
	slices.Sort(found)
	return slices.Compact(found)
}

func findSystem() []string { return links{}.existing(strings.Fields(systemFiles), "") }

// findPrograms looks up every selector.
func (f Frame) findPrograms() map[string][]string {
	found := map[string][]string{"path": f.pathDirs()}
	bases := map[string]string{
		"~":      f.Home,
		"DATA":   f.Anchor("xdg-data"),
		"CACHE":  f.Anchor("xdg-cache"),
		"CONFIG": f.Anchor("xdg-config"),
	}
	for _, m := range managers {
		roots := filepath.SplitList(f.Getenv(m.variable))
		for root := range strings.FieldsSeq(m.defaults) {
			if first, rest, _ := strings.Cut(root, "/"); bases[first] != "" {
				root = filepath.Join(bases[first], rest)
			}
			roots = append(roots, root)
		}
		for _, root := range roots {
			if m.parts == "" {
				found[m.name] = append(found[m.name], root)
			} else if _, err := os.Stat(root); err == nil {
				found[m.name] = append(found[m.name], below(root, m.parts)...)
			}
		}
	}
	for _, program := range f.programsNamed("go") {
		if root := filepath.Dir(filepath.Dir(program)); isFile(filepath.Join(root, "go.env")) {
			found["go"] = append(found["go"], root)
		}
	}
	seen := links{}
	for name, paths := range found {
		// The agent writes in the project, so a link there must not choose what else is granted.
		paths = seen.existing(paths, f.Project)
		found[name] = slices.DeleteFunc(paths, func(path string) bool { return tooWide(path, f.Home) || Within(f.Project, path) })
	}
	found["system"] = seen.existing(strings.Fields(systemPrograms), "")
	found[helperDirs] = seen.existing(strings.Fields(systemHelpers), "")
	return found
}

// pathDirs returns PATH's directories, with the libraries installed beside them
// and the targets of the links that the user keeps in them.
func (f Frame) pathDirs() []string {
	entries, _ := f.searchPath()
	dirs := slices.Clone(entries)
	for _, dir := range entries {
		prefix := filepath.Dir(dir)
		if filepath.Base(dir) == "bin" && !tooWide(prefix, f.Home) {
			dirs = append(dirs, below(prefix, "lib lib64 libexec include pyvenv.cfg")...)
			if isDir(filepath.Join(prefix, "conda-meta")) { // its own OpenSSL stops at settings that it cannot read
				dirs = append(dirs, below(prefix, "ssl/openssl.cnf ssl/cacert.pem ssl/cert.pem")...)
			}
			if filepath.Base(prefix) != ".local" {
				dirs = append(dirs, filepath.Join(prefix, "share"))
			}
		}
		if filepath.Base(dir) == "shims" && isDir(filepath.Join(prefix, "versions")) {
			dirs = append(dirs, prefix) // pyenv and its kin, wherever they were put
		}
		if prefix != f.Home && dir != f.Anchor("xdg-bin") {
			continue
		}
		links, _ := os.ReadDir(dir)
		for _, link := range links {
			if path := filepath.Join(dir, link.Name()); link.Type() == os.ModeSymlink && isFile(path) {
				dirs = append(dirs, path)
			}
		}
	}
	return dirs
}

func below(root, names string) []string {
	var paths []string
	for name := range strings.FieldsSeq(names) {
		paths = append(paths, filepath.Join(root, name))
	}
	return paths
}
