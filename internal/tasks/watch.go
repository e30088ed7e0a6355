package tasks

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/exarch-go/exarch/internal/pause"
	"github.com/exarch-go/exarch/internal/state"
)

// To watch all of a user's tasks without reading those of the past, each that has had a host of late is named in one
// folder, by a file that holds the path of its own.

const (
	watchPoll = 250 * time.Millisecond
	// keepRecent is how long an ended task stays in that folder, at least.
	keepRecent = 10 * time.Minute
)

func recentDir(dirs state.Dirs) string { return filepath.Join(root(dirs), "recent") }

// Announce has Watch follow a task, and forgets those that ended a while ago.
func Announce(dirs state.Dirs, folder Folder) error {
	for _, path := range state.Glob(recentDir(dirs), "*") {
		if info, err := os.Stat(path); err != nil || time.Since(info.ModTime()) < keepRecent {
			continue
		}
		other := recentFolder(path)
		if status, _ := other.Stored(); !other.IsHeld() && time.Since(status.Changed) > keepRecent {
			os.Remove(path)
		}
	}
	if err := os.MkdirAll(recentDir(dirs), 0o700); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(recentDir(dirs), folder.ID), []byte(folder.Private), 0o600)
}

// recentFolder returns enough of a folder to read its status.
func recentFolder(path string) Folder {
	private, _ := os.ReadFile(path)
	if len(private) == 0 {
		return Folder{Private: path} // it is being written, and no status is found there
	}
	return Folder{Private: string(private)}
}

// Watch calls show with each active task in any project, and then with each task whose state changes, until ctx ends.
// A landing may be shown late. An active task that is dropped is shown as stopped, and then never again.
func Watch(ctx context.Context, dirs state.Dirs, show func(Status)) {
	began := time.Now()
	shown := map[string]Status{}
	awaitHost := newDoorbell(ctx, recentDir(dirs))
	for {
		anyHasHost := false
		for _, path := range state.Glob(recentDir(dirs), "*") {
			status, err := recentFolder(path).Status()
			if last := shown[filepath.Base(path)]; errors.Is(err, fs.ErrNotExist) && last.State.IsActive() {
				status, err = last, nil
				status.Interrupt()
			}
			if err != nil {
				continue
			}
			anyHasHost = anyHasHost || status.needsHost()
			last, wasSeen := shown[status.ID]
			shown[status.ID] = status
			isNews := status.State != last.State || !status.Ended.Equal(last.Ended)
			if !wasSeen {
				isNews = status.State.IsActive() || status.Ended.After(began)
			}
			if isNews {
				show(status)
			}
		}
		if !anyHasHost {
			awaitHost() // so that a terminal with no tasks is wholly idle
		}
		if pause.For(ctx, watchPoll) != nil {
			return
		}
	}
}
