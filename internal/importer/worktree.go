package importer

// This file is for a linked work tree that uses the settings of its main work tree. What is imported there joins
// those settings, because an entry of its own would take their place, and so drop their guards.

import (
	"cmp"
	"path/filepath"
	"strings"

	"github.com/exarch-go/exarch/internal/hook"
	"github.com/exarch-go/exarch/internal/state"
)

// entryFor returns the key in `projects` that a file's settings go under, or "" for the top of the config.
func (s *survey) entryFor(from source) string {
	if from.project == "" {
		return ""
	}
	return cmp.Or(s.Config.InheritedFrom, from.project)
}

// fitsEntry reports whether an item would work in every tree that shares its entry, and tells the user either way.
func (s *survey) fitsEntry(from source, item *Item) bool {
	if s.entryFor(from) == from.project {
		return true
	}
	for _, addition := range item.Additions {
		path := inQuotes(s.Project)
		if strings.Contains(addition.Source, path+"/") || strings.Contains(addition.Source, path+"'") {
			s.omit(from, item.Title, s.whyNotShared("it has this one's path"))
			return false
		}
	}
	item.Notes = append(item.Notes, "it is for "+s.short(s.entryFor(from))+" too, whose settings this work tree uses")
	return true
}

// missingFromMain returns a script of a hook's that the main work tree lacks, or "".
func (s *survey) missingFromMain(from source, h hook.Hook) string {
	if s.entryFor(from) == from.project {
		return ""
	}
	for _, script := range h.Scripts(s.Project, s.Dirs.Home) {
		rel, _ := filepath.Rel(s.Project, script)
		if filepath.IsLocal(rel) && state.Exists(script) && !state.Exists(filepath.Join(s.entryFor(from), rel)) {
			return script
		}
	}
	return ""
}

func (s *survey) whyNotShared(cause string) string {
	return "this work tree uses the settings of " + s.short(s.Config.InheritedFrom) + ", and " + cause +
		"; import it there once it is merged"
}
