package cli

import (
	"errors"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/exarch-go/exarch"
)

// addAuthorityFlags registers the flags that choose a grant and a sandbox.
func addAuthorityFlags(cmd *cobra.Command, a *exarch.Authority) {
	profiles := strings.Join(exarch.Profiles(), ", ")
	sandboxes := strings.Join(exarch.Sandboxes(), ", ")
	askAbout := strings.Join(exarch.AskAbout(), ", ")
	base := onlyOnce{value: &a.Base, advice: "to narrow a profile, use --restrict"}
	extend := onlyOnce{value: &a.Extend, advice: "put all that you want to add in one file"}

	flags := cmd.Flags()
	flags.Var(base, "base", "the `profile` to start from: "+profiles+" (default "+exarch.DefaultProfile+")")
	flags.Var(extend, "extend", "widen the profile by the grant in this `file`; its exclusions still win")
	flags.Var(extend, "extend-base", "")
	flags.MarkHidden("extend-base")
	flags.StringArrayVar(&a.Restrict, "restrict", nil, "narrow the grant by the one in this `file` (repeatable)")
	flags.StringVar(&a.Sandbox, "sandbox", "", "the `kind` of sandbox: "+sandboxes+" (default auto)")
	flags.StringArrayVar(&a.AddDirs, "add-dir", nil,
		"also allow this `directory`, or with :ro only reading it (repeatable)")
	flags.StringSliceVar(&a.AllowHosts, "allow-host", nil,
		"allow this `host`, such as example.org or localhost:5432 (repeatable)")
	flags.StringArrayVar(&a.AllowSockets, "allow-socket", nil, "allow the Unix socket at this `path` (repeatable)")
	flags.StringArrayVar(&a.AllowPush, "allow-push", nil,
		"allow pushing branches that fit this `pattern`, such as 'agent/*' (repeatable)")
	flags.StringSliceVar(&a.PassEnv, "pass-env", nil,
		"give programs this `variable` although it looks like a credential (repeatable)")
	flags.StringArrayVar(&a.Open, "open", nil,
		"let programs use this `path`, such as .env, although Claude Code's settings deny it (repeatable)")
	flags.StringSliceVar(&a.Ask, "ask", nil, "ask before what is in this `list`: "+askAbout)
	flags.BoolVar(&a.Yes, "yes", false,
		"answer yes to questions, except about files that run later, your credentials and your own services")

	completeFrom(cmd, "base", exarch.Profiles())
	completeFrom(cmd, "sandbox", exarch.Sandboxes())
	completeFrom(cmd, "ask", exarch.AskAbout())
}

// completeFrom gives the user's shell the values of a flag.
func completeFrom(cmd *cobra.Command, flag string, values []string) {
	cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(values, cobra.ShellCompDirectiveNoFileComp))
}

// onlyOnce is a flag that refuses a second value, which would silently undo the first.
type onlyOnce struct {
	value  *string
	advice string // what to do instead
}

var _ pflag.Value = onlyOnce{}

func (o onlyOnce) String() string { return *o.value }
func (o onlyOnce) Type() string   { return "string" }

func (o onlyOnce) Set(value string) error {
	if value == "" {
		return errors.New("it is empty")
	}
	if *o.value != "" && *o.value != value {
		return errors.New("it can be given only once; " + o.advice)
	}
	*o.value = value
	return nil
}
