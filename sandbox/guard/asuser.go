package guard

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/exarch-go/exarch/sandbox/world"
)

// RunAsUser runs a command that the user has written themselves outside the sandbox, and asks nobody.
// It is for the host, never for a shell. The command gets the user's whole environment, with cmd.Env added,
// and only that part of their PATH which the agent cannot write.
func (p *programs) RunAsUser(ctx context.Context, cmd world.Command) (world.Exit, error) {
	user := p.options.User
	if user == nil {
		return world.Exit{}, errors.New("this session can run nothing outside the sandbox")
	}
	env := slices.Clone(user.Env)
	for _, pair := range cmd.Env {
		name, value, _ := strings.Cut(pair, "=")
		env = Setenv(env, name, value)
	}
	plan := &outsidePlan{programs: p, args: cmd.Argv, dir: cmd.Dir, env: env, stdin: cmd.Stdin}
	if err := plan.findProgram(); err != nil {
		return world.Exit{}, err
	}
	return plan.run(ctx, cmd)
}
