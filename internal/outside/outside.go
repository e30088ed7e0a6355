// Package outside finds programs that exarch runs outside any sandbox, and so must not be an agent's work.
package outside

import (
	"os/exec"
	"path/filepath"

	"github.com/exarch-go/exarch/grant"
)

// Find returns the first program of a name in a list of directories, such as PATH, that no agent can have put there.
// mayBePlanted is asked about real paths. The result is "" if there is none.
func Find(name, dirs string, mayBePlanted func(path string) bool) string {
	for _, dir := range filepath.SplitList(dirs) {
		found, err := exec.LookPath(filepath.Join(dir, name))
		if err != nil || !filepath.IsAbs(dir) {
			continue
		}
		if !mayBePlanted(grant.RealPath(dir)) && !mayBePlanted(grant.RealPath(found)) {
			return found
		}
	}
	return ""
}
