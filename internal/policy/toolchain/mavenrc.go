package toolchain

import (
	"slices"

	"github.com/exarch-go/exarch/internal/lazy"
)

var plainMavenOptions = lazy.Regexp(`(?m)^\s*(?:export\s+)?MAVEN_OPTS=["']?([^"'$\n]*?)["']?\s*$`)

// mavenrc says how mvn is to treat the user's ~/.mavenrc.
type mavenrc struct {
	// isSkipped says that the script is withheld, or would replace MAVEN_OPTS, which leads to the cache and the proxy.
	isSkipped bool
	options   string // those that it would have set
}

func (t *Toolchains) readMavenrc() (rc mavenrc) {
	file := t.home(".mavenrc")
	if !t.isUsers(file) {
		return rc
	}
	match := plainMavenOptions().FindStringSubmatch(readSmall(file))
	if match != nil && !holdsSecret(match[1]) {
		rc.options = match[1]
	}
	rc.isSkipped = match != nil || slices.Contains(t.preferences().withheld, file)
	return rc
}
