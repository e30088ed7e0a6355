package ready

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/exarch-go/exarch/internal/tailbuf"
	"github.com/exarch-go/exarch/ral"
	"github.com/exarch-go/exarch/ral/value"
	"github.com/exarch-go/exarch/sandbox/world"
)

const (
	setupTimeout = 30 * time.Minute
	shownOutput  = 4000 // bytes from the end of a failed command's output
)

// SetUp runs the user's setup commands until one fails. They run at the root of the copy, in its world, with an
// environment that has been moved there. The error holds the command and its output, and is not redacted.
func (c Copy) SetUp(ctx context.Context, env, commands []string) error {
	shell := ral.New(ral.Options{World: c.World, Dir: c.Dir, Env: env, WatchWrites: c.World.WatchWrites})
	defer shell.Close()
	ctx, cancel := context.WithTimeout(world.ChosenByUser(ctx), setupTimeout)
	defer cancel()
	for _, command := range commands {
		output := tailbuf.New(shownOutput)
		result := shell.Run(ctx, ral.Unit{Name: "setup.ral", Source: command, Stdout: output, Stderr: output})
		if result.Status == 0 && result.Value != value.Bool(false) {
			continue
		}
		said := strings.TrimSpace(output.String())
		if result.Err != nil {
			said = strings.TrimSpace(said + "\n" + result.Err.Error())
		}
		said = strings.TrimSpace(command + "\n" + said)
		return fmt.Errorf("a `setup` command of the config failed in the copy: %s", said)
	}
	return nil
}
