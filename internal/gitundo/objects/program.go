package objects

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// run runs git on the store's objects, and returns its output.
func (s Store) run(ctx context.Context, input []string, args ...string) (string, error) {
	format := "sha1"
	if s.IDSize == sha256.Size {
		format = "sha256"
	}
	repository, err := s.Git.Open(s.Dir.Path, format)
	if err != nil {
		return "", err
	}
	defer repository.Close()
	// A shallow clone lists the commits whose parents it lacks.
	if shallow, _ := s.Dir.Read("shallow"); len(shallow) > 0 {
		if err := os.WriteFile(filepath.Join(repository.Dir, "shallow"), shallow, 0o600); err != nil {
			return "", err
		}
	}

	cmd := repository.Command(ctx, args...)
	cmd.Env = append(cmd.Env, "GIT_FLUSH=0")
	if len(input) > 0 {
		cmd.Stdin = strings.NewReader(strings.Join(input, "\n") + "\n")
	}
	var complaints bytes.Buffer
	cmd.Stderr = &complaints
	output, err := cmd.Output()
	if err != nil {
		first, _, _ := strings.Cut(complaints.String(), "\n")
		return "", fmt.Errorf("git %s could not read the objects: %w: %q", args[0], err, first)
	}
	return string(output), nil
}
