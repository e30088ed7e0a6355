package worktree

import (
	"context"
	"strings"
)

// Run runs one git command at dir as the user would, hooks included. It returns the output without the last line break.
func (g Git) Run(ctx context.Context, dir string, args ...string) (string, error) {
	b := g.newBatch(ctx)
	output := b.in(dir).run(nil, append([]string{"git"}, args...)...)
	return strings.TrimSuffix(output, "\n"), b.finish()
}
