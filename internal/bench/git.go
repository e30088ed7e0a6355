package bench

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
)

// git runs git in dir, with input on its standard input, and returns its output.
func git(ctx context.Context, dir, input string, args ...string) (string, error) {
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, "git", args...)
	cmd.Dir = dir
	cmd.Env = gitEnv(args[0])
	cmd.Stdin = strings.NewReader(input)
	cmd.Stderr = &stderr

	output, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("git %s: %s", args[0], cmp.Or(strings.TrimSpace(stderr.String()), err.Error()))
	}
	return string(output), nil
}

// gitEnv leaves out the user's settings, but for a fetch, which may need their proxy or credentials.
func gitEnv(subcommand string) []string {
	env := slices.DeleteFunc(os.Environ(), func(pair string) bool {
		isForSSHOrSSL := strings.HasPrefix(pair, "GIT_SS")
		return strings.HasPrefix(pair, "GIT_") && !isForSSHOrSSL
	})
	env = append(env,
		"GIT_TERMINAL_PROMPT=0", "GIT_LITERAL_PATHSPECS=1",
		"GIT_AUTHOR_NAME=exarch", "GIT_AUTHOR_EMAIL=",
		"GIT_COMMITTER_NAME=exarch", "GIT_COMMITTER_EMAIL=",
	)
	if subcommand != "fetch" {
		env = append(env, "GIT_CONFIG_GLOBAL="+os.DevNull, "GIT_CONFIG_NOSYSTEM=1", "XDG_CONFIG_HOME="+os.DevNull)
	}
	return env
}

// gitAll runs git once for each list of arguments, and stops at the first failure.
func gitAll(ctx context.Context, dir string, commands ...[]string) error {
	for _, args := range commands {
		if _, err := git(ctx, dir, "", args...); err != nil {
			return err
		}
	}
	return nil
}

func isGitDir(name string) bool { return strings.EqualFold(name, ".git") }
