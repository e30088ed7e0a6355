package ready

import (
	"path/filepath"
	"strings"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/sandbox/guard"
)

// KeepBuildsApart returns an environment in which the copy at root shares no build output and no build server with the
// original, but has them in a directory of its own. Tools take both on trust, so either side could end up testing the
// other's code.
func KeepBuildsApart(env []string, root, own string) []string {
	for _, name := range []string{"CARGO_TARGET_DIR", "CARGO_BUILD_TARGET_DIR", "PYTHONPYCACHEPREFIX"} {
		if dir := grant.Getenv(env, name); filepath.IsAbs(dir) && !grant.Within(dir, root) {
			env = guard.Setenv(env, name, filepath.Join(own, strings.ToLower(name)))
		}
	}
	daemons := `"-Dorg.gradle.daemon.registry.base=` + filepath.Join(own, "gradle-daemons") + `"`
	return guard.Setenv(env, "GRADLE_OPTS", strings.TrimSpace(grant.Getenv(env, "GRADLE_OPTS")+" "+daemons))
}

// KeepMavenApart returns an environment in which `mvn install` writes to a repository in a directory of the copy's own.
// Maven 3.9 and later still read the shared ones.
func KeepMavenApart(env []string, own string, shared []string) []string {
	options := grant.Getenv(env, "MAVEN_OPTS") + " -Dmaven.repo.local=" + filepath.Join(own, "maven") +
		" -Dmaven.repo.local.tail=" + strings.Join(shared, ",")
	return guard.Setenv(env, "MAVEN_OPTS", strings.TrimSpace(options))
}
