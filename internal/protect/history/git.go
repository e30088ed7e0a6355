package history

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/exarch-go/exarch/grant"
)

// gitTime bounds each use of git, which a FIFO among the repository's files would hold up for ever.
const gitTime = 30 * time.Second

// A borrower is an empty repository of exarch's own that borrows the objects of one of the project's.
// Git runs only in a borrower, so it never sees the project's config, hooks, grafts or replace refs.
type borrower struct {
	ctx     context.Context
	cancel  context.CancelFunc
	program string
	dir     string
	env     []string
}

// borrow makes a borrower of the repository whose common directory is given. Close it when done.
func (o *Options) borrow(common, objectFormat string) (*borrower, error) {
	program, err := o.findGit()
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(o.Dir, 0o700); err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp(o.Dir, "git-")
	if err != nil {
		return nil, err
	}
	b := &borrower{program: program, dir: dir, env: []string{
		"GIT_DIR=" + dir,
		"GIT_OBJECT_DIRECTORY=" + filepath.Join(common, "objects"),
		"GIT_CONFIG_NOSYSTEM=1", // without HOME, the user's config is not read either
	}}
	b.ctx, b.cancel = context.WithTimeout(context.Background(), gitTime)

	config := "[core]\nrepositoryformatversion = 1\n[extensions]\nobjectformat = " + objectFormat + "\n"
	err = errors.Join(
		os.Mkdir(filepath.Join(dir, "refs"), 0o700),
		os.WriteFile(filepath.Join(dir, "HEAD"), []byte("ref: refs/heads/none\n"), 0o600),
		os.WriteFile(filepath.Join(dir, "config"), []byte(config), 0o600),
	)
	if err != nil {
		b.close()
		return nil, err
	}
	return b, nil
}

// findGit returns the first git on the user's PATH that the agent cannot have written.
func (o *Options) findGit() (string, error) {
	for _, dir := range filepath.SplitList(o.Path) {
		path, err := exec.LookPath(filepath.Join(dir, "git"))
		if err != nil || !filepath.IsAbs(path) || o.Writable(grant.RealPath(dir)) {
			continue
		}
		if real := grant.RealPath(path); !o.Writable(real) {
			return real, nil
		}
	}
	return "", errors.New("there is no git on PATH outside what the agent may write")
}

func (b *borrower) command(args ...string) *exec.Cmd {
	cmd := exec.CommandContext(b.ctx, b.program, args...)
	cmd.Dir = b.dir
	cmd.Env = b.env
	return cmd
}

func (b *borrower) close() {
	b.cancel()
	os.RemoveAll(b.dir)
}
