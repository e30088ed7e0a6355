// Package tasks keeps what is known of background tasks between processes. It knows nothing of sessions.
//
// Each task has a [Folder]. Whoever holds the folder's lease alone may change its [Status] or its files: the process
// that hosts the task, or one that lands or drops it. Anybody may read the status, and add to the [Inbox].
// The kernel ends a lease with its process, so no daemon is needed to tell which tasks are alive.
package tasks

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/exarch-go/exarch/internal/state"
)

// A Store has one project's tasks.
type Store struct {
	Dirs state.Dirs
	// Project is the real path of the project's root.
	Project string
}

// root has the tasks of all projects, and what they share.
func root(dirs state.Dirs) string { return filepath.Join(dirs.State, "tasks") }

// Dir has a folder for each task. A name in it that starts with a dot is free for what the tasks share.
func (s Store) Dir() string { return filepath.Join(root(s.Dirs), state.Project(s.Project).Key()) }

// Folder says where a task is kept, whether or not there is such a task.
func (s Store) Folder(id string) Folder { return s.folderIn(s.Dir(), id) }

func (s Store) folderIn(dir, id string) Folder {
	return Folder{
		ID:      id,
		Project: s.Project,
		Private: filepath.Join(dir, id),
		Work:    filepath.Join(s.Dirs.Data, "tasks", id),
	}
}

// Folders returns all the project's, those of tasks that are only being started included.
func (s Store) Folders() ([]Folder, error) {
	dir := s.Dir()
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var folders []Folder
	for _, entry := range entries {
		if entry.IsDir() && !strings.HasPrefix(entry.Name(), ".") {
			folders = append(folders, s.folderIn(dir, entry.Name()))
		}
	}
	return folders, nil
}

// List returns the tasks, the oldest first. One whose status cannot be read is listed as failed, with the reason.
func (s Store) List() ([]Status, error) {
	folders, err := s.Folders()
	return statusesOf(folders), err
}

// ListEverywhere is List for all of a user's projects.
func ListEverywhere(dirs state.Dirs) []Status {
	var folders []Folder
	for _, file := range state.Glob(root(dirs), "*/*/"+statusName) {
		private := filepath.Dir(file)
		folders = append(folders, Folder{ID: filepath.Base(private), Private: private})
	}
	return statusesOf(folders)
}

func statusesOf(folders []Folder) []Status {
	const perGoroutine = 100
	statuses := make([]Status, len(folders))
	var reading sync.WaitGroup
	for start := 0; start < len(folders); start += perGoroutine {
		reading.Go(func() {
			for i := start; i < min(start+perGoroutine, len(folders)); i++ {
				statuses[i] = listed(folders[i])
			}
		})
	}
	reading.Wait()
	statuses = slices.DeleteFunc(statuses, func(s Status) bool { return s.ID == "" })
	slices.SortFunc(statuses, func(a, b Status) int {
		return cmp.Or(a.Started.Compare(b.Started), strings.Compare(a.ID, b.ID))
	})
	rankAttempts(statuses)
	return statuses
}

// listed returns the zero Status for a task that has none yet.
func listed(folder Folder) Status {
	status, err := folder.Status()
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return Status{ID: folder.ID, Project: folder.Project, State: Failed, Error: err.Error()}
	}
	return status
}

// Find returns the task that has an id or a name, or else the only one whose id starts or ends with the word.
// Of several with one name, it is the newest.
func (s Store) Find(word string) (Folder, error) {
	if word == "" {
		return Folder{}, errors.New("the task's id is empty; 'exarch ps' lists the tasks")
	}
	if word == filepath.Base(word) && !strings.HasPrefix(word, ".") && state.Exists(s.Folder(word).statusFile().Path) {
		return s.Folder(word), nil
	}
	statuses, err := s.List()
	if err != nil {
		return Folder{}, err
	}
	matches := named(statuses, word)
	if len(matches) == 0 {
		return s.findElsewhere(word)
	}
	if len(matches) > 1 {
		return Folder{}, fmt.Errorf("%d tasks match %q; give more of the id", len(matches), word)
	}
	return s.Folder(matches[0].ID), nil
}

// named returns the newest task that has a name, or else all whose ids start or end with it.
func named(statuses []Status, word string) (matches []Status) {
	for _, status := range slices.Backward(statuses) {
		if status.Name == word {
			return []Status{status}
		}
		if strings.HasPrefix(status.ID, word) || strings.HasSuffix(status.ID, word) {
			matches = append(matches, status)
		}
	}
	return matches
}

// findElsewhere finds a task by its id if its project has been moved or removed, since no command can be run there.
func (s Store) findElsewhere(word string) (Folder, error) {
	matches := named(ListEverywhere(s.Dirs), word)
	if len(matches) != 1 || matches[0].Project == "" {
		return Folder{}, fmt.Errorf("this project has no task %q; 'exarch ps' lists its tasks", word)
	}
	task := matches[0]
	if state.Exists(task.Project) || task.Name == word {
		return Folder{}, fmt.Errorf("the task %s belongs to %s; run the command there", task.ID, task.Project)
	}
	return Store{Dirs: s.Dirs, Project: task.Project}.Folder(task.ID), nil
}

// Abandoned returns the folders of starts that were killed before their task had a status. They hold no work.
func (s Store) Abandoned() (abandoned []Folder) {
	const longestStart = time.Hour
	folders, _ := s.Folders()
	for _, folder := range folders {
		if state.Exists(folder.statusFile().Path) {
			continue
		}
		if info, err := os.Stat(folder.Private); err == nil && time.Since(info.ModTime()) > longestStart {
			abandoned = append(abandoned, folder)
		}
	}
	return abandoned
}
