package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/exarch-go/exarch"
	"github.com/exarch-go/exarch/internal/screen"
	"github.com/exarch-go/exarch/internal/textfile"
)

const (
	signInTimeout = 10 * time.Minute
	maxKeyBytes   = 64 << 10
)

type loginFlags struct {
	account   string
	noBrowser bool
}

func loginCommand() *cobra.Command {
	f := &loginFlags{}
	cmd := &cobra.Command{
		Use:   "login [PROVIDER]",
		Short: "Sign in with ChatGPT, or store a provider's key",
		Long: "Sign in with ChatGPT, or store a provider's key.\n\n" +
			"With no provider, or chatgpt, this signs in through your browser. For any other it\n" +
			"asks for the key, or reads it from standard input. Secrets go in the system\n" +
			"keychain or, where there is none, in a file that only you can read.",
		Args: onlyAProvider,
		RunE: withProviders(f.run),
	}
	cmd.Flags().StringVar(&f.account, "account", "", "the account's `NAME`, to keep several or to sign in to one again")
	cmd.Flags().BoolVar(&f.noBrowser, "no-browser", false, "only print the address to open")
	return cmd
}

// onlyAProvider replaces cobra's own check, which would repeat a key that was given as an argument.
func onlyAProvider(_ *cobra.Command, args []string) error {
	if len(args) > 1 {
		return errors.New("name only the provider; the key is asked for, which keeps it out of your shell's history")
	}
	return nil
}

// namedProvider returns the provider that login or logout is about.
func namedProvider(args []string) string {
	if len(args) == 0 {
		return exarch.ChatGPT
	}
	return args[0]
}

func (f *loginFlags) run(cmd *cobra.Command, providers *exarch.Providers, args []string) error {
	provider, err := providers.Find(namedProvider(args))
	if err != nil {
		// The error would repeat the name, which may be a key.
		return usageError("there is no such provider; 'exarch providers' lists them")
	}
	if !provider.SignsIn && provider.KeyVar == "" {
		return usageError("%s needs no key", provider.Name)
	}

	ctx, stop := untilInterrupted(cmd.Context())
	defer stop()
	var account exarch.Account
	if provider.SignsIn {
		account, err = f.signIn(ctx, cmd, providers)
	} else {
		account, err = f.storeKey(ctx, cmd, providers, provider.Name)
	}
	if ctx.Err() != nil {
		return exitWith(exitInterrupted, nil)
	}
	if err != nil && !errors.Is(err, exarch.ErrPlanDeclined) {
		return err
	}

	fmt.Fprintf(cmd.OutOrStdout(), "Stored the %s account %q in %s.\n", provider.Name, account.Name, keptIn(account))
	if provider.Access == exarch.HasKey {
		warnf(cmd, "%s is set, and comes first", provider.KeyVar)
	}
	if err != nil {
		return fmt.Errorf("%w; run 'exarch login chatgpt --account %s' to allow it, or use an API key",
			err, screen.ForTerminal(account.Name))
	}
	return nil
}

// chooseAndLogIn is login for a user who cannot give arguments, since an editor has started the command.
func chooseAndLogIn(cmd *cobra.Command, providers *exarch.Providers, _ []string) error {
	var names []string
	for _, provider := range providers.List() {
		if provider.SignsIn || provider.KeyVar != "" {
			names = append(names, provider.Name)
		}
	}
	cmd.PrintErrf("Providers: %s\nWhich one? ", strings.Join(names, ", "))
	// This reads no further than the line, so a key that was pasted after it is left for the next question.
	var name string
	if _, err := fmt.Fscanln(os.Stdin, &name); err != nil {
		return usageError("no provider was chosen; type one of those names")
	}
	return new(loginFlags).run(cmd, providers, []string{name})
}

func (f *loginFlags) storeKey(
	ctx context.Context, cmd *cobra.Command, providers *exarch.Providers, provider string,
) (exarch.Account, error) {
	key, err := readKey(ctx, cmd, provider)
	if err != nil {
		return exarch.Account{}, err
	}
	account, err := providers.SaveKey(ctx, provider, f.account, key)
	if errors.Is(err, exarch.ErrNotAKey) {
		return account, asUsageError(err)
	}
	return account, err
}

// readKey asks on a terminal without showing what is typed, and otherwise reads standard input.
// What cannot be read or decoded comes back empty, and so is refused as no key.
func readKey(ctx context.Context, cmd *cobra.Command, provider string) (string, error) {
	read := func() ([]byte, error) { return io.ReadAll(io.LimitReader(os.Stdin, maxKeyBytes)) }
	if isTerminal(os.Stdin) {
		fd := int(os.Stdin.Fd())
		// After an interrupt, ReadPassword never gets to turn the echo back on.
		if before, err := term.GetState(fd); err == nil {
			defer term.Restore(fd, before)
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
		return "", ctx.Err()
	case data := <-typed:
		key, _ := textfile.Decode(data)
		return key, nil
	}
}

func (f *loginFlags) signIn(
	ctx context.Context, cmd *cobra.Command, providers *exarch.Providers,
) (exarch.Account, error) {
	tooSlow := errors.New("the sign-in was not finished in ten minutes; run 'exarch login' again")
	ctx, cancel := context.WithTimeoutCause(ctx, signInTimeout, tooSlow)
	defer cancel()
	signIn, err := providers.BeginSignIn(ctx, f.account)
	if err != nil {
		return exarch.Account{}, err
	}
	defer signIn.Close()

	fmt.Fprintf(cmd.ErrOrStderr(), "Continue with ChatGPT at\n\n  %s\n\n"+
		"If the browser is on another machine, it will end at a page that does not load: "+
		"paste that page's address here.\n", signIn.URL)
	if !f.noBrowser {
		exarch.OpenBrowser(signIn.URL)
	}
	go readPastedAddresses(signIn, cmd.ErrOrStderr())
	return signIn.Finish(ctx)
}

func readPastedAddresses(signIn *exarch.SignIn, stderr io.Writer) {
	lines := bufio.NewScanner(os.Stdin)
	for lines.Scan() {
		if err := signIn.Return(lines.Text()); err != nil {
			fmt.Fprintln(stderr, err)
		}
	}
}
