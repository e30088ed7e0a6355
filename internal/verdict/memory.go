package verdict

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/internal/derived"
	"github.com/exarch-go/exarch/internal/filestamp"
	"github.com/exarch-go/exarch/internal/state"
	"github.com/exarch-go/exarch/internal/testrun"
	"github.com/exarch-go/exarch/internal/walk"
)

const (
	memoryVersion = 1
	// keepBaselines is short, since tests also depend on the date and on services, which no key can hold.
	keepBaselines = 24 * time.Hour
	// stampPatience is how long anything waits for a stamp of the project. That is enough for some thousands of files.
	stampPatience = 40 * time.Millisecond
	maxStamped    = 500_000
)

// volatileVariables differ from one terminal or session to the next, and are nothing to a test.
var volatileVariables = []string{
	"_", "OLDPWD", "PWD", "SHLVL", "COLUMNS", "LINES", "WINDOWID", "GPG_TTY", "SSH_TTY", "SSH_CLIENT", "SSH_CONNECTION",
	"EXARCH_SCRATCH", "TMPDIR",
	"TMUX_PANE", "TERM_SESSION_ID", "ITERM_SESSION_ID", "KITTY_WINDOW_ID", "WEZTERM_PANE", "XDG_SESSION_ID",
}

// A Memory keeps baselines between tasks and sessions. It is a cache, so it reports no failure. The zero Memory
// keeps nothing.
type Memory struct {
	// Dir is the project's own, and is out of the sandbox's reach.
	Dir string
	// Env is that of the verify commands, and Terms is anything else that bears on them, such as the grant.
	Env   []string
	Terms any
}

// MemoryDir returns where a project's baselines are kept, given exarch's cache.
func MemoryDir(cache, project string) string {
	return filepath.Join(cache, "baselines", state.Project(project).Key())
}

var errNoStamp = errors.New("the project cannot be stamped")

// key sums up all that a baseline depends on. It is "" if it cannot, or if isUnsettled says yes to any file.
func (m Memory) key(ctx context.Context, root string, isUnsettled func(file string, s filestamp.Stamp) bool) string {
	if m.Dir == "" {
		return ""
	}
	count := 0
	files := walk.StampSome(root, func(file string, isDir bool, stamp filestamp.Stamp) (bool, error) {
		count++
		switch isCache := derived.InCache(file); {
		case ctx.Err() != nil || count > maxStamped:
			return false, errNoStamp
		case isDir && isCache:
			return false, fs.SkipDir
		case isDir || isCache:
			return false, nil // a directory's stamp changes when a cache is made in it
		case isUnsettled != nil && isUnsettled(file, stamp):
			return false, errNoStamp
		}
		return true, nil
	})
	if files == "" {
		return ""
	}
	env := slices.DeleteFunc(slices.Sorted(slices.Values(m.Env)), func(pair string) bool {
		name, _, _ := strings.Cut(pair, "=")
		return slices.Contains(volatileVariables, name)
	})
	terms, _ := json.Marshal(m.Terms)
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q %s %v", files, env, terms, m.toolStamps()))
	return hex.EncodeToString(sum[:])
}

// toolStamps change when a program or a package is installed outside the project.
func (m Memory) toolStamps() (stamps []filestamp.Stamp) {
	for _, bin := range filepath.SplitList(grant.Getenv(m.Env, "PATH")) {
		libraries := filepath.Join(filepath.Dir(bin), "lib")
		dirs := append(state.Glob(libraries, "python3*/*-packages"), bin, filepath.Join(libraries, "node_modules"))
		for _, dir := range dirs {
			if info, err := os.Stat(dir); err == nil {
				stamps = append(stamps, filestamp.Of(info))
			}
		}
	}
	return stamps
}

// storedBaseline is the content of a baseline's file.
type storedBaseline struct {
	Version int `json:"version"`
	// Runs are by the SHA-256 of their commands, which may hold secrets.
	Runs map[string]storedRun `json:"runs"`
}

type storedRun struct {
	At     time.Time       `json:"at"`
	Status int             `json:"status"`
	Report *testrun.Report `json:"report"`
}

func (m Memory) file(key string) state.File {
	return state.File{Path: filepath.Join(m.Dir, key+".json"), Version: memoryVersion}
}

func commandKey(command string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(command))) }

// load returns the runs of some commands that are remembered under a key.
func (m Memory) load(key string, commands []string) map[string]*run {
	var stored storedBaseline
	runs := map[string]*run{}
	if m.file(key).Read(&stored) != nil {
		return runs
	}
	for _, command := range commands {
		known, found := stored.Runs[commandKey(command)]
		if found && known.Report != nil && time.Since(known.At) < keepBaselines {
			runs[command] = &run{command: command, at: known.At, Status: known.Status, Report: known.Report}
		}
	}
	return runs
}

// store keeps those of some runs that can be relied on, without the tests' output.
func (m Memory) store(key string, runs map[string]*run) {
	stored := storedBaseline{Version: memoryVersion, Runs: map[string]storedRun{}}
	for command, r := range runs {
		if r.handicap == "" && !r.wasStopped {
			stored.Runs[commandKey(command)] = storedRun{At: r.at, Status: r.Status, Report: withoutTexts(r.Report)}
		}
	}
	if key == "" || len(stored.Runs) == 0 {
		return
	}
	m.forgetOld()
	if encoded, err := json.Marshal(stored); err == nil && os.MkdirAll(m.Dir, 0o700) == nil {
		// A file that is torn does not parse, which costs only a run.
		os.WriteFile(m.file(key).Path, encoded, 0o600)
	}
}

func withoutTexts(report *testrun.Report) *testrun.Report {
	bare := *report
	bare.Tests = slices.Clone(report.Tests)
	for i := range bare.Tests {
		bare.Tests[i].Failure = ""
	}
	bare.Gaps = slices.Clone(report.Gaps)
	for i := range bare.Gaps {
		bare.Gaps[i].Detail = ""
	}
	return &bare
}

func (m Memory) forgetOld() {
	for _, file := range state.Glob(m.Dir, "*.json") {
		if info, err := os.Stat(file); err == nil && time.Since(info.ModTime()) > keepBaselines {
			os.Remove(file)
		}
	}
}

// remember keeps some runs in the project itself, as the baseline of a task that starts from the same files.
func (j *Judge) remember(runs map[string]*run, since time.Time) {
	// Whoever changed a source after the runs began, they may not have seen it.
	isUnsettled := func(file string, stamp filestamp.Stamp) bool {
		return stamp.Changed >= since.UnixNano() && !derived.InOutput(file)
	}
	j.remembering.finishWithin(0)
	j.remembering = startJob(func(ctx context.Context) {
		j.opts.Memory.store(j.opts.Memory.key(ctx, j.opts.Root, isUnsettled), runs)
	})
}
