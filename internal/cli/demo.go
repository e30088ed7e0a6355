package cli

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/exarch-go/exarch"
	"github.com/exarch-go/exarch/internal/demo"
	"github.com/exarch-go/exarch/internal/report"
	"github.com/exarch-go/exarch/internal/tui"
	"github.com/exarch-go/exarch/scripted"
)

const demoIntro = `This is a scripted conversation: no model is asked, and no key is needed.
The loop, the shell, the sandbox and the verification are real, in a temporary project.

`

const demoOutro = `
To put a real model to work, go to a project of yours and run: exarch
`

func demoCommand() *cobra.Command {
	var sandbox string
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Watch a scripted model fix a bug in the real sandbox; needs no key",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			tmp, err := os.MkdirTemp("", "exarch-demo-")
			if err != nil {
				return err
			}
			defer os.RemoveAll(tmp)
			script := scripted.Turns(demo.Turns()...)
			if hasScreen() {
				script = demo.Paced(1200 * time.Millisecond)
			}
			model := scripted.Start(script)
			defer model.Close()
			opts, err := demoOptions(tmp, model.URL)
			if err != nil {
				return err
			}
			opts.Authority.Sandbox = sandbox
			if hasScreen() {
				err = interact(cmd.Context(), tui.Options{
					Session: opts,
					Prompt:  demo.Prompt,
					Demo:    strings.Join(strings.Fields(demoIntro), " "),
				})
			} else {
				h := newHeadless(cmd, "text")
				h.progress = report.Progress{Out: h.stdout, Detail: report.Whole, Theme: themeOf(h.stdout)}
				fmt.Fprint(h.stdout, demoIntro)
				err = h.run(cmd.Context(), opts, demo.Prompt, nil)
			}
			if err == nil {
				_, err = fmt.Fprint(cmd.OutOrStdout(), demoOutro)
			}
			return err
		},
	}
	cmd.Flags().StringVar(&sandbox, "sandbox", "", "the `KIND` of sandbox")
	return cmd
}

// demoOptions keeps the demo away from the user's config, keys, records and spend.
func demoOptions(tmp, modelURL string) (exarch.Options, error) {
	opts := baseOptions()
	setup, err := exarch.Resolve(context.Background(), opts)
	if err != nil {
		return opts, err
	}
	opts.Env = slices.DeleteFunc(setup.Environ(), func(pair string) bool {
		name, _, _ := strings.Cut(pair, "=")
		return name == "XDG_STATE_HOME" || name == "XDG_CACHE_HOME" || name == "XDG_CONFIG_HOME"
	})
	opts.Env = append(opts.Env, "XDG_STATE_HOME="+filepath.Join(tmp, "state"), "XDG_CACHE_HOME="+filepath.Join(tmp, "cache"),
		"XDG_CONFIG_HOME="+filepath.Join(tmp, "config"))
	opts.Config = fmt.Sprintf("return [demo: [endpoint: '%s/v1', protocol: 'completions', key: `none], model: 'demo/script',\n"+
		"models: [:, 'demo/script': [window: 200000, input: 0, output: 0]]]", modelURL)
	opts.Dir = filepath.Join(tmp, "median")
	opts.Trust = true
	opts.Verify = []string{demo.Verify}
	return opts, demo.WriteProject(opts.Dir)
}
