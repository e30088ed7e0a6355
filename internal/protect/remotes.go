package protect

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// AddedRemotes is a directory that says which addresses agents have put in the configuration of each repository.
// An empty file stands for each, so that sessions need no lock and no password in an address is kept.
type AddedRemotes string

func (a AddedRemotes) path(gitDir, url string) string {
	sum := sha256.Sum256([]byte(gitDir + "\x00" + url))
	return filepath.Join(string(a), hex.EncodeToString(sum[:]))
}

// Has reports whether an agent may have added an address, as it is written, to a git directory's configuration.
func (a AddedRemotes) Has(gitDir, url string) bool {
	_, err := os.Lstat(a.path(gitDir, url))
	return !errors.Is(err, fs.ErrNotExist)
}

func (a AddedRemotes) add(gitDir string, urls []string) error {
	for _, url := range urls {
		err := errors.Join(os.MkdirAll(string(a), 0o700), os.WriteFile(a.path(gitDir, url), nil, 0o600))
		if err != nil {
			return fmt.Errorf("cannot note that the new address is not the user's: %w", err)
		}
	}
	return nil
}
