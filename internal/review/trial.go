package review

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/internal/ready"
	"github.com/exarch-go/exarch/internal/runner"
	"github.com/exarch-go/exarch/internal/runner/present"
	"github.com/exarch-go/exarch/internal/verdict/past"
	"github.com/exarch-go/exarch/ral"
	"github.com/exarch-go/exarch/ral/value"
	"github.com/exarch-go/exarch/sandbox/world"
)

// That a program fails shows nothing, since any program can. So this file runs a finding's program three times,
// each in a new copy: on the changed code, on a control that differs from it in a known way, and on the changed code
// again. Only fail, pass, fail ties the failure to that difference, and not to chance or to what a run left behind.

const (
	trialTimeout = 5 * time.Minute
	// maxOutput is how many bytes of a run's output are kept.
	maxOutput = 4000
)

// textTools only look at files or move them about. A program that runs no other has not run the project's code.
var textTools = strings.Fields(`grep egrep rg cat head tail sed awk cut tr sort uniq wc diff cmp test [ ls find stat
	git mkdir cp mv rm touch chmod tee printf echo true false sleep`)

// An experiment is a program, and the control for it.
type experiment struct {
	program string
	control string
	// These are set if the control is a fix.
	file           string
	line, lastLine int
	fix            string
}

func experimentOf(f *event.Finding, program string) experiment {
	if f.Fix == nil {
		return experiment{program: program, control: event.ControlBase}
	}
	return experiment{
		program: program, control: event.ControlFixed, file: f.File, line: f.Line, lastLine: f.LastLine, fix: *f.Fix,
	}
}

// An outcome is what an experiment showed.
type outcome struct {
	reproduced bool
	words      string
	// output is from the changed code. controlOutput is from the control, if the program failed there.
	output, controlOutput string
}

func (o outcome) forModel() string {
	text := "Not reproduced. "
	if o.reproduced {
		text = "Reproduced. "
	}
	text += o.words + "\nOn the changed code:\n" + o.output
	if o.controlOutput != "" {
		text += "\nOn the other:\n" + o.controlOutput
	}
	return text
}

// outcomeOf conducts an experiment, unless that has been done.
func (r *Review) outcomeOf(call *ral.Call, e experiment) (outcome, error) {
	// A reader must be able to see all that the program does.
	if strings.Contains(e.program, filepath.Dir(r.opts.World.TempDir())) {
		return outcome{}, ral.Errorf("the program must stand alone").WithHelp("have it write the files that it needs")
	}
	resume := r.host.PauseClocks()
	defer resume()
	r.trying.Lock()
	defer r.trying.Unlock()
	if known, ok := r.trials[e]; ok {
		return known, nil
	}
	seen, err := r.conduct(call.Context(), e)
	if err == nil {
		r.trials[e] = seen
	}
	return seen, err
}

func (r *Review) conduct(ctx context.Context, e experiment) (seen outcome, err error) {
	edits, where, err := r.controlOf(ctx, e)
	if err != nil {
		return seen, err
	}
	first, err := r.run(ctx, e.program, nil)
	seen.output = first.output
	seen.words = first.whyNoEvidence()
	if err != nil || seen.words != "" {
		return seen, err
	}

	control, err := r.run(ctx, e.program, edits)
	if err != nil || control.status != 0 {
		seen.words = "The program fails on the changed code, but also " + where + "."
		seen.controlOutput = control.output
		return seen, err
	}

	second, err := r.run(ctx, e.program, nil)
	if err != nil || second.whyNoEvidence() != "" {
		seen.words = "The program failed on the changed code, but not a second time."
		return seen, err
	}
	seen.reproduced = true
	seen.words = "The program fails on the changed code, twice, and passes " + where + "."
	return seen, nil
}

