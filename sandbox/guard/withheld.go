package guard

import (
	"context"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/internal/lazy"
	"github.com/exarch-go/exarch/sandbox/world"
)

// Offers are the withheld variables that the user is asked about when a program needs one: the addresses and
// passwords of services such as a database. It is safe for concurrent use.
type Offers struct {
	// Values are by name.
	Values map[string]string

	recall sync.Once
	mu     sync.Mutex
	// lasting has the names that have had a yes for longer than once, and declined those that have had a no.
	lasting, declined []string
	// retries has, for each name, the command that failed without it and may have it once.
	retries map[string][]string
	// explainedSkips says that the model has been told why tests may skip themselves.
	explainedSkips atomic.Bool
}

// variables is the part of a world that explains withheld variables, and offers some of them.
type variables struct {
	options   *Options
	reporter  reporter
	approvals *approvals
}

func variableItem(name string) world.Item {
	return world.Item{
		Effect: world.Effect{Kind: grant.Env, Target: name},
		Reason: "it is withheld because it holds a password; with a yes, the agent's programs can read and use it",
	}
}

// Variable returns a withheld variable that the shell has asked for, if the user agrees.
// It reports false, with no error, for a name that is not withheld.
func (v *variables) Variable(ctx context.Context, name string) (value string, ok bool, err error) {
	if !slices.Contains(v.options.Withheld, name) {
		return "", false, nil
	}
	if v.offer(ctx, name, "") {
		return v.options.Offers.Values[name], true, nil
	}
	return "", false, v.refuse(name)
}

func (v *variables) isOffered(name string) bool {
	return v.options.Offers != nil && v.options.Offers.Values[name] != ""
}

// offer asks the user about a variable, unless they have answered already. By is the program that needs it.
func (v *variables) offer(ctx context.Context, name, by string) bool {
	if !v.isOffered(name) {
		return false
	}
	offers := v.options.Offers
	offers.mu.Lock()
	wasDeclined := slices.Contains(offers.declined, name)
	offers.mu.Unlock()
	if wasDeclined {
		return false
	}

	item := variableItem(name)
	if by != "" {
		item.Detail = []string{"for: " + by}
	}
	yes := v.approvals.ConfirmByHand(ctx, item)
	offers.mu.Lock()
	defer offers.mu.Unlock()
	switch {
	case yes && !slices.Contains(offers.lasting, name):
		offers.lasting = append(offers.lasting, name)
	case !yes && ctx.Err() == nil:
		offers.declined = append(offers.declined, name)
	}
	return yes
}

func (v *variables) refuse(name string) *world.Denial {
	r := refusal{
		effect: world.Effect{Kind: grant.Env, Target: name},
		detail: ": it is set, but withheld from programs because it looks like a credential",
		help:   "do without it, or tell the user what you need and why",
		remedy: flagRemedy("--pass-env", name),
	}
	if v.isOffered(name) {
		r.detail += "; it needs the user's yes, and did not get it"
	}
	return v.reporter.refused(r)
}

// supply adds to a command's environment the withheld variables that it may have.
// The user is asked about any that its arguments name.
func (v *variables) supply(ctx context.Context, argv, env []string, notes *notes) []string {
	names := v.agreedTo(argv)
	for _, name := range v.options.Withheld {
		isNamed := slices.ContainsFunc(argv, func(arg string) bool { return readsVariable(arg, name) })
		switch {
		case !isNamed || slices.Contains(names, name) || grant.Getenv(env, name) != "":
		case v.offer(ctx, name, commandLine(argv)):
			names = append(names, name)
		default:
			notes.add(v.refuse(name).Message)
		}
	}
	for _, name := range names {
		if grant.Getenv(env, name) == "" {
			env = Setenv(env, name, v.options.Offers.Values[name])
		}
	}
	return env
}

