package agent

import (
	"errors"

	"github.com/exarch-go/exarch/internal/ready"
	"github.com/exarch-go/exarch/internal/runner"
	"github.com/exarch-go/exarch/internal/verdict"
	"github.com/exarch-go/exarch/internal/workspace"
	"github.com/exarch-go/exarch/ral"
	"github.com/exarch-go/exarch/ral/value"
)

// This file is the ral functions verify and baseline.

func verifyFunction() ral.Function {
	return ral.Function{
		Name: "verify",
		Run:  runVerify,
		Type: "[status: String, new_failures: [String], already_failing: [String], fixed: [String], " +
			"flaky: [String], tests_changed: [String], new_tests: [[name: String, failed_before: Opt Bool]], " +
			"doubts: [String], output: String]",
		Doc: "verify: run the user's verification now, and compare each test with how the task found it. " +
			"status is passed, failed, no_new_failures or needs_review; output is that of the command that failed. " +
			"If nothing changes afterwards, it is not run again when you finish. Its time is not the call's.",
	}
}

func baselineFunction() ral.Function {
	return ral.Function{
		Name: "baseline",
		Run:  runBaseline,
		Type: "{g a} -> g a",
		Doc: "baseline { … }: run a block in a private copy of the project as the task found it, " +
			"with its installed packages. What the block writes there is thrown away. " +
			"Use relative paths: the copy may or may not be at the project's own path.",
	}
}

func runVerify(call *ral.Call, _ []value.Value) (value.Value, error) {
	c, err := callerOf(call)
	if err != nil {
		return nil, err
	}
	a := c.agent
	t := a.node.currentTask()
	switch {
	case len(a.team.opts.Verdict.Commands) == 0:
		return nil, errors.New("the user has given no verify commands; run the tests yourself")
	case !a.isRoot():
		return nil, errors.New("only the root agent's work is verified; run the tests yourself")
	case len(c.blocks) > 0:
		return nil, errors.New("verify needs the session's whole grant, so not in plan mode or a grant block")
	case t == nil || !runner.InCall(call.Context()):
		return nil, errors.New("verify cannot run in a worker, since the files must hold still")
	}

	restartClock := a.runner.Clock.Pause()
	defer restartClock()
	a.runner.RecordChanges(true)
	result, err := t.verifier.run(call.Context())
	if err != nil {
		return nil, err
	}
	t.verifier.takeNews(result)
	call.Tell("verification: " + result.Status)
	return resultValue(result), nil
}

func resultValue(result *verdict.Result) value.Value {
	var newTests []value.Value
	for _, test := range result.NewTests {
		failedBefore := value.Tag("none")
		if test.FailedBefore != nil {
			failedBefore = value.Some(value.Bool(*test.FailedBefore))
		}
		fields := map[string]value.Value{"name": value.String(test.Name), "failed_before": failedBefore}
		newTests = append(newTests, value.NewRecord(fields))
	}
	output := ""
	if result.Failure != nil {
		output = result.Failure.Output
	}
	return value.NewRecord(map[string]value.Value{
		"status":          value.String(result.Status),
		"new_failures":    value.Strings(result.NewFailures),
		"already_failing": value.Strings(result.AlreadyFailing),
		"fixed":           value.Strings(result.Fixed),
		"flaky":           value.Strings(result.Flaky),
		"tests_changed":   value.Strings(result.TestsChanged),
		"new_tests":       value.NewList(newTests),
		"doubts":          value.Strings(result.Doubts),
		"output":          value.String(output),
	})
}

func runBaseline(call *ral.Call, args []value.Value) (value.Value, error) {
	c, err := callerOf(call)
	if err != nil {
		return nil, err
	}
	team := c.agent.team
	root := team.opts.Verdict.Root
	if files := c.agent.node.files(); files != "" && files != root {
		return nil, errors.New("baseline is for agents that work in the project's own files; use git stash in yours")
	}

	restartClock := c.agent.runner.Clock.PauseFor(call.Context())
	stage, err := team.judge.OpenBaseline(call.Context(), ready.StageRequest{World: c.World, Env: call.State().Env})
	restartClock()
	if err != nil {
		return nil, err
	}
	defer stage.Close()
	if lacks := (ready.Report{Gaps: stage.Gaps}).Lacks(); lacks != "" {
		call.Note("baseline: the copy lacks " + lacks)
	}

	state := ral.State{Dir: counterpart(stage.World, call.Dir(), root, stage.Root), Env: stage.Env}
	guarded := guardedCopy{World: stage.World, hooks: c.agent.runner.Hooks().InCopy(stage.Root)}
	inside, release := call.ForkInto(workspace.InCopy(call.Context()), guarded, state)
	defer release()
	return inside.Apply(args[0])
}
