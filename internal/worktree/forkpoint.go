package worktree

import "context"

// ForkPoint returns the newest commit that HEAD shares with a revision, so that what the revision's branch has gained
// since is not taken for a change of the work tree's. If they share none, it is the revision's own.
func (g Git) ForkPoint(ctx context.Context, dir, revision string) (string, error) {
	commit, err := g.Resolve(ctx, dir, revision)
	if err != nil {
		return "", err
	}
	b := g.newBatch(ctx)
	shared := b.in(dir).git("merge-base", commit, "HEAD")
	if b.err != nil {
		return commit, context.Cause(ctx)
	}
	return shared, nil
}
