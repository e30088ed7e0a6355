//go:build unix

package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestTheFirstRunOffersTheImport(t *testing.T) {
	c := newConsole(t, call("touch refused"), call("echo new > f"), say("All done."))
	c.write(".claude/settings.json", `{"hooks": {
		"Notification": [{"hooks": [{"type": "command", "command": "grep -o 'needs your permission' >&2; exit 2"}]}],
		"PermissionRequest": [{"matcher": "Bash", "hooks": [{"type": "command", "command": "echo never >&2; exit 2"}]}],
		"PreToolUse": [{"hooks": [{"type": "command", "command": "echo '{\"permissionDecision\": \"ask\"}'"}]}],
		"Stop": [{"hooks": [{"type": "command", "command": "unwanted"}]}]}}`)
	c.start(c.command("--trust", "--no-verify"))
	c.answer("Import 4 settings", "c")
	c.answer("(1 of 4)", "y")
	c.answer("(2 of 4)", "y")
	c.answer("(3 of 4)", "y")
	c.answer("(4 of 4)", "n")
	c.await("Added 3 settings", idle)
	config, err := os.ReadFile(filepath.Join(c.home, ".config", "exarch", "config.ral"))
	if err != nil || strings.Contains(string(config), "unwanted") {
		t.Errorf("got %s, %v", config, err)
	}

	c.enter("go", "you were not asked about touch refused", "Notification hook")
	c.answer("Allow this?", "y")
	c.await("All done.")
}
