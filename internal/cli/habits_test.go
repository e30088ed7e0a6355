package cli

import (
	"strings"
	"testing"

	"github.com/spf13/cobra"
)

func TestAHabitGetsWhatToTypeInstead(t *testing.T) {
	for line, want := range map[string]string{
		"-p":                         "--headless",
		"-p --output-format json hi": "right after it",
		"-p --output-format=json":    "right after it",
		"-p -c":                      "right after it",
		"--print hi":                 "--prompt 'TASK'",
		"-r":                         "--resume",
		"-cm x":                      "--model",
		"start -m x hi":              "--model",
		"--json-schema={}":           "--output-schema",
		"--permission-mode plan":     "--plan",
		"--allowedTools Bash":        "--allow-host",
		"--append-system-prompt x":   "--system FILE",
		"--full-auto":                "--yes",
		"--sandbox read-only":        "--base read-only",
		"exec hi":                    "--prompt 'TASK'",
		"resume abc":                 "--resume ID",
		"resume the old work":        "",
		"-p exec":                    "",
		"-p -42":                     "",
	} {
		root := Commands()
		root.RunE = func(*cobra.Command, []string) error { return nil }
		root.SetArgs(strings.Fields(line))
		markUsageErrors(root)
		err := root.ExecuteContext(t.Context())
		if (err == nil) != (want == "") || (err != nil && !strings.Contains(err.Error(), want)) {
			t.Errorf("exarch %s gave %v, want %q", line, err, want)
		}
	}
}