// agreedTo lists the variables that a command has a yes for, without asking.
func (v *variables) agreedTo(argv []string) (names []string) {
	offers := v.options.Offers
	approver := v.options.Approver
	if offers == nil || approver == nil {
		return nil
	}
	offers.mu.Lock()
	defer offers.mu.Unlock()
	offers.recall.Do(func() {
		for name := range offers.Values {
			offers.lasting = append(offers.lasting, name)
		}
	})
	// This also drops a yes that was for once, or has been revoked.
	hasNoYes := func(name string) bool { return !approver.Approved(variableItem(name)) }
	offers.lasting = slices.DeleteFunc(offers.lasting, hasNoYes)

	names = slices.Clone(offers.lasting)
	for name, command := range offers.retries {
		if slices.Equal(command, argv) {
			names = append(names, name)
			delete(offers.retries, name)
		}
	}
	return names
}

// explainFailure looks for withheld variables in the output of a command that has failed, and offers them.
func (v *variables) explainFailure(ctx context.Context, argv, env []string, output string, notes *notes) {
	for _, name := range v.options.Withheld {
		if !hasWord(output, name) || grant.Getenv(env, name) != "" {
			continue
		}
		if !v.offer(ctx, name, commandLine(argv)) {
			if !notes.mention(name) {
				notes.add(v.refuse(name).Message)
			}
			continue
		}
		notes.add("the variable " + name + " was withheld, and the user has now allowed it: run the command again")
		offers := v.options.Offers
		offers.mu.Lock()
		if offers.retries == nil {
			offers.retries = map[string][]string{}
		}
		offers.retries[name] = argv
		offers.mu.Unlock()
	}
}

// NotGiven lists the variables that are offered, and for which there is no lasting yes.
func (v *variables) NotGiven() (names []string) {
	approver := v.options.Approver
	for _, name := range v.options.Withheld {
		if v.isOffered(name) && (approver == nil || !approver.Approved(variableItem(name))) {
			names = append(names, name)
		}
	}
	return names
}

// skipPattern matches the ways in which test runners and scripts say that they have left something out.
var skipPattern = lazy.Regexp(`(?i)\bskipping\b|\b[1-9]\d* (skipped|pending)\b|\bskipped:? [1-9]|(---|#) SKIP\b`)

// explainSkips is for a command that has succeeded, perhaps by leaving out what needs a withheld variable.
func (v *variables) explainSkips(env []string, output func() string, notes *notes) {
	offers := v.options.Offers
	hasNews := offers != nil && len(offers.Values) > 0 && !offers.explainedSkips.Load()
	if !hasNews || !skipPattern().MatchString(output()) {
		return
	}
	names := slices.DeleteFunc(v.NotGiven(), func(name string) bool { return grant.Getenv(env, name) != "" })
	if len(names) > 0 && !offers.explainedSkips.Swap(true) {
		notes.add("this ran without the user's " + strings.Join(names, ", ") + "; if it skipped something for that " +
			"reason, ask for the variable by naming it: sh -c ': $" + names[0] + "; COMMAND'")
	}
}

// readsVariable reports whether an argument is a script that seems to read a variable.
// A search for the name in source code is none.
func readsVariable(arg, name string) bool {
	if !hasWord(arg, name) {
		return false
	}
	for _, lead := range []string{"$", "${", "env.", "env['", `env["`, "env('", `env("`, "environ['", `environ["`,
		"get('", `get("`, "ENV['", `ENV["`, "printenv "} {
		if strings.Contains(arg, lead+name) {
			return true
		}
	}
	return false
}

// hasWord reports whether a name stands in a text as a whole word.
func hasWord(text, name string) bool {
	if !strings.Contains(text, name) {
		return false
	}
	isOutsideName := func(r rune) bool {
		return r != '_' && (r < '0' || r > '9') && (r < 'A' || r > 'Z') && (r < 'a' || r > 'z')
	}
	return slices.Contains(strings.FieldsFunc(text, isOutsideName), name)
}
