package helper

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/exarch-go/exarch/internal/filestamp"
	"github.com/exarch-go/exarch/internal/gitfile"
	"github.com/exarch-go/exarch/internal/state"
)

// gitsOwn is a link, among the helpers, to the directory in which git has its own.
const gitsOwn = ".gits-own"

// A Dir holds the helpers, as links to this program, and the settings that have git use them.
type Dir string

// SSHCommand is the value for GIT_SSH_COMMAND.
func (d Dir) SSHCommand() string { return Quote(filepath.Join(string(d), sshName)) }

// ExecPath is the value for GIT_EXEC_PATH. Git takes its transport for the web only from there,
// so it has links to all of git's other programs too.
func (d Dir) ExecPath() string { return filepath.Join(string(d), "git-core") }

// Signers is a configuration file that has git sign through the broker.
func (d Dir) Signers() string { return filepath.Join(string(d), "signers") }

// AlwaysSign is a configuration file that has git sign each "commit", or each "tag".
func (d Dir) AlwaysSign(kind string) string { return filepath.Join(string(d), "sign-each-"+kind) }

// An Installation says what the helpers stand in for.
type Installation struct {
	// Git is the real path of the user's.
	Git    string
	HasLFS bool
	// ExecPath returns the directory of that git's own programs.
	ExecPath func() (string, error)
}

// In returns the helpers' directory below a cache, and makes it unless an earlier session has.
func (i Installation) In(cache string) (Dir, error) {
	program := Program()
	identity := sha256.Sum256(fmt.Append(nil, program, filestamp.At(program), i.Git, filestamp.At(i.Git), i.HasLFS))
	dir := Dir(filepath.Join(cache, fmt.Sprintf("helpers-%x", identity[:8])))
	if state.Exists(string(dir)) {
		return dir, nil
	}
	if err := os.MkdirAll(cache, 0o700); err != nil {
		return "", err
	}
	draft, err := os.MkdirTemp(cache, "draft-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(draft)
	if err := errors.Join(i.linkPrograms(Dir(draft), program), writeSettings(Dir(draft), dir)); err != nil {
		return "", err
	}
	// Another session may have been quicker.
	if err := os.Rename(draft, string(dir)); err != nil && !state.Exists(string(dir)) {
		return "", err
	}
	return dir, nil
}

func (i Installation) linkPrograms(d Dir, program string) error {
	own, err := i.ExecPath()
	if err != nil {
		return err
	}
	entries, err := os.ReadDir(own)
	if err != nil {
		return err
	}
	targets := map[string]string{gitsOwn: own}
	for _, entry := range entries {
		targets[entry.Name()] = filepath.Join(own, entry.Name())
	}
	targets[httpName] = program
	targets[httpsName] = program
	if i.HasLFS {
		targets[lfsName] = program
	}

	err = os.Mkdir(d.ExecPath(), 0o700)
	for name, target := range targets {
		err = errors.Join(err, os.Symlink(target, filepath.Join(d.ExecPath(), name)))
	}
	for _, name := range []string{sshName, signPrefix + "gpg", signPrefix + "gpgsm", signPrefix + "ssh-keygen"} {
		err = errors.Join(err, os.Symlink(program, filepath.Join(string(d), name)))
	}
	return err
}

// writeSettings writes the configuration files into a draft of a directory.
func writeSettings(draft, final Dir) error {
	signer := func(format, usual string) string {
		path := filepath.Join(string(final), signPrefix+usual)
		return fmt.Sprintf("[gpg %q]\n\tprogram = %s\n", format, gitfile.Quote(path))
	}
	// The broker chooses the key, so any will do for git.
	signers := signer("openpgp", "gpg") + signer("x509", "gpgsm") + signer("ssh", "ssh-keygen") +
		"\tdefaultKeyCommand = echo key::outside\n[push]\n\tgpgSign = false\n"
	return errors.Join(
		os.WriteFile(draft.Signers(), []byte(signers), 0o600),
		os.WriteFile(draft.AlwaysSign("commit"), []byte("[commit]\n\tgpgSign = true\n"), 0o600),
		os.WriteFile(draft.AlwaysSign("tag"), []byte("[tag]\n\tgpgSign = true\n"), 0o600),
	)
}

// Quote makes one word of a text, for a shell.
func Quote(word string) string { return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'" }
