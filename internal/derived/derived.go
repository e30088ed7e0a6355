// Package derived knows, by their names, the files that tools make and can make again: caches, build output and
// installed packages. Its paths are below a project's root, and have slashes.
package derived

import (
	"path"
	"slices"
	"strings"
)

// cacheNames are the directories and files that test runners and linters write unasked.
var cacheNames = []string{
	"__pycache__", ".mypy_cache", ".pytest_cache", ".ruff_cache", ".hypothesis", ".nyc_output",
	".coverage", ".testmondata", ".eslintcache", ".stylelintcache", ".rspec_status", ".phpunit.result.cache",
	"tsconfig.tsbuildinfo",
}

// cachesAmongPackages are what tools write in node_modules as they run, beside the names that start with .vite.
var cachesAmongPackages = []string{".cache", ".tmp", ".temp", ".astro", ".nitro", ".mf", ".rollup.cache"}

// packageDirs hold the packages that a project depends on.
var packageDirs = []string{"node_modules", "bower_components", ".venv", "venv", "site-packages"}

var outputDirs = []string{
	".pnpm-store", ".next", ".nuxt", ".svelte-kit", ".turbo", ".parcel-cache", ".angular", "vendor", "target", "build",
	"dist", "out", "obj", "_build", ".build", "deps", "coverage", ".cache", ".tox", ".nox", ".pixi", ".gradle", "Pods",
	"DerivedData", ".dart_tool", ".stack-work", "dist-newstyle", ".zig-cache", "zig-out", ".direnv", ".npm",
}

// IsCacheName reports whether a directory or a file of this name is a tool's cache.
func IsCacheName(name string) bool {
	// pytest fills its cache under another name first.
	return slices.Contains(cacheNames, name) || strings.HasPrefix(name, "pytest-cache-files-")
}

// IsOutputName reports whether tools fill directories of this name. A project may have sources in one all the same.
func IsOutputName(name string) bool {
	return IsCacheName(name) || slices.Contains(packageDirs, name) || slices.Contains(outputDirs, name)
}

// InOutput reports whether any name in a path is one that tools fill.
func InOutput(file string) bool { return slices.ContainsFunc(strings.Split(file, "/"), IsOutputName) }

// InCache reports whether a path is a tool's cache, or is in one.
func InCache(file string) bool {
	parent := ""
	for name := range strings.SplitSeq(file, "/") {
		isBundlers := slices.Contains(cachesAmongPackages, name) || strings.HasPrefix(name, ".vite")
		if IsCacheName(name) || (parent == "node_modules" && isBundlers) {
			return true
		}
		parent = name
	}
	return false
}

// PackageTree returns the outermost directory of installed packages that a path is, or is in. It is "" for none.
func PackageTree(file string) string {
	tree := ""
	for name := range strings.SplitSeq(file, "/") {
		tree = path.Join(tree, name)
		if slices.Contains(packageDirs, name) {
			return tree
		}
	}
	return ""
}