// controlOf returns the edits that turn a copy into an experiment's control, and words for that.
func (r *Review) controlOf(ctx context.Context, e experiment) (edits []ready.Edit, where string, err error) {
	if e.control == event.ControlBase {
		differences, err := past.SinceCommit(r.git, r.opts.Root, r.Base)(ctx)
		if err != nil {
			return nil, "", err
		}
		edits, err = differences.Edits()
		return edits, fmt.Sprintf("on the code of %.12s", r.Base), err
	}

	content, mode, err := r.read(ctx, e.file)
	lines := slices.Collect(strings.Lines(string(content)))
	if err != nil || !mode.IsRegular() || bytes.Contains(content, []byte{0}) || e.lastLine > len(lines) {
		return nil, "", ral.Errorf("a fix cannot be tried in %s", e.file).WithHelp("leave the fix out")
	}
	fix := e.fix
	if fix != "" && !strings.HasSuffix(fix, "\n") {
		fix += "\n"
	}
	if strings.HasSuffix(lines[e.line-1], "\r\n") && !strings.Contains(fix, "\r") {
		fix = strings.ReplaceAll(fix, "\n", "\r\n")
	}
	fixed := slices.Replace(lines, e.line-1, e.lastLine, fix)
	write := func(w io.Writer) error {
		_, err := io.WriteString(w, strings.Join(fixed, ""))
		return err
	}
	return []ready.Edit{{Path: e.file, Mode: mode.Perm(), Content: write}}, "with the fix", nil
}

// A run is how a program ended in one copy.
type run struct {
	status int
	output string
	// ranCode says that it started a program other than the textTools.
	ranCode  bool
	timedOut bool
	// wasHindered says that the copy lacked files, or kept the program from something outside it.
	wasHindered bool
}

// whyNoEvidence is "" if a run on the changed code failed in a way that may show a fault.
func (r run) whyNoEvidence() string {
	switch {
	case r.status == 0:
		return "The program passes on the changed code."
	case r.timedOut:
		return fmt.Sprintf("The program did not end in %v.", trialTimeout)
	case !r.ranCode:
		return "The program fails without running any of the project's code."
	case r.wasHindered:
		return "The program fails, but its copy of the project lacked something."
	}
	return ""
}

// run runs a program in a new copy, in a shell that has nothing of the reviewer's.
func (r *Review) run(ctx context.Context, program string, edits []ready.Edit) (run, error) {
	stage, err := r.opts.Stager.Open(ctx, ready.StageRequest{
		World: r.opts.World,
		Env:   r.opts.Env,
		Edits: func() ([]ready.Edit, error) { return edits, nil },
	})
	if err != nil {
		return run{}, err
	}
	defer stage.Close()
	options := ral.Options{World: stage.World, Dir: stage.Root, Env: stage.Env}
	runner.FitToWorld(&options, stage.World)
	shell := ral.New(options)
	defer shell.Close()

	limited, cancel := context.WithTimeout(ctx, trialTimeout)
	defer cancel()
	output := present.NewOutput(r.opts.World)
	output.Flooded = cancel
	unit := ral.Unit{Name: "trial.ral", Source: program, Stdout: output, Stderr: output, Audit: true}
	result := shell.Run(limited, unit)
	text := strings.TrimSpace(output.Text(maxOutput, r.host.Log.Gate().Text))
	if ctx.Err() != nil {
		return run{}, context.Cause(ctx)
	}
	if result.Refused {
		return run{}, errors.Join(errors.New("the program is not valid ral"), result.Err)
	}
	if text == "" && result.Err != nil {
		text = result.Err.Error()
	}
	if result.Value == value.Bool(false) {
		result.Status = 1
	}
	return run{
		status:      result.Status,
		output:      text,
		ranCode:     ranCode(result.Report),
		timedOut:    limited.Err() != nil,
		wasHindered: len(stage.Gaps) > 0 || stage.TriedToLeave(),
	}, nil
}

// ranCode looks through what `audit` would give for a program that was started, and is none of the textTools.
func ranCode(audit value.Value) bool {
	report, ok := audit.(*value.Map)
	if !ok {
		return false
	}
	for _, entry := range value.Field[*value.List](report, "trail").All() {
		what := value.Field[*value.Variant](entry.(*value.Map), "what")
		if what.Tag != "command" {
			continue
		}
		command := what.Payload.(*value.Map)
		name := filepath.Base(value.Field[*value.List](command, "argv").Strings()[0])
		status := value.Field[value.Int](command, "status")
		isExternal := value.Field[*value.Variant](command, "origin").Tag == "external"
		if isExternal && !world.DidNotStart(int(status)) && !slices.Contains(textTools, name) {
			return true
		}
	}
	return false
}
