//go:build unix

package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestTheFirstRunOffersTheImport(t *testing.T) {
	c := newConsole(t, call("echo new > f"), say("All done."))
	c.write(".claude/settings.json", `{"hooks": {
		"Notification": [{"hooks": [{"type": "command", "command": "grep -o 'needs your permission' >&2; exit 2"}]}],
		"PreToolUse": [{"hooks": [{"type": "command", "command": "echo '{\"permissionDecision\": \"ask\"}'"}]}],
		"Stop": [{"hooks": [{"type": "command", "command": "unwanted"}]}]}}`)
	c.start(c.command("--trust", "--no-verify"))
	c.answer("Import 3 settings", "c")
	c.answer("(1 of 3)", "y")
	c.answer("(2 of 3)", "y")
	c.answer("(3 of 3)", "n")
	c.await("Added 2 settings", idle)
	config, err := os.ReadFile(filepath.Join(c.home, ".config", "exarch", "config.ral"))
	if err != nil || strings.Contains(string(config), "unwanted") {
		t.Errorf("got %s, %v", config, err)
	}

	c.enter("go", "says:")
	c.answer("Allow this?", "y")
	c.await("All done.")
}
