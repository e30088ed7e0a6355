package cli

import (
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/exarch-go/exarch"
	"github.com/exarch-go/exarch/internal/demo"
	"github.com/exarch-go/exarch/internal/report"
	"github.com/exarch-go/exarch/internal/tui"
)

const demoIntro = `This is a scripted conversation: no model is asked, and no key is needed.
The loop, the shell, the sandbox and the verification are real, in a temporary project.

`

const demoOutro = `
To put a real model to work, go to a project of yours and run: exarch
`

// demoPause is how long each turn stays on a screen before the next.
const demoPause = 1200 * time.Millisecond

type demoFlags struct{ sandbox string }

func demoCommand() *cobra.Command {
	f := &demoFlags{}
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Watch a scripted model fix a bug in the real sandbox; needs no key",
		Args:  cobra.NoArgs,
		RunE:  f.run,
	}
	cmd.Flags().StringVar(&f.sandbox, "sandbox", "", "the `KIND` of sandbox")
	return cmd
}

func (f *demoFlags) run(cmd *cobra.Command, _ []string) error {
	script := demo.Script()
	if hasScreen() {
		script = demo.Paced(demoPause)
	}
	base := withProcess(exarch.Options{Authority: exarch.Authority{Sandbox: f.sandbox}})
	running, err := demo.Start(cmd.Context(), base, script)
	if err != nil {
		return err
	}
	defer running.Close()

	if err := showDemo(cmd, running.Options); err != nil {
		return err
	}
	_, err = fmt.Fprint(cmd.OutOrStdout(), demoOutro)
	return err
}

func showDemo(cmd *cobra.Command, options exarch.Options) error {
	if hasScreen() {
		intro := strings.Join(strings.Fields(demoIntro), " ")
		return interact(cmd.Context(), tui.Options{Session: options, Prompt: demo.Prompt, Demo: intro})
	}
	h := newHeadless(cmd, formatText)
	h.progress = report.Progress{Out: h.stdout, Detail: report.Whole, Theme: themeOf(h.stdout)}
	fmt.Fprint(h.stdout, demoIntro)
	return h.run(cmd.Context(), options, headlessTask{prompt: demo.Prompt})
}
