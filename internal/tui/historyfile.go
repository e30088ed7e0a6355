package tui

import (
	"path/filepath"

	"github.com/exarch-go/exarch/internal/state"
	"github.com/exarch-go/exarch/internal/tui/editor"
)

// projectHistory returns a project's file of prompts. It moves one that has the name from version 0.1.0.
func projectHistory(stateDir string, project state.Project) editor.HistoryFile {
	old := filepath.Join(stateDir, "history", project.Hash()[:16]+".jsonl")
	current := filepath.Join(stateDir, "history", project.Key()+".jsonl")
	state.Migrate(old+".old", current+".old")
	return editor.HistoryFile(state.Migrate(old, current))
}
