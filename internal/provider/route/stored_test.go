package route

import (
	"os"
	"path/filepath"
	"testing"
)

// These bytes are version 1's, and never change.
func TestASavedModelOfVersion1Opens(t *testing.T) {
	r := &Router{options: Options{StateDir: t.TempDir()}}
	os.WriteFile(filepath.Join(r.options.StateDir, "model.json"), []byte(`{"version":1,"model":"groq/m"}`), 0o600)
	if got := r.Saved(); got != "groq/m" {
		t.Errorf("%q", got)
	}
}
