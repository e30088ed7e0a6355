package verdict

import (
	"context"
	"io"
	"path/filepath"
	"slices"

	"github.com/exarch-go/exarch/internal/ready"
	"github.com/exarch-go/exarch/internal/verdict/past"
)

// This file judges changes that the project does not have yet. What would run in the project runs in a copy that has
// them, and the project as it is serves as the baseline.

// An edited is that copy.
type edited struct {
	stage *ready.Stage
	edits []ready.Edit
}

// A Change is the edit that gives a file a new version, and the one that gives it the project's.
type Change struct{ Forward, Back ready.Edit }

// VerifyChanges judges what some changes, in order of path, would make of the project. It changes nothing there.
// Installed brings the packages that they need.
func (j *Judge) VerifyChanges(ctx context.Context, changes []Change, installed []ready.Edit) (*Result, error) {
	var edits []ready.Edit
	differences := &past.Differences{}
	for _, c := range changes {
		edits = append(edits, c.Forward)
		differences.List = append(differences.List, past.Difference{Edit: c.Back, IsFile: !c.Forward.Remove})
	}
	edits = append(edits, installed...)
	request := j.request()
	request.Edits = func() ([]ready.Edit, error) { return edits, nil }
	stage, err := j.opts.Stager.Open(ctx, request)
	if err != nil {
		return nil, err
	}
	defer stage.Close()

	opts := j.opts
	opts.Root = stage.HostRoot
	opts.Checkpoints = nil
	opts.Memory = Memory{}
	judge := New(opts, j.runner)
	defer judge.Close()
	judge.edited = &edited{stage: stage, edits: edits}

	s := &start{baseline: judge.newBaseline()}
	s.past = func(context.Context) (*past.Differences, error) { return differences, nil }
	s.baseline.past = s.past
	defer s.baseline.stop()
	return judge.verify(ctx, s)
}

// subject returns the copy that is judged, or nil if that is the project itself.
func (e *edited) subject() *ready.Stage {
	if e == nil {
		return nil
	}
	return e.stage
}

// followedBy returns what makes a new copy into the one that is judged, and then makes some more edits.
func (e *edited) followedBy(edits []ready.Edit) []ready.Edit {
	if e == nil {
		return edits
	}
	return slices.Concat(e.edits, edits)
}

// read returns nil unless the copy has a file at the path.
func (e *edited) read(file string, limit int64) []byte {
	path := filepath.Join(e.stage.Root, filepath.FromSlash(file))
	if info, err := e.stage.World.Lstat(path); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	opened, err := e.stage.World.Open(context.Background(), path)
	if err != nil {
		return nil
	}
	defer opened.Close()
	content, _ := io.ReadAll(io.LimitReader(opened, limit))
	return content
}
