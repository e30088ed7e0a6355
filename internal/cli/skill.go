package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/exarch-go/exarch"
)

// skillFlags are the flags of all the skill commands.
type skillFlags struct {
	install    exarch.InstallOptions
	keyFile    string
	typescript bool
}

// A skillsFunc is the body of a command about skills.
type skillsFunc func(cmd *cobra.Command, skills *exarch.Skills, args []string) error

func skillCommand() *cobra.Command {
	f := &skillFlags{}
	none := cobra.NoArgs
	one := cobra.ExactArgs(1)

	install := skillSubcommand("install FOLDER|ARCHIVE|GIT-URL", one, f.installSkills,
		"Copy skills to your own; this runs nothing and grants nothing")
	install.Flags().StringVar(&f.install.Only, "name", "", "install only the skill with this `NAME`")
	install.Flags().BoolVar(&f.install.Replace, "force", false, "replace a skill that is installed already")
	create := skillSubcommand("init FOLDER", one, f.createSkill, "Write a new skill, with a working tool of each kind")
	create.Flags().BoolVar(&f.typescript, "typescript", false, "write a typed, tested tool on the official MCP SDK")
	sign := skillSubcommand("sign FOLDER", one, f.signSkill, "Sign every file of a skill")
	sign.Flags().StringVar(&f.keyFile, "key", "", "the private key's `FILE`, if it is not the one from keygen")

	cmd := skillSubcommand("skill", none, listSkills, "Make, install and sign skills")
	cmd.AddCommand(
		install,
		sign,
		create,
		skillSubcommand("list", none, listSkills, "List your skills and the project's"),
		skillSubcommand("remove NAME", one, removeSkill, "Delete an installed skill"),
		skillSubcommand("keygen", none, showSigningKey, "Make your signing key, and print its public half"),
		skillSubcommand("verify FOLDER|NAME", one, verifySkill, "Check that a trusted key has signed a skill as it is"),
		skillSubcommand("trust-key KEY [OWNER]", cobra.MinimumNArgs(1), trustKey,
			"Trust the skills that a public key signs"),
	)
	return cmd
}

func skillSubcommand(use string, args cobra.PositionalArgs, run skillsFunc, short string) *cobra.Command {
	return &cobra.Command{Use: use, Short: short, Args: args, RunE: withSkills(run)}
}

func withSkills(run skillsFunc) runFunc {
	return func(cmd *cobra.Command, args []string) error {
		// The environment is not wiped, because git needs the user's credentials to clone a private skill.
		setup, err := resolve(cmd.Context(), exarch.Options{})
		if err != nil {
			return err
		}
		return safeError(run(cmd, setup.Skills(), args))
	}
}

func (f *skillFlags) createSkill(cmd *cobra.Command, skills *exarch.Skills, args []string) error {
	create := skills.Create
	next := "Edit it"
	if f.typescript {
		create = skills.CreateTypeScript
		next = "Edit it, and run 'npm install' and 'npm test' there"
	}
	if err := create(args[0]); err != nil {
		return err
	}
	return printSafely(cmd.OutOrStdout(), "Wrote %s. %s, then: exarch skill install %[1]s\n", args[0], next)
}

func (f *skillFlags) installSkills(cmd *cobra.Command, skills *exarch.Skills, args []string) error {
	out := cmd.OutOrStdout()
	installed, err := skills.Install(cmd.Context(), args[0], f.install)
	for _, skill := range installed {
		printSafely(out, "Installed %s in %s; it is %v.\n", skill.Name, skill.Dir, skill.Signature)
		if skill.HasTools && !skill.Signature.Trusted {
			fmt.Fprintln(out, "  You will be asked before its tools first run.")
		}
	}
	return err
}

func listSkills(cmd *cobra.Command, skills *exarch.Skills, _ []string) error {
	out := cmd.OutOrStdout()
	found, problems := skills.List()
	for _, skill := range found {
		status := skill.Signature.String()
		if skill.Err != nil {
			status = skill.Err.Error()
		}
		printSafely(out, "%s: %s\n  %s; %s\n", skill.Name, skill.Summary, skill.Dir, status)
	}
	for _, problem := range problems {
		printSafely(out, "%v\n", problem)
	}
	if len(found) == 0 && len(problems) == 0 {
		fmt.Fprintln(out, "No skills. `exarch skill install` adds some, and `exarch skill init` starts one.")
	}
	return nil
}

func removeSkill(_ *cobra.Command, skills *exarch.Skills, args []string) error {
	return skills.Remove(args[0])
}

func showSigningKey(cmd *cobra.Command, skills *exarch.Skills, _ []string) error {
	key, err := skills.SigningKey()
	if err != nil {
		return err
	}
	when := "already"
	if key.New {
		when = "now"
	}
	fmt.Fprintf(cmd.ErrOrStderr(), "Your private key is %s in %s. Give others the public one:\n", when, key.File)
	return printSafely(cmd.OutOrStdout(), "%s\n", key.Public)
}

func trustKey(_ *cobra.Command, skills *exarch.Skills, args []string) error {
	owner := strings.Join(args[1:], " ")
	return skills.TrustKey(args[0], owner)
}

func (f *skillFlags) signSkill(cmd *cobra.Command, skills *exarch.Skills, args []string) error {
	dir, err := skills.Sign(cmd.Context(), args[0], f.keyFile)
	if err != nil {
		return err
	}
	return printSafely(cmd.OutOrStdout(), "Signed %s.\n", dir)
}

func verifySkill(cmd *cobra.Command, skills *exarch.Skills, args []string) error {
	dir, signature, err := skills.Verify(args[0])
	switch {
	case err != nil:
		return err
	case signature.Key == "":
		return fmt.Errorf("%s is not signed", dir)
	case !signature.Trusted:
		return fmt.Errorf("%s is intact, but %v; if you trust its owner, run: exarch skill trust-key %s",
			dir, signature, signature.Key)
	}
	return printSafely(cmd.OutOrStdout(), "%s is intact, and %v.\n", dir, signature)
}
