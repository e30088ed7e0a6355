package rules

import (
	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/internal/claude"
)

// Names reports whether one rule is about a request, as it would be in a list of deny rules at a project's root.
func Names(rule claude.Rule, r grant.Request, project, home string) bool {
	if r.Kind != grant.Read && r.Kind != grant.Write {
		return matcher(r, home)(rule)
	}
	paths := &Set{options: Options{Home: home, Project: project, Dir: project}}
	patterns, _ := paths.patternsOf(rule.Specifier, project, false)
	_, isCovered := anyCovers(patterns, paths.subjectOf(r.Target))
	return isCovered || rule.Specifier == ""
}
