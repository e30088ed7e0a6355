package workspace

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/internal/checkpoint"
	"github.com/exarch-go/exarch/internal/gitundo"
	"github.com/exarch-go/exarch/ral/value"
	"github.com/exarch-go/exarch/sandbox/world"
)

// atomicBlockKey is the key of a context's flag that says whether its atomically block is still running.
// It is a flag because a worker that the block starts can outlive the block.
type atomicBlockKey struct{}

// Exclusive reports whether a call is inside atomically, where no other agent can run.
func Exclusive(ctx context.Context) bool {
	running, _ := ctx.Value(atomicBlockKey{}).(*atomic.Bool)
	return running != nil && running.Load()
}

// atomically runs a block and, if that fails, puts back the files that it changed.
func (ws *Workspace) atomically(c call, block value.Value) (result value.Value, err error) {
	if !c.caller.Tracks() || isInCopy(c.Context()) {
		return nil, errors.New("there are no checkpoints here, so nothing could be put back; the block did not run")
	}
	nested := Exclusive(c.Context())
	var running atomic.Bool
	running.Store(true)
	defer running.Store(false)
	thread, release := c.Fork(context.WithValue(c.Context(), atomicBlockKey{}, &running), c.Streams())
	defer release()

	// What the block could not have written is someone else's change. The grant
	// would judge a path with a link in it by where that leads, which is not what changed.
	mayRestore := func(path string) bool {
		return grant.RealPath(path) != path || c.World().Permits(world.Effect{Kind: world.Write, Target: path}) == nil
	}
	undone, err := c.caller.checkpoints.Atomically(c.Context(), nested, mayRestore, func() (err error) {
		result, err = thread.Apply(block)
		return err
	})
	if undone != nil {
		c.Note(describeRollback(undone))
	} else if result == value.Bool(false) {
		c.Note("atomically: the block gave false, which is a value and no failure, so its changes stay")
	}
	return result, err
}

func describeRollback(undone *checkpoint.Outcome) string {
	var restored, left []string
	for _, step := range undone.Files() {
		if step.Left != "" {
			left = append(left, fmt.Sprintf("%s (%s)", step.Path, step.Left))
		} else {
			restored = append(restored, string(step.Path))
		}
	}
	for _, step := range undone.Git {
		if step.Left != "" {
			left = append(left, fmt.Sprintf("git: %s (%s)", step.Describe(), step.Left))
		}
	}
	if slices.ContainsFunc(undone.Git, func(step gitundo.Step) bool { return step.Left == "" }) {
		restored = append(restored, "git's branches and index")
	}

	text := "atomically: the block failed"
	if len(restored) == 0 && len(left) == 0 {
		return text + ", and had changed no file"
	}
	if len(restored) > 0 {
		text += ", so these are as they were before it: " + checkpoint.Some(restored)
	}
	if len(left) > 0 {
		text += "; not put back: " + checkpoint.Some(left)
	}
	return text
}
