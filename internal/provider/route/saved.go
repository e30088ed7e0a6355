package route

import (
	"path/filepath"

	"github.com/exarch-go/exarch/internal/state"
)

const savedVersion = 1

type savedChoice struct {
	Version int    `json:"version"`
	Model   string `json:"model"`
}

func (r *Router) savedFile() state.File {
	return state.File{Path: filepath.Join(r.options.StateDir, "model.json"), Version: savedVersion}
}

// Saved returns the model that the user last chose to keep, or "".
func (r *Router) Saved() string {
	var choice savedChoice
	if err := r.savedFile().Read(&choice); err != nil || choice.Version != savedVersion {
		return ""
	}
	return choice.Model
}

// Save keeps "provider/model" as the choice of later sessions whose flags and config make none.
func (r *Router) Save(name string) error {
	return r.savedFile().Write(savedChoice{Version: savedVersion, Model: name})
}

// Configured returns the model that config chooses, or "".
func (r *Router) Configured() string { return r.options.Config.Model }
