package registry

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/exarch-go/exarch/internal/proxyenv"
)

// Needs returns what the user's settings, and a project's, add to the environment that the proxy takes.
func (s *Set) Needs(project, dir string) proxyenv.Needs {
	users, projects := s.written(), s.readProject(project, dir)
	needs := proxyenv.Needs{
		Authorities: s.authorities(),
		Bundles:     slices.Concat(users.bundles, projects.bundles),
		Variables:   map[string]string{},
	}
	for _, name := range slices.Concat(users.needed, projects.needed) {
		needs.Variables[name] = Placeholder
	}
	return needs
}

// Authorities returns those that the user trusts besides the system's.
func (s *Set) Authorities() proxyenv.Authorities { return s.authorities() }

// readAuthorities reads the files of certificates that the user's variables and settings name.
func (s *Set) readAuthorities() proxyenv.Authorities {
	r := s.written()
	return proxyenv.ReadAuthorities(proxyenv.Sources{
		Getenv:     r.Getenv,
		Read:       r.read,
		Files:      slices.Concat(r.authorities, r.Certificates()),
		Texts:      r.inline,
		JavaStores: r.javaStores(),
	})
}

// javaStores lists the trust stores of the user's Java. There are none if they have no Java.
func (r *reader) javaStores() []string {
	var stores []string
	if home := r.setting("JAVA_HOME", r.installation("java")); home != "" {
		stores = []string{filepath.Join(home, "lib/security/cacerts"), filepath.Join(home, "jre/lib/security/cacerts")}
	}
	options := r.read(filepath.Join(r.gradleHome(), "gradle.properties"))
	for _, name := range []string{"JAVA_TOOL_OPTIONS", "JAVA_OPTS", "MAVEN_OPTS", "GRADLE_OPTS"} {
		options += " " + r.Getenv(name)
	}
	for _, word := range strings.Fields(options) {
		if _, path, ok := strings.Cut(word, "javax.net.ssl.trustStore="); ok {
			stores = append(stores, strings.Trim(path, `"'`))
		}
	}
	return stores
}
