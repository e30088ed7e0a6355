package past

import (
	"context"
	"io"
	"io/fs"

	"github.com/exarch-go/exarch/internal/derived"
	"github.com/exarch-go/exarch/internal/ready"
	"github.com/exarch-go/exarch/internal/worktree"
)

// SinceCommit is the project as a revision has it. The files that git ignores are in both states.
func SinceCommit(git worktree.Git, root, revision string) Past {
	return func(ctx context.Context) (*Differences, error) {
		paths, err := git.Since(ctx, root, revision)
		if err != nil {
			return nil, err
		}
		var list []Difference
		for _, older := range paths {
			if derived.InCache(older.Path) {
				continue
			}
			d := Difference{Edit: ready.Edit{Path: older.Path}, IsFile: isFileAt(root, older.Path)}
			d.Content = func(w io.Writer) error {
				content, err := git.Content(ctx, root, older)
				if err == nil {
					_, err = io.WriteString(w, content)
				}
				return err
			}
			switch older.Mode {
			case 0:
				d.Remove = true
			case worktree.LinkMode:
				d.Mode = fs.ModeSymlink
			case worktree.SubmoduleMode:
				d.Lost = "it is a submodule"
			default:
				d.Mode = fs.FileMode(older.Mode).Perm()
			}
			list = append(list, d)
		}
		return &Differences{List: sorted(list)}, nil
	}
}
