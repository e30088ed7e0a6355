package cli

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/exarch-go/exarch/internal/provider/login"
	"github.com/exarch-go/exarch/internal/provider/route"
	"github.com/exarch-go/exarch/internal/screen"
	"github.com/exarch-go/exarch/internal/secret"
	"github.com/exarch-go/exarch/internal/textfile"
)

func loginCommand() *cobra.Command {
	var name string
	var noBrowser bool
	cmd := &cobra.Command{
		Use:   "login [PROVIDER]",
		Short: "Sign in with ChatGPT, or store a provider's key",
		Long: "Sign in with ChatGPT, or store a provider's key.\n\n" +
			"With no provider, or chatgpt, this signs in through your browser. For any other it\n" +
			"asks for the key, or reads it from standard input. Secrets go in the system\n" +
			"keychain or, where there is none, in a file that only you can read.",
		// Not cobra's own check, which would repeat a key given as an argument.
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > 1 {
				return errors.New("name only the provider; the key is asked for, which keeps it out of your shell's history")
			}
			return nil
		},
		RunE: withRouter(func(cmd *cobra.Command, router *route.Router, args []string) error {
			p, err := router.Provider(append(args, login.ChatGPT)[0])
			if err != nil {
				return usageError("there is no such provider; 'exarch providers' lists them")
			}
			ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
			defer stop()
			var account *login.Account
			switch {
			case p.Plan:
				account, err = signIn(ctx, cmd, router.Logins(), name, !noBrowser)
			case p.KeyVar == "":
				return usageError("%s needs no key", p.Name)
			default:
				var key secret.Value
				key, err = askKey(ctx, cmd, p.Name)
				if err == nil {
					account, err = router.Logins().SaveKey(ctx, p.Name, cmp.Or(name, "default"), key)
				}
			}
			if ctx.Err() != nil {
				return exitWith(exitInterrupted, nil)
			} else if err != nil {
				return err
			}
			fmt.Fprintf(cmd.OutOrStdout(), "Stored the %s account %q in %s.\n", p.Name, account.Name, placeName(router.Logins(), account))
			if p.HasKey() {
				fmt.Fprintf(cmd.ErrOrStderr(), "warning: %s is set, and comes first\n", p.KeyVar)
			}
			if p.Plan && !account.Plan {
				return fmt.Errorf("the use of your plan was not allowed; run 'exarch login chatgpt --account %s' to allow it, or use an API key", screen.ForTerminal(account.Name))
			}
			return nil
		}),
	}
	cmd.Flags().StringVar(&name, "account", "", "the account's `NAME`, to keep several or to sign in to one again")
	cmd.Flags().BoolVar(&noBrowser, "no-browser", false, "only print the address to open")
	return cmd
}

func placeName(store *login.Store, a *login.Account) string {
	return map[login.Place]string{
		login.InKeychain: "the system keychain",
		login.InFile:     store.Path(),
		login.SignedOut:  "signed out",
	}[a.Place]
}

func askKey(ctx context.Context, cmd *cobra.Command, provider string) (secret.Value, error) {
	read := func() ([]byte, error) { return io.ReadAll(io.LimitReader(os.Stdin, 64<<10)) }
	if fd := int(os.Stdin.Fd()); term.IsTerminal(fd) {
		if state, err := term.GetState(fd); err == nil {
			defer term.Restore(fd, state) // also after an interrupt
		}
		fmt.Fprintf(cmd.ErrOrStderr(), "Key for %s (not shown): ", provider)
		defer fmt.Fprintln(cmd.ErrOrStderr())
		read = func() ([]byte, error) { return term.ReadPassword(fd) }
	}
	typed := make(chan []byte, 1)
	go func() {
		data, _ := read()
		typed <- data
	}()
	select {
	case <-ctx.Done():
		return secret.Value{}, ctx.Err()
	case data := <-typed:
		key, _ := textfile.Decode(data)
		key = strings.TrimSpace(key)
		if !secret.IsKey(key) {
			return secret.Value{}, usageError("that is not a key, which is one word of ASCII; nothing was stored")
		}
		return secret.New(key), nil
	}
}

func signIn(ctx context.Context, cmd *cobra.Command, store *login.Store, name string, browse bool) (*login.Account, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, 10*time.Minute, errors.New("the sign-in was not finished in ten minutes; run 'exarch login' again"))
	defer cancel()
	in, err := store.BeginSignIn(ctx, cmp.Or(strings.TrimSuffix(os.Getenv("EXARCH_CHATGPT_ISSUER"), "/"), login.Issuer), name)
	if err != nil {
		return nil, err
	}
	defer in.Close()
	fmt.Fprintf(cmd.ErrOrStderr(), "Continue with ChatGPT at\n\n  %s\n\n"+
		"If the browser is on another machine, it will end at a page that does not load: paste that page's address here.\n", in.URL)
	if browse {
		login.OpenBrowser(in.URL)
	}
	go func() {
		for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
			if err := in.Return(lines.Text()); err != nil {
				fmt.Fprintln(cmd.ErrOrStderr(), err)
			}
		}
	}()
	return in.Finish(ctx)
}

func logoutCommand() *cobra.Command {
	var name string
	cmd := &cobra.Command{
		Use:   "logout [PROVIDER]",
		Short: "Sign out of ChatGPT, or forget a provider's stored key",
		Args:  cobra.MaximumNArgs(1),
		RunE: withRouter(func(cmd *cobra.Command, router *route.Router, args []string) error {
			account, leftover, err := router.Logins().Logout(cmd.Context(), append(args, login.ChatGPT)[0], name)
			if err != nil {
				return err
			}
			if leftover != nil {
				fmt.Fprintln(cmd.ErrOrStderr(), screen.ForTerminal("warning: "+leftover.Error()))
			}
			_, err = fmt.Fprintf(cmd.OutOrStdout(), "Logged out of the %s account %q.\n", account.Provider, account.Name)
			return err
		}),
	}
	cmd.Flags().StringVar(&name, "account", "", "the account's `NAME`, if it is not the one in use")
	return cmd
}

func accountsCommand() *cobra.Command {
	var use string
	cmd := &cobra.Command{
		Use:   "accounts",
		Short: "List stored keys and sign-ins, or choose which one a provider uses",
		Args:  cobra.NoArgs,
		RunE: withRouter(func(cmd *cobra.Command, router *route.Router, _ []string) error {
			store := router.Logins()
			if use != "" {
				provider, name, _ := strings.Cut(use, "/")
				if name == "" {
					return usageError("--use takes PROVIDER/NAME, as 'exarch accounts' lists them")
				}
				if err := store.Use(cmd.Context(), provider, name); err != nil {
					return exitWith(exitUsage, err)
				}
			}
			accounts, err := store.Accounts()
			if err != nil {
				return err
			}
			if len(accounts) == 0 {
				_, err := fmt.Fprintln(cmd.OutOrStdout(), "No account is stored. 'exarch login' adds one.")
				return err
			}
			rows := [][]string{{"ACCOUNT", "IN USE", "KEPT IN"}}
			for _, a := range accounts {
				state := map[bool]string{true: "yes", false: "no"}[a.Active]
				if a.ClientID != "" && !a.Plan {
					state = "plan not allowed"
				}
				rows = append(rows, []string{a.Provider + "/" + a.Name, state, placeName(store, a)})
			}
			return writeColumns(cmd.OutOrStdout(), rows)
		}),
	}
	cmd.Flags().StringVar(&use, "use", "", "make `PROVIDER/NAME` the account that its provider uses")
	return cmd
}
