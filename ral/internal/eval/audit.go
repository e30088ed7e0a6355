package eval

import (
	"cmp"
	"io"
	"sync"
	"time"

	"github.com/exarch-go/exarch/ral/value"
	"github.com/exarch-go/exarch/sandbox/world"
)

// How much an audit keeps of each stream of a program, and of a written file.
const (
	auditedOutput = 1 << 20
	auditedFile   = 64 << 10
)

// A trail collects the observations of one audit.
type trail struct {
	outer   *trail
	mu      sync.Mutex
	entries []value.Value
}

// Audit runs body and returns the report of what it did. A failure that try
// would catch is only in the report; err is an exit or a stop.
func (t *Thread) Audit(body func() (value.Value, error)) (report value.Value, err error) {
	mine := &trail{outer: t.trail}
	t.trail = mine
	v, err := body()
	t.trail = mine.outer

	outcome := &value.Variant{Tag: "ok", Payload: cmp.Or[value.Value](v, value.Unit{})}
	if f, _ := err.(*Failure); f != nil && !f.isCleanExit() {
		outcome = &value.Variant{Tag: "err", Payload: f.Record()}
	}
	if Catchable(err) != nil {
		err = nil
	}
	return value.NewRecord(map[string]value.Value{"outcome": outcome, "trail": value.NewList(mine.list())}), err
}

// Observe adds to the trail of any audit that is running. The tag and its
// fields must be one of the alternatives of types.Observation.
func (t *Thread) Observe(tag string, fields map[string]value.Value) {
	t.observe(t.site, time.Now(), tag, fields)
}

func (t *Thread) observe(at *site, start time.Time, tag string, fields map[string]value.Value) {
	if t.trail == nil {
		return
	}
	principal := value.Tag("none")
	if user, set := t.Getenv("USER"); set {
		principal = value.Some(value.String(user))
	}
	entry := value.NewRecord(map[string]value.Value{
		"site":      at.record(),
		"start":     value.Int(start.UnixMicro()),
		"end":       value.Int(time.Now().UnixMicro()),
		"principal": principal,
		"what":      &value.Variant{Tag: tag, Payload: value.NewRecord(fields)},
	})
	for trail := t.trail; trail != nil; trail = trail.outer {
		trail.add(entry)
	}
}

func (t *Thread) observeDenial(at *site, denial *world.Denial) {
	resource := "deputy"
	switch denial.Effect.Kind {
	case world.Exec:
		resource = "exec"
	case world.Read, world.Write, world.Chdir:
		resource = "fs"
	}
	t.observe(at, time.Now(), "check", map[string]value.Value{
		"resource": value.Tag(resource),
		"decision": value.Tag("denied"),
		"fields": value.NewRecord(map[string]value.Value{
			"target": value.String(denial.Effect.Target),
			"reason": value.String(denial.Message),
		}),
	})
}

// observeCommand copies a program's output, if an audit is running. Call finish when it has ended.
func (t *Thread) observeCommand(cmd *world.Command, origin string) (finish func(error)) {
	if t.trail == nil {
		return func(error) {}
	}
	at := t.site
	start := time.Now()
	stdout := NewBuffer(auditedOutput, nil)
	stderr := NewBuffer(auditedOutput, nil)
	if sameWriter(cmd.Stdout, cmd.Stderr) {
		cmd.Stdout = io.MultiWriter(cmd.Stdout, stdout)
		cmd.Stderr = cmd.Stdout
	} else {
		cmd.Stdout = io.MultiWriter(cmd.Stdout, stdout)
		cmd.Stderr = io.MultiWriter(cmd.Stderr, stderr)
	}
	return func(err error) {
		f, _ := err.(*Failure)
		if f == nil && err != nil {
			return // a denial has an entry of its own
		}
		status := 0
		problem := value.Tag("none")
		if f != nil {
			status = f.Status
			problem = value.Some(value.String(f.Message))
		}
		t.observe(at, start, "command", map[string]value.Value{
			"argv":         value.Strings(cmd.Argv),
			"status":       value.Int(status),
			"origin":       value.Tag(origin),
			"error":        problem,
			"stdout":       value.Bytes(stdout.String()),
			"stdout-total": value.Int(stdout.written()),
			"stderr":       value.Bytes(stderr.String()),
			"stderr-total": value.Int(stderr.written()),
		})
	}
}

// observeWrite notes what a file holds, if an audit is running. Call finish with the write's outcome.
func (t *Thread) observeWrite(at *site, path string, mode world.WriteMode) (finish func(outcome string)) {
	if t.trail == nil {
		return func(string) {}
	}
	start := time.Now()
	old := t.smallFileContent(path)
	return func(outcome string) {
		written := value.Tag("none")
		if outcome == "committed" {
			written = t.smallFileContent(path)
		}
		t.observe(at, start, "write", map[string]value.Value{
			"path":      value.String(path),
			"outcome":   value.Tag(outcome),
			"old-bytes": old,
			"new-bytes": written,
			"mode":      writeModeTag(mode),
		})
	}
}

func writeModeTag(mode world.WriteMode) *value.Variant {
	switch mode {
	case world.Replace:
		return value.Tag("write")
	case world.Append:
		return value.Tag("append")
	}
	return value.Tag("stream")
}

// smallFileContent returns `some content of a small regular file that may be read, and otherwise `none.
func (t *Thread) smallFileContent(path string) *value.Variant {
	none := value.Tag("none")
	if t.world.Permits(world.Effect{Kind: world.Read, Target: path}) != nil {
		return none
	}
	info, err := t.world.Stat(path)
	if err != nil || !info.Mode().IsRegular() || info.Size() > auditedFile {
		return none
	}
	file, err := t.world.Open(t.ctx, path)
	if err != nil {
		return none
	}
	defer file.Close()
	content, err := io.ReadAll(io.LimitReader(file, auditedFile))
	if err != nil {
		return none
	}
	return value.Some(value.Bytes(content))
}

func (tr *trail) add(entry value.Value) {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	tr.entries = append(tr.entries, entry)
}

func (tr *trail) list() []value.Value {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	return tr.entries
}
