package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/exarch-go/exarch/internal/screen"
	"github.com/exarch-go/exarch/internal/session"
	"github.com/exarch-go/exarch/internal/skill"
	"github.com/exarch-go/exarch/ral/diag"
)

// skills is what the skill commands share.
type skills struct {
	session.Place
	ctx  context.Context
	cmd  *cobra.Command
	keys skill.Keys
}

func (s skills) printf(format string, args ...any) {
	fmt.Fprint(s.cmd.OutOrStdout(), screen.ForTerminal(fmt.Sprintf(format, args...)))
}

func skillSubcommand(use, short string, check cobra.PositionalArgs, run func(skills, []string) error) *cobra.Command {
	return &cobra.Command{Use: use, Short: short, Args: check, RunE: func(cmd *cobra.Command, args []string) error {
		place, err := locate()
		if err != nil {
			return exitWith(exitUsage, err)
		}
		if err := run(skills{place, cmd.Context(), cmd, skill.Keys{Dirs: place.Dirs}}, args); err != nil {
			return errors.New(screen.ForTerminal(err.Error()))
		}
		return nil
	}}
}

func skillCommand() *cobra.Command {
	one := cobra.ExactArgs(1)
	install := skillSubcommand("install FOLDER|ARCHIVE|GIT-URL", "Copy skills to your own; this runs nothing and grants nothing", one, skills.install)
	install.Flags().String("name", "", "install only the skill with this `NAME`")
	install.Flags().Bool("force", false, "replace a skill that is installed already")
	sign := skillSubcommand("sign FOLDER", "Sign every file of a skill", one, skills.sign)
	sign.Flags().String("key", "", "the private key's `FILE`, if it is not the one from keygen")
	cmd := skillSubcommand("skill", "Make, install and sign skills", cobra.NoArgs, skills.list)
	cmd.AddCommand(install, sign,
		skillSubcommand("init FOLDER", "Write a new skill, with a working tool of each kind", one, skills.create),
		skillSubcommand("list", "List your skills and the project's", cobra.NoArgs, skills.list),
		skillSubcommand("remove NAME", "Delete an installed skill", one, func(s skills, args []string) error { return skill.Remove(s.Dirs, args[0]) }),
		skillSubcommand("keygen", "Make your signing key, and print its public half", cobra.NoArgs, skills.keygen),
		skillSubcommand("verify FOLDER|NAME", "Check that a trusted key has signed a skill as it is", one, skills.verify),
		skillSubcommand("trust-key KEY [OWNER]", "Trust the skills that a public key signs", cobra.MinimumNArgs(1),
			func(s skills, args []string) error { return s.keys.Trust(args[0], strings.Join(args[1:], " ")) }),
	)
	return cmd
}

func (s skills) create(args []string) error {
	if err := skill.Init(args[0]); err != nil {
		return err
	}
	s.printf("Wrote %s. Edit it, then: exarch skill install %[1]s\n", args[0])
	return nil
}

func (s skills) install(args []string) error {
	only, _ := s.cmd.Flags().GetString("name")
	replace, _ := s.cmd.Flags().GetBool("force")
	installed, err := skill.Install(s.ctx, s.Dirs, args[0], only, replace)
	for _, one := range installed {
		s.printf("Installed %s in %s; it is %v.\n", one.Name, one.Dir, one.Standing)
		if one.HasTools && !one.Standing.Trusted {
			s.printf("  You will be asked before its tools first run.\n")
		}
	}
	return err
}

func (s skills) list([]string) error {
	found, problems := skill.Find(s.Dirs, s.Project)
	for _, one := range found {
		files, err := skill.ReadFolder(one.Dir)
		var standing any = err
		if err == nil {
			standing, err = s.keys.Verify(files)
			if err != nil {
				standing = err
			}
		}
		s.printf("%s: %s\n  %s; %v\n", one.Name, diag.Clip(one.Description, 200), one.Dir, standing)
	}
	for _, problem := range problems {
		s.printf("%v\n", problem)
	}
	if found == nil && problems == nil {
		s.printf("No skills. `exarch skill install` adds some, and `exarch skill init` starts one.\n")
	}
	return nil
}

func (s skills) keygen([]string) error {
	public, isNew, err := s.keys.Generate()
	if err != nil {
		return err
	}
	fmt.Fprintf(s.cmd.ErrOrStderr(), "Your private key is %s in %s. Give others the public one:\n", map[bool]string{true: "now", false: "already"}[isNew], s.keys.PrivatePath())
	s.printf("%s\n", public)
	return nil
}

// read takes a folder, or the name of a skill.
func (s skills) read(dir string) (string, skill.Files, error) {
	if _, err := os.Stat(dir); err != nil {
		found, _ := skill.Find(s.Dirs, s.Project)
		for _, one := range found {
			if one.Name == dir {
				dir = one.Dir
			}
		}
	}
	if _, err := skill.Open(dir); errors.Is(err, fs.ErrNotExist) {
		return "", nil, fmt.Errorf("%s is neither a folder with a SKILL.md nor the name of a skill", dir)
	} else if err != nil {
		return "", nil, fmt.Errorf("%s: %w", dir, err)
	}
	files, err := skill.ReadFolder(dir)
	return dir, files, err
}

func (s skills) sign(args []string) error {
	key, _ := s.cmd.Flags().GetString("key")
	dir, files, err := s.read(args[0])
	if err == nil {
		err = skill.Check(s.ctx, dir, files)
	}
	if err == nil {
		err = skill.Sign(dir, files, cmp.Or(key, s.keys.PrivatePath()))
	}
	if err == nil {
		s.printf("Signed %s.\n", dir)
	}
	return err
}

func (s skills) verify(args []string) error {
	dir, files, err := s.read(args[0])
	if err != nil {
		return err
	}
	switch standing, err := s.keys.Verify(files); {
	case err != nil:
		return fmt.Errorf("%s: %w", dir, err)
	case standing.Key == "":
		return fmt.Errorf("%s is not signed", dir)
	case !standing.Trusted:
		return fmt.Errorf("%s is intact, but %v; if you trust its owner, run: exarch skill trust-key %s", dir, standing, standing.Key)
	default:
		s.printf("%s is intact, and %v.\n", dir, standing)
	}
	return nil
}
