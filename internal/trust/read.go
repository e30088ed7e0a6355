package trust

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/exarch-go/exarch/internal/textfile"
)

// ConfigPath is where a repository keeps its config.
const ConfigPath = ".exarch/config.ral"

// ReadConfig returns a project's config as text, or "" if it has none. A
// checkout's line endings make no difference to it.
func ReadConfig(project string) (string, error) {
	data, err := ReadFile(project, ConfigPath)
	if err != nil {
		return "", err
	}
	text, err := textfile.Decode(data)
	if err != nil {
		return "", fmt.Errorf("%s %w", filepath.Join(project, ConfigPath), err)
	}
	return text, nil
}

// ReadFile reads a small file from a project that is not yet trusted, following
// no link out of it. A missing file gives nil.
func ReadFile(project, name string) ([]byte, error) {
	const maxSize = 1 << 20
	root, err := os.OpenRoot(project)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	info, err := root.Stat(name)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil
	case err != nil:
		return nil, fmt.Errorf("cannot read %s in %s: %w", name, project, errors.Unwrap(err))
	case !info.Mode().IsRegular() || info.Size() > maxSize:
		return nil, fmt.Errorf("%s must be a regular file of at most 1 MiB", filepath.Join(project, name))
	}
	return root.ReadFile(name)
}
