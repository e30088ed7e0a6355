package hook

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/exarch-go/exarch/internal/tailbuf"
	"github.com/exarch-go/exarch/ral/diag"
	"github.com/exarch-go/exarch/sandbox/world"
)

const (
	// maxOutput is how much of a hook's output is read. One that echoes its input must fit.
	maxOutput = 4 * maxContent
	// maxWords is how many bytes of a hook's words are passed on.
	maxWords = 10_000

	projectVariable = "CLAUDE_PROJECT_DIR"
)

// inHookKey marks the context of a hook's program.
type inHookKey struct{}

func (s *Set) projectOf(o occasion) string { return cmp.Or(o.project, s.Project) }

// run runs one hook to its end.
func (s *Set) run(ctx context.Context, h Hook, o occasion) reply {
	limited, cancel := context.WithTimeout(context.WithValue(ctx, inHookKey{}, true), h.timeout())
	defer cancel()
	stdout := tailbuf.NewWithHead(maxOutput, 0)
	stderr := tailbuf.New(maxOutput)
	project := s.projectOf(o)
	cmd := world.Command{Dir: project, Env: s.Env, Stdout: stdout, Stderr: stderr}
	exit, err := s.start(limited, h, cmd, s.input(limited, o))

	failure := reply{hook: h}
	switch {
	case ctx.Err() != nil:
		failure.failure = errors.New("it was stopped before it had finished")
		return failure
	case limited.Err() != nil:
		failure.failure = fmt.Errorf("it did not finish in %v; `timeout` gives it longer", h.timeout())
		return failure
	case err != nil:
		failure.failure = fmt.Errorf("it did not start: %w", err)
		return failure
	case stdout.Written() > maxOutput:
		failure.failure = fmt.Errorf("it printed more than %d MiB", maxOutput>>20)
		return failure
	}

	r := readReply(h, exit.Code, stdout.String(), stderr.String())
	if r.failure != nil {
		words := append([]string{s.shorten(r.failure.Error())}, exit.Notes...)
		r.failure = errors.New(strings.Join(words, "\n"))
	}
	for _, words := range []*string{&r.reason, &r.haltReason, &r.context, &r.message} {
		*words = s.shorten(*words)
	}
	return r
}

// shorten redacts first, since half of a secret would not be recognised.
func (s *Set) shorten(words string) string {
	if words == "" {
		return ""
	}
	return diag.Clip(strings.ToValidUTF8(s.Redact(words), "\uFFFD"), maxWords)
}

// start prefers bash, because commands that were written on a Mac, whose sh is bash, depend on it.
func (s *Set) start(ctx context.Context, h Hook, cmd world.Command, input []byte) (world.Exit, error) {
	variables := []string{projectVariable + "=" + cmd.Dir, "EXARCH_PROJECT_DIR=" + cmd.Dir}
	run := func(argv ...string) (world.Exit, error) {
		cmd.Argv = argv
		cmd.Stdin = bytes.NewReader(input)
		if h.Outside {
			cmd.Env = variables
			return s.Host.RunAsUser(ctx, cmd)
		}
		cmd.Env = slices.Concat(slices.DeleteFunc(slices.Clone(s.Env), namesProject), variables)
		return s.Host.Run(ctx, cmd)
	}
	if h.Args != nil {
		return run(h.argv(cmd.Dir)...)
	}
	exit, err := run("bash", "-c", h.Command)
	if errors.Is(err, world.ErrNotFound) {
		return run("sh", "-c", h.Command)
	}
	return exit, err
}

func namesProject(pair string) bool {
	name, _, _ := strings.Cut(pair, "=")
	return name == projectVariable || name == "EXARCH_PROJECT_DIR"
}

// argv is for a hook that uses no shell, in which the project's variable is replaced as plain text.
func (h Hook) argv(project string) (argv []string) {
	for _, word := range append([]string{h.Command}, h.Args...) {
		argv = append(argv, strings.ReplaceAll(word, "${"+projectVariable+"}", project))
	}
	return argv
}

// input is the JSON that a hook reads.
func (s *Set) input(ctx context.Context, o occasion) []byte {
	fields := map[string]any{
		"session_id":      s.Session,
		"transcript_path": s.transcript.save(ctx, s.Host),
		"cwd":             s.projectOf(o),
		"permission_mode": "default",
		"hook_event_name": o.event,
	}
	maps.Copy(fields, o.fields)
	return encode(fields)
}

// encode leaves <, > and & as they are, for the scripts that search their input as text.
func encode(v any) []byte {
	var line bytes.Buffer
	encoder := json.NewEncoder(&line)
	encoder.SetEscapeHTML(false)
	encoder.Encode(v) // it is only ever given what JSON can hold
	return line.Bytes()
}
