package history

import (
	"context"
	"os/exec"
	"time"

	"github.com/exarch-go/exarch/internal/gitundo/borrow"
)

// gitTime bounds each use of git, which a FIFO among the repository's files would hold up for ever.
const gitTime = 30 * time.Second

// A borrower runs git on a repository's objects, for a limited time.
type borrower struct {
	*borrow.Repository
	ctx    context.Context
	cancel context.CancelFunc
}

// borrow makes a borrower of the repository whose common directory is given. Close it when done.
func (o *Options) borrow(common, objectFormat string) (*borrower, error) {
	git := borrow.Program{Env: []string{"PATH=" + o.Path}, Scratch: o.Dir, Writable: o.Writable}
	repository, err := git.Open(common, objectFormat)
	if err != nil {
		return nil, err
	}
	b := &borrower{Repository: repository}
	b.ctx, b.cancel = context.WithTimeout(context.Background(), gitTime)
	return b, nil
}

func (b *borrower) command(args ...string) *exec.Cmd { return b.Command(b.ctx, args...) }

func (b *borrower) close() {
	b.cancel()
	b.Close()
}
