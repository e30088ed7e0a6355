package claude

import (
	"encoding/json"
	"fmt"
	"strings"
)

// sandboxDenials returns, as deny rules, the paths that a file keeps from the programs in Claude Code's own sandbox.
func sandboxDenials(settings Settings) (rules []string, err error) {
	var sandbox struct {
		Filesystem  struct{ DenyRead, DenyWrite []string }
		Credentials struct{ Files []struct{ Path string } }
	}
	if raw := settings.Keys["sandbox"]; raw != nil && json.Unmarshal(raw, &sandbox) != nil {
		return nil, fmt.Errorf(`%s: under "sandbox", "denyRead" and "denyWrite" must be lists of paths`, settings.Path)
	}
	add := func(tool, path string) {
		// Here one slash is the system's root, and a relative path has one place.
		if path != "" && !strings.HasPrefix(path, "~") && !strings.HasPrefix(path, "//") {
			path = "/" + strings.TrimPrefix(path, "./")
		}
		if path != "" {
			rules = append(rules, Rule{Tool: tool, Specifier: path}.String())
		}
	}
	for _, path := range sandbox.Filesystem.DenyRead {
		add("Read", path)
	}
	for _, file := range sandbox.Credentials.Files {
		add("Read", file.Path)
	}
	for _, path := range sandbox.Filesystem.DenyWrite {
		add("Edit", path)
	}
	return rules, nil
}
