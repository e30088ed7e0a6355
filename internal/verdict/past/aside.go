package past

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"sync"

	"github.com/exarch-go/exarch/internal/derived"
	"github.com/exarch-go/exarch/internal/filestamp"
	"github.com/exarch-go/exarch/internal/nolinks"
	"github.com/exarch-go/exarch/internal/ready"
	"github.com/exarch-go/exarch/internal/testrun/testfiles"
	"github.com/exarch-go/exarch/internal/walk"
	"github.com/exarch-go/exarch/sandbox/world"
)

const (
	maxLookedAt = 500_000   // files
	maxPutAside = 256 << 20 // bytes
	maxFileSize = 4 << 20
)

var errTooManyFiles = errors.New("there are no checkpoints, and too many files to keep track of the tests")

// An asideFile is one of the tests' files, as it was.
type asideFile struct {
	stamp   filestamp.Stamp
	mode    fs.FileMode
	content []byte // nil if there was no room for it
}

// PutTestsAside reads the files that bear on the tests, for a task that has no checkpoints.
// scripts names some that would not be taken for such.
func PutTestsAside(ctx context.Context, w world.World, root string, scripts []string) Past {
	before := map[string]asideFile{}
	room := int64(maxPutAside)
	err := visitTests(ctx, w, root, scripts, func(file walk.File, info fs.FileInfo) {
		aside := asideFile{stamp: filestamp.Of(info).Settled(), mode: info.Mode().Perm()}
		if info.Size() <= min(room, maxFileSize) {
			room -= info.Size()
			aside.content = nolinks.ReadStart(file.Path, maxFileSize+1)
		}
		before[file.Rel] = aside
	})
	return func(ctx context.Context) (*Differences, error) {
		if err != nil {
			return nil, err
		}
		return compareAside(ctx, w, root, scripts, before)
	}
}

func compareAside(
	ctx context.Context, w world.World, root string, scripts []string, before map[string]asideFile,
) (*Differences, error) {
	var list []Difference
	isThere := map[string]bool{}
	err := visitTests(ctx, w, root, scripts, func(file walk.File, info fs.FileInfo) {
		isThere[file.Rel] = true
		aside, wasThere := before[file.Rel]
		switch {
		case !wasThere:
			list = append(list, Difference{Edit: ready.Edit{Path: file.Rel, Remove: true}, IsFile: true})
		case aside.stamp == filestamp.Of(info):
		case aside.content == nil || !bytes.Equal(aside.content, nolinks.ReadStart(file.Path, maxFileSize+1)):
			list = append(list, aside.difference(file.Rel, true))
		}
	})
	for file, aside := range before {
		if !isThere[file] {
			list = append(list, aside.difference(file, isFileAt(root, file)))
		}
	}
	return &Differences{List: sorted(list), OnlyTests: true}, err
}

func (a asideFile) difference(file string, isThere bool) Difference {
	d := Difference{Edit: ready.Edit{Path: file, Mode: a.mode, Content: writing(a.content)}, IsFile: isThere}
	if a.content == nil {
		d.Lost = "there are no checkpoints, and it was too large to keep"
	}
	return d
}

// visitTests calls visit, from one goroutine at a time, for each file that is about tests in whole or in part.
func visitTests(
	ctx context.Context, w world.World, root string, scripts []string, visit func(walk.File, fs.FileInfo),
) error {
	var mu sync.Mutex
	count := 0
	err := walk.Files(ctx, w, root, walk.Options{Hidden: true}, func(file walk.File) error {
		mu.Lock()
		defer mu.Unlock()
		count++
		if count > maxLookedAt {
			return errTooManyFiles
		}
		isScript := slices.Contains(scripts, file.Rel)
		isAboutTests := isScript || testfiles.Of(file.Rel) != "" || testfiles.IsMixed(file.Rel)
		if !isAboutTests || derived.PackageTree(file.Rel) != "" {
			return nil
		}
		if info, err := nolinks.Lstat(file.Path); err == nil {
			visit(file, info)
		}
		return nil
	})
	if err != nil && !errors.Is(err, errTooManyFiles) {
		return fmt.Errorf("cannot list the tests: %w", err)
	}
	return err
}
