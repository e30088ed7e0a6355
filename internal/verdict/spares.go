package verdict

import (
	"context"
	"io/fs"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/exarch-go/exarch/internal/checkpoint"
	"github.com/exarch-go/exarch/internal/derived"
	"github.com/exarch-go/exarch/internal/filestamp"
	"github.com/exarch-go/exarch/internal/ready"
	"github.com/exarch-go/exarch/internal/state"
	"github.com/exarch-go/exarch/internal/verdict/past"
	"github.com/exarch-go/exarch/internal/walk"
)

// spares are sealed copies for the sides, opened before a verification. They may be nil.
type spares struct {
	judge  *Judge
	stages []spare

	// These describe the project just before it was copied.
	at                time.Time
	version           checkpoint.Version
	repository, files string
}

// A spare is one side's copy. Its stage is nil if that could not be opened.
type spare struct {
	side  side
	stage *ready.Stage
}

// planSpares notes the state of the project, and returns the sides that are worth opening.
func (j *Judge) planSpares(ctx context.Context, earlier past.Past) (*spares, []side) {
	s := &spares{judge: j, at: time.Now(), version: j.version(), repository: j.stampRepository(ctx)}
	differences, err := earlier(ctx)
	if err != nil {
		return s, nil
	}
	sides := j.sealedSides(differences, nil)
	if len(sides) == 0 {
		return s, nil
	}
	s.files = s.stampFiles(ctx)
	if s.files == "" || s.repository == "" {
		return s, nil // there would be no telling whether they are stale
	}
	return s, sides
}

func (s *spares) open(ctx context.Context, sides []side) {
	s.stages = make([]spare, len(sides))
	var opening sync.WaitGroup
	for i, wanted := range sides {
		opening.Go(func() {
			stage, _ := s.judge.openSide(ctx, wanted, true) // the verification will try again
			s.stages[i] = spare{side: wanted, stage: stage}
		})
	}
	opening.Wait()
}

// stageFor returns nil if there is none.
func (s *spares) stageFor(wanted side) *ready.Stage {
	if s == nil {
		return nil
	}
	for _, c := range s.stages {
		if c.side.extra == wanted.extra && c.side.covers(wanted.edits) {
			return c.stage
		}
	}
	return nil
}

func (s *spares) close() {
	if s == nil {
		return
	}
	for _, c := range s.stages {
		if c.stage != nil {
			c.stage.Close()
		}
	}
}

// isCurrent is the quick half of the check. It sees what the agents have done, but not the user's edits.
func (s *spares) isCurrent(ctx context.Context) bool {
	return s != nil && s.judge.version() == s.version && s.judge.stampRepository(ctx) == s.repository
}

// isUntouched is the other half, which looks at every file.
func (s *spares) isUntouched(ctx context.Context) bool {
	return s.files != "" && s.stampFiles(ctx) == s.files
}

// stampFiles sums up the project, less the tools' caches. It returns "" at the first file newer than the spares.
func (s *spares) stampFiles(ctx context.Context) string {
	// Only a directory's name counts, since its stamp changes when a cache is made in it.
	var dirs strings.Builder
	files := walk.StampSome(s.judge.opts.Root, func(file string, isDir bool, stamp filestamp.Stamp) (bool, error) {
		switch isCache := derived.InCache(file); {
		case ctx.Err() != nil:
			return false, errNoStamp
		case isDir && isCache:
			return false, fs.SkipDir
		case isDir:
			dirs.WriteString(file + "\x00")
			return false, nil
		case isCache:
			return false, nil
		case stamp.Changed > s.at.Add(-stamp.Tick()).UnixNano():
			return false, errNoStamp
		}
		return true, nil
	})
	if files == "" {
		return ""
	}
	return files + dirs.String()
}

// stampRepository sums up the index, the branches and the like, which a copy has too. It is "" if it cannot.
func (j *Judge) stampRepository(ctx context.Context) string {
	isOwn := func(file string, isDir bool, _ filestamp.Stamp) (bool, error) {
		if isDir && slices.Contains([]string{"objects", "worktrees", "lfs", "annex"}, path.Base(file)) {
			return false, fs.SkipDir
		}
		return !isDir, ctx.Err()
	}
	stamps := "git"
	for _, dir := range j.runner.World().Frame.GitDirs {
		stamp := walk.StampSome(dir, isOwn)
		if stamp == "" && state.Exists(dir) {
			return ""
		}
		stamps += stamp
	}
	return stamps
}
