package grant

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// These are the variables behind the selector `libraries. Each is a list of paths, like PATH.
const (
	libraryVariables = "PYTHONPATH MYPYPATH NODE_PATH RUBYLIB CLASSPATH PERL5LIB R_LIBS R_LIBS_USER " +
		"LD_LIBRARY_PATH DYLD_LIBRARY_PATH DYLD_FALLBACK_LIBRARY_PATH LIBRARY_PATH LIBCLANG_PATH RUST_SRC_PATH " +
		"CPATH C_INCLUDE_PATH CPLUS_INCLUDE_PATH PKG_CONFIG_PATH PKG_CONFIG_LIBDIR ACLOCAL_PATH GI_TYPELIB_PATH " +
		"CMAKE_MODULE_PATH CMAKE_INCLUDE_PATH CMAKE_LIBRARY_PATH PIP_FIND_LINKS UV_FIND_LINKS"
	// prefixVariables name whole installations, with their programs.
	prefixVariables = "VIRTUAL_ENV UV_PROJECT_ENVIRONMENT PYTHONHOME CMAKE_PREFIX_PATH BOOST_ROOT OPENSSL_DIR " +
		"OPENSSL_ROOT_DIR CUDA_HOME CUDA_PATH VCPKG_ROOT EMSDK IDF_PATH WASI_SDK_PATH MAVEN_HOME M2_HOME GRADLE_HOME " +
		"GRAALVM_HOME ANT_HOME ANDROID_HOME ANDROID_SDK_ROOT ANDROID_NDK_HOME FLUTTER_ROOT"
)

// libraryDirs returns what the variables that lead to libraries, headers and environments name.
func (f Frame) libraryDirs() (dirs []string) {
	for name := range strings.FieldsSeq(libraryVariables) {
		for _, dir := range filepath.SplitList(f.Getenv(name)) {
			dirs = append(dirs, strings.TrimSuffix(dir, "/*")) // as CLASSPATH says "every jar"
			// These files only describe a library, which is in the prefix above them.
			if prefix, isDescription := libraryPrefix(dir); isDescription && !tooWide(prefix, f.Home) {
				dirs = append(dirs, installedBeside(prefix)...)
			}
		}
	}
	for name := range strings.FieldsSeq(prefixVariables) {
		for _, prefix := range filepath.SplitList(f.Getenv(name)) {
			dirs = append(dirs, prefix)
			if filepath.IsAbs(prefix) && f.HoldsTooMuch(RealPath(prefix)) { // as ~/.local does
				dirs = append(dirs, below(prefix, "bin lib lib64 libexec include share/cmake share/pkgconfig")...)
			}
		}
	}
	return slices.DeleteFunc(dirs, f.followsRepositorysLink)
}

// followsRepositorysLink reports whether a path leaves a repository by a link in it. Whoever wrote that repository,
// or an agent that worked in it, chose where the link leads.
func (f Frame) followsRepositorysLink(path string) bool {
	var repositories []string
	real := Resolve(path, func(step string) (string, error) {
		target, err := os.Readlink(step)
		if err == nil {
			if root, gitDirs := FindProject(filepath.Dir(step), f.Home); len(gitDirs) > 0 {
				repositories = append(repositories, root)
			}
		}
		return target, err
	})
	return slices.ContainsFunc(repositories, func(root string) bool { return !Within(real, root) })
}

// libraryPrefix returns the prefix of a directory such as PREFIX/lib/pkgconfig.
func libraryPrefix(dir string) (prefix string, ok bool) {
	dir = filepath.Clean(dir)
	for _, marker := range []string{"/lib/", "/lib64/", "/share/"} {
		if at := strings.LastIndex(dir, marker); at > 0 && filepath.Base(dir) == "pkgconfig" {
			return dir[:at], true
		}
	}
	return "", false
}

// LibraryPaths lists the entries of the variables that lead to libraries, as the user wrote them.
func (f Frame) LibraryPaths() (entries []string) {
	for name := range strings.FieldsSeq(libraryVariables) {
		entries = append(entries, filepath.SplitList(f.Getenv(name))...)
	}
	return entries
}
