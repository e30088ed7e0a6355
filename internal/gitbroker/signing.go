package gitbroker

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/internal/gitbroker/link"
	"github.com/exarch-go/exarch/internal/lazy"
	"github.com/exarch-go/exarch/sandbox/guard"
	"github.com/exarch-go/exarch/sandbox/world"
)

const maxSigned = 4 << 20

// These match the whole head of a commit or a tag, and capture the address of whoever makes it.
const (
	objectID = `(?:[0-9a-f]{40}|[0-9a-f]{64})\n`
	someone  = `[^<>\n]*<[^<>\n]*> -?\d+ [+-]\d{4}\n`
	maker    = `[^<>\n]*(<[^<>\n]*>) -?\d+ [+-]\d{4}\n`
)

var (
	commitHead = lazy.Regexp(`\Atree ` + objectID + `(?:parent ` + objectID + `)*author ` + someone +
		`committer ` + maker + `(?:encoding [\w.-]+\n|mergetag object .*\n(?: .*\n)*|change-id \w+\n)*\n`)
	tagHead = lazy.Regexp(`\Aobject ` + objectID + `type (?:commit|tag|tree|blob)\ntag \S+\ntagger ` + maker + `\n`)
)

// checkOwn returns an error unless a text is a commit or a tag that the user makes. Committer is "Name <address>".
// A key that signs any text would also sign a release, a login or a push certificate.
func checkOwn(text, committer string) error {
	match := commitHead().FindStringSubmatch(text)
	if match == nil {
		match = tagHead().FindStringSubmatch(text)
	}
	if match == nil || strings.Contains(text, "\x00") {
		return errors.New("the user's key signs only commits and tags")
	}
	if !strings.HasSuffix(committer, match[1]) {
		return fmt.Errorf("the user's key signs only what %s commits or tags, and not %s", committer, match[1])
	}
	return nil
}

// sign gives a helper the user's signature of a commit or a tag.
func (b *Broker) sign(caller guard.Caller, h *link.Helper) error {
	if !mayCommit(caller.World) {
		return errors.New("the user's key signs only for an agent that may write the project's repository")
	}
	user, err := b.account()
	if err != nil {
		return err
	}
	text, err := io.ReadAll(io.LimitReader(h, maxSigned+1))
	if err != nil || len(text) > maxSigned {
		return errors.New("the text to sign is cut short, or is over 4 MiB")
	}
	committer, err := user.Committer(h.Context)
	if err != nil {
		return err
	}
	if err := checkOwn(string(text), committer); err != nil {
		caller.Note(err.Error()) // git does not always show what its signing program says
		return err
	}

	signer, err := user.Signer(h.Context, b.options.Project, b.options.Scratch)
	if err != nil {
		return err
	}
	if signer.Settings["user.signingkey"] == "" && signer.Settings["gpg.format"] != "ssh" {
		signer.Settings["user.signingkey"] = committer
	}
	_, mailbox, _ := strings.Cut(committer, "<")
	key := h.Request.Key
	if key != "" && key != signer.Settings["user.signingkey"] && !strings.HasSuffix(key, mailbox) {
		return fmt.Errorf("only the user's usual key signs, and not %.100q", key)
	}
	if err := os.MkdirAll(b.options.Scratch, 0o700); err != nil {
		return err
	}
	signature, err := signer.Sign(h.Context, string(text))
	if err != nil {
		caller.Note("the user has git sign, and their signing program failed outside the sandbox, where it cannot " +
			"ask on a terminal; they must unlock their key, as by signing something in their own shell: " + err.Error())
		return err
	}
	_, err = io.WriteString(h.Stdout, signature)
	return err
}

func mayCommit(w *guard.World) bool {
	dirs := w.Frame.GitDirs
	return len(dirs) > 0 && w.Permits(world.Effect{Kind: grant.Write, Target: dirs[0]}) == nil
}
