package session

import (
	"slices"
	"strings"
)

// unattended returns env with pagers, editors and prompts turned off, since no one is there to answer.
func unattended(env []string) []string {
	settings := []string{
		"TERM=dumb", "PAGER=cat", "GIT_PAGER=cat", "MANPAGER=cat", "GH_PAGER=cat", "AWS_PAGER=", "SYSTEMD_PAGER=cat",
		"EDITOR=false", "VISUAL=false",
		// An editor that accepts lets a rebase or merge keep its message. A commit with none still fails.
		"GIT_EDITOR=true", "GIT_SEQUENCE_EDITOR=true",
		"GIT_TERMINAL_PROMPT=0", "GIT_ASKPASS=", "SSH_ASKPASS=", "GCM_INTERACTIVE=never", "GH_PROMPT_DISABLED=1",
		"DEBIAN_FRONTEND=noninteractive", "PIP_NO_INPUT=1", "COREPACK_ENABLE_DOWNLOAD_PROMPT=0",
		"PYTHONUNBUFFERED=1", // so that a timeout keeps what was printed
	}
	replaced := func(pair string) bool {
		name, _, _ := strings.Cut(pair, "=")
		return slices.ContainsFunc(settings, func(s string) bool { return strings.HasPrefix(s, name+"=") })
	}
	return append(slices.DeleteFunc(slices.Clone(env), replaced), settings...)
}
