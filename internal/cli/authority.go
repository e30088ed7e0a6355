package cli

import (
	"errors"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/exarch-go/exarch"
	"github.com/exarch-go/exarch/internal/policy"
)

// addAuthorityFlags registers the flags that choose a grant and a sandbox.
func addAuthorityFlags(cmd *cobra.Command) *exarch.Authority {
	f := &exarch.Authority{}
	flags := cmd.Flags()
	flags.Var(onlyOnce{&f.Base, "to narrow a profile, use --restrict"}, "base", "the `profile` to start from: "+strings.Join(policy.Profiles(), ", ")+" (default "+policy.DefaultProfile+")")
	extend := onlyOnce{&f.Extend, "put all that you want to add in one file"}
	flags.Var(extend, "extend", "widen the profile by the grant in this `file`; its exclusions still win")
	flags.Var(extend, "extend-base", "")
	flags.MarkHidden("extend-base")
	flags.StringArrayVar(&f.Restrict, "restrict", nil, "narrow the grant by the one in this `file` (repeatable)")
	flags.StringVar(&f.Sandbox, "sandbox", "", "the `kind` of sandbox: "+strings.Join(policy.Sandboxes(), ", ")+" (default auto)")
	flags.StringArrayVar(&f.AddDirs, "add-dir", nil, "also allow this `directory`, or with :ro only reading it (repeatable)")
	flags.StringSliceVar(&f.AllowHosts, "allow-host", nil, "allow this `host`, such as example.org or localhost:5432 (repeatable)")
	flags.StringArrayVar(&f.AllowSockets, "allow-socket", nil, "allow the Unix socket at this `path` (repeatable)")
	flags.StringSliceVar(&f.PassEnv, "pass-env", nil, "give programs this `variable` although it looks like a credential (repeatable)")
	flags.StringSliceVar(&f.Ask, "ask", nil, "ask before what is in this `list`: "+strings.Join(policy.AskAbout(), ", "))
	flags.BoolVar(&f.Yes, "yes", false, "answer yes to every question, except about files that run later")
	for name, values := range map[string][]string{
		"base":    policy.Profiles(),
		"sandbox": policy.Sandboxes(),
		"ask":     policy.AskAbout(),
	} {
		cmd.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(values, cobra.ShellCompDirectiveNoFileComp))
	}
	return f
}

// onlyOnce is a flag of which a second would silently undo the first.
type onlyOnce struct {
	value   *string
	instead string
}

var _ pflag.Value = onlyOnce{}

func (o onlyOnce) String() string { return *o.value }
func (o onlyOnce) Type() string   { return "string" }

func (o onlyOnce) Set(value string) error {
	if value == "" {
		return errors.New("it is empty")
	}
	if *o.value != "" && *o.value != value {
		return errors.New("it can be given only once; " + o.instead)
	}
	*o.value = value
	return nil
}
