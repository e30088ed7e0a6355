package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/exarch-go/exarch"
)

// sessionFlags are the flags that mean the same to every front end that opens sessions.
type sessionFlags struct {
	// options holds the flags that need no further reading.
	options    exarch.Options
	systemFile string
	maxCost    float64
	roles      []string
	// models is every --model that was given. The last is the one in options.
	models []string
}

func (f *sessionFlags) addTo(cmd *cobra.Command) {
	f.addGrantFlags(cmd)
	f.addVerifyFlags(cmd)
	f.addModelFlags(cmd)
	o := &f.options
	flags := cmd.Flags()
	flags.BoolVar(&o.NoVerify, "no-verify", false, "run no verify commands")
	flags.BoolVar(&o.NoUndo, "no-undo", false, "take no checkpoints, so that nothing can be undone")
	flags.BoolVar(&o.Plan, "plan", false, "let nothing be written until the plan is accepted")
	flags.BoolVar(&o.Worktree, "worktree", false, "work in a new git worktree, on a branch of its own")
	flags.StringVar(&o.Edit, "edit", "replace", "the `KIND` of edit that the model is taught first: replace or hash")
}

func (f *sessionFlags) addGrantFlags(cmd *cobra.Command) {
	addAuthorityFlags(cmd, &f.options.Authority)
	o := &f.options
	flags := cmd.Flags()
	flags.BoolVar(&o.Trust, "trust", false, "trust this project for this run")
	flags.BoolVar(&o.Offline, "offline", false, "use the local model, and allow no network")
}

func (f *sessionFlags) addVerifyFlags(cmd *cobra.Command) {
	o := &f.options
	flags := cmd.Flags()
	flags.StringArrayVar(&o.Verify, "verify", nil, "a `COMMAND` that must pass before the task is done (repeatable)")
	flags.BoolVar(&o.AllowTestChanges, "allow-test-changes", false,
		"let a task pass although it changed or removed existing tests")
}

func (f *sessionFlags) addModelFlags(cmd *cobra.Command) {
	o := &f.options
	flags := cmd.Flags()
	flags.StringVar(&f.systemFile, "system", "", "add `FILE` to the system prompt")
	flags.BoolVar(&o.Search, "search", false, "let the provider search the web for the model")
	flags.Float64Var(&f.maxCost, "max-cost", 0, "spend at most `USD` on a task")
	flags.IntVar(&o.MaxTurns, "max-turns", 0, "stop a task after `N` replies")
	flags.StringVar(&o.Provider, "provider", "", "the provider's `NAME`")
	flags.Func("model", "the `MODEL`, or provider/model", func(model string) error {
		o.Model = model
		f.models = append(f.models, model)
		return nil
	})
	flags.StringVar(&o.Effort, "effort", "", "`LEVEL` of reasoning: auto, zero, low, med, high, xhigh or max")
	flags.IntVar(&o.MaxTokens, "max-tokens", 0, "at most `N` tokens in a reply")
	flags.StringArrayVar(&f.roles, "role", nil, "the model for a role, as `NAME=MODEL` (repeatable)")
}

// toOptions checks the flags against each other, and reads the file that --system names.
func (f *sessionFlags) toOptions(cmd *cobra.Command) (options exarch.Options, err error) {
	given := cmd.Flags().Changed
	options = withProcess(f.options)

	// In the options, zero stands for a flag that was not given.
	if given("max-turns") && options.MaxTurns == 0 {
		return options, errors.New("--max-turns must be at least 1")
	}
	if given("max-tokens") && options.MaxTokens == 0 {
		return options, errors.New("--max-tokens must be at least 1")
	}
	if given("edit") && options.Edit == "" {
		return options, errors.New(`unknown kind of edit ""; choose replace or hash`)
	}
	if given("max-cost") {
		options.MaxCost = &f.maxCost
	}
	if err := options.Check(); err != nil {
		return options, err
	}

	options.Roles, err = parseRoles(f.roles)
	if err != nil {
		return options, err
	}
	if given("system") {
		options.System, err = readTextFile("--system", f.systemFile)
	}
	return options, err
}

func parseRoles(flags []string) (map[string]string, error) {
	roles := map[string]string{}
	for _, role := range flags {
		name, model, _ := strings.Cut(role, "=")
		if name == "" || model == "" {
			return nil, fmt.Errorf("--role %s is not NAME=MODEL, such as worker=anthropic/claude-haiku-4-5", role)
		}
		roles[name] = model
	}
	return roles, nil
}
