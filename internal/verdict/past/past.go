// Package past says how a project differs from an earlier state of it, in a form from which a copy can be taken back
// there. That state is known from undo's checkpoints, from a commit, or else from tests that were put aside.
package past

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/exarch-go/exarch/internal/derived"
	"github.com/exarch-go/exarch/internal/nolinks"
	"github.com/exarch-go/exarch/internal/ready"
	"github.com/exarch-go/exarch/internal/walk"
)

// A Past is an earlier state of the project.
type Past func(context.Context) (*Differences, error)

// Differences are what has changed since an earlier state.
type Differences struct {
	// List has parents before their children.
	List []Difference
	// OnlyTests says that changes to other files are not known.
	OnlyTests bool
}

// A Difference is a path that has changed.
type Difference struct {
	// Edit puts back what was there.
	ready.Edit
	// IsFile says that a file or a link is there now.
	IsFile bool
	// Output says that the path is in an ignored tree which a tool fills.
	Output bool
	// Lost says why Edit cannot be made, if it cannot.
	Lost string
}

// WasFile reports whether a file or a link was there.
func (d Difference) WasFile() bool { return !d.Remove && !d.Mode.IsDir() }

// IsBuilt reports whether the path is build output, as against a source or an installed package.
func (d Difference) IsBuilt() bool { return d.Output && derived.PackageTree(d.Path) == "" }

// Earlier returns what the file held. It is nil if there was none.
func (d Difference) Earlier() ([]byte, error) {
	if d.Lost != "" {
		return nil, d.lostError()
	}
	if !d.WasFile() {
		return nil, nil
	}
	content := bytes.NewBuffer([]byte{})
	err := d.Content(content)
	return content.Bytes(), err
}

func (d Difference) lostError() error {
	return fmt.Errorf("the earlier %s is not known: %s", d.Path, d.Lost)
}

// Holding returns an edit that puts some content at the difference's path.
func (d Difference) Holding(content []byte) ready.Edit {
	mode := fs.FileMode(0o644)
	if d.WasFile() {
		mode = d.Mode.Perm()
	}
	return ready.Edit{Path: d.Path, Mode: mode, Content: writing(content)}
}

func writing(content []byte) func(io.Writer) error {
	return func(w io.Writer) error {
		_, err := w.Write(content)
		return err
	}
}

// Paths lists the files that have changed, but for build output.
func (d *Differences) Paths() (paths []string) {
	for _, difference := range d.List {
		if !difference.IsBuilt() && (difference.IsFile || difference.WasFile()) {
			paths = append(paths, difference.Path)
		}
	}
	return paths
}

// CameAndWent lists the source files that are new, and those that are gone.
func (d *Differences) CameAndWent() (added, removed []string) {
	for _, difference := range d.List {
		switch {
		case difference.Output || difference.IsFile == difference.WasFile():
		case difference.IsFile:
			added = append(added, difference.Path)
		default:
			removed = append(removed, difference.Path)
		}
	}
	return added, removed
}

var errOnlyTests = errors.New("there are no checkpoints, from which the earlier files could be rebuilt")

// Edits returns those that take a copy all the way back.
func (d *Differences) Edits() ([]ready.Edit, error) {
	if d.OnlyTests {
		return nil, errOnlyTests
	}
	return Edits(d.List)
}

// Edits returns those of some differences. Build output that is lost stays as it is, since a build renews it.
func Edits(differences []Difference) (edits []ready.Edit, err error) {
	removed := ""
	for _, d := range differences {
		switch {
		case removed != "" && strings.HasPrefix(d.Path, removed+"/"):
		case d.Lost != "" && d.IsBuilt():
		case d.Lost != "":
			return nil, d.lostError()
		case d.Remove:
			removed = d.Path
			edits = append(edits, d.Edit)
		default:
			edits = append(edits, d.Edit)
		}
	}
	return edits, nil
}

func sorted(list []Difference) []Difference {
	slices.SortStableFunc(list, func(a, b Difference) int { return walk.Compare(a.Path, b.Path) })
	return list
}

func isFileAt(root, file string) bool {
	info, err := nolinks.Lstat(filepath.Join(root, filepath.FromSlash(file)))
	return err == nil && !info.IsDir()
}
