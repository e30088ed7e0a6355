package tui

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/exarch-go/exarch"
	"github.com/exarch-go/exarch/internal/tui/editor"
)

// The files' names and bytes are version 1's, and never change.
func TestHistoryOfVersion1Opens(t *testing.T) {
	stateDir := t.TempDir()
	old := filepath.Join(stateDir, "history", "20fde3cfd956b6a3.jsonl")
	os.Mkdir(filepath.Dir(old), 0o700)
	os.WriteFile(old+".old", []byte(`{"format":1,"text":"first"}`+"\n"), 0o600)
	os.WriteFile(old, []byte(`{"format":1,"text":"second"}`+"\n"), 0o600)

	if err := projectHistory(stateDir, "/tmp/fixture/project").Append("third"); err != nil {
		t.Fatal(err)
	}
	got := projectHistory(stateDir, "/tmp/fixture/project").Load()
	if !slices.Equal(got, []string{"first", "second", "third"}) {
		t.Errorf("got %q", got)
	}
	if other := projectHistory(stateDir, "/tmp/other/project").Load(); other != nil {
		t.Errorf("another project has %q", other)
	}
}

func projectHistory(stateDir, root string) editor.HistoryFile {
	return editor.HistoryFile(exarch.Place{State: stateDir, Root: root}.PromptHistory())
}
