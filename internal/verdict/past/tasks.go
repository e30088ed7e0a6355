package past

import (
	"context"
	"io/fs"

	"github.com/exarch-go/exarch/internal/checkpoint"
	"github.com/exarch-go/exarch/internal/ready"
)

// BeforeTasks is the project as some tasks found it. What others have changed meanwhile is in both states.
func BeforeTasks(tracker *checkpoint.Tracker, taskIDs []string) Past {
	return func(ctx context.Context) (*Differences, error) {
		paths, err := tracker.Earlier(ctx, taskIDs)
		if err != nil {
			return nil, err
		}
		var list []Difference
		for _, earlier := range paths {
			if earlier.Was.Kind != checkpoint.Pipe {
				list = append(list, differenceOf(earlier))
			}
		}
		return &Differences{List: sorted(list)}, nil
	}
}

func differenceOf(earlier checkpoint.Earlier) Difference {
	edit := ready.Edit{Path: string(earlier.Path), Mode: earlier.Was.Mode.Perm(), Content: earlier.Content}
	switch earlier.Was.Kind {
	case "":
		edit.Remove = true
	case checkpoint.Dir:
		edit.Mode |= fs.ModeDir
	case checkpoint.Link:
		edit.Mode |= fs.ModeSymlink
	}
	return Difference{
		Edit:   edit,
		IsFile: earlier.Is.Kind == checkpoint.File || earlier.Is.Kind == checkpoint.Link,
		Output: earlier.Class == checkpoint.Output,
		Lost:   earlier.Lost,
	}
}
