package gitbroker

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/exarch-go/exarch/internal/gitbroker/address"
	"github.com/exarch-go/exarch/internal/gitbroker/helper"
	"github.com/exarch-go/exarch/internal/gitbroker/link"
	"github.com/exarch-go/exarch/internal/gitbroker/push"
	"github.com/exarch-go/exarch/sandbox/guard"
)

// Git's services, and those of Git LFS.
const (
	uploadPack      = "git-upload-pack"
	uploadArchive   = "git-upload-archive"
	receivePack     = "git-receive-pack"
	lfsAuthenticate = "git-lfs-authenticate"
	lfsTransfer     = "git-lfs-transfer"
)

// sshFailed is the status of an ssh that did not get as far as running its command.
const sshFailed = 255

// serveSSH runs one of git's services over the user's ssh. The command line is made anew from the address.
func (b *Broker) serveSSH(caller guard.Caller, h *link.Helper) (link.Outcome, error) {
	service, argument, _ := strings.Cut(h.Request.Command, " ")
	user, host := address.SplitUser(h.Request.Destination)
	switch service {
	case lfsTransfer:
		return link.Outcome{Status: 1}, nil // Git LFS then asks for a store on the web
	case lfsAuthenticate:
		path := argument[:max(strings.LastIndexByte(argument, ' '), 0)] // an operation follows it
		if remote, ok := address.SSH(user, host, h.Request.Port, path); ok {
			return b.introduceStore(caller, h, remote)
		}
	case uploadPack, uploadArchive, receivePack:
		if remote, ok := address.SSH(user, host, h.Request.Port, strings.Trim(argument, "'")); ok {
			return b.runService(caller, h, remote, service)
		}
	}
	const reason = "the user's keys serve only git's own services, at an address with no unusual character in it"
	return link.Outcome{Declined: reason}, nil
}

func (b *Broker) runService(
	caller guard.Caller, h *link.Helper, remote address.Address, service string,
) (link.Outcome, error) {
	user, err := b.account()
	if err != nil {
		return link.Outcome{}, err
	}
	if err := b.admit(caller, remote); err != nil {
		return link.Outcome{Declined: err.Error()}, nil
	}
	protocol := ""
	if service == uploadPack {
		protocol = knownProtocol(h.Request.Protocol)
	}
	cmd, err := user.SSH(h.Context, remote, service+" "+helper.Quote(remote.Path), protocol)
	if err != nil {
		return link.Outcome{}, err
	}
	cmd.Stderr = h.Stderr
	toServer, inErr := cmd.StdinPipe()
	fromServer, outErr := cmd.StdoutPipe()
	if err := errors.Join(inErr, outErr, cmd.Start()); err != nil {
		return link.Outcome{}, err
	}

	if service == receivePack {
		err = relayPush(caller, h, remote, toServer, bufio.NewReader(fromServer))
	} else {
		relay(h, h, toServer, fromServer)
	}
	toServer.Close()
	fromServer.Close()
	cmd.Wait()
	if cmd.ProcessState.ExitCode() == sshFailed {
		return link.Outcome{}, b.explainSSH(remote)
	}
	return link.Outcome{Status: cmd.ProcessState.ExitCode()}, err
}

// knownProtocol returns the version of git's protocol that a program has asked for, if it is one.
func knownProtocol(wanted string) string {
	if slices.Contains([]string{"version=1", "version=2"}, wanted) {
		return wanted
	}
	return ""
}

// relay copies in both directions, until the server has no more to say.
func relay(h *link.Helper, fromGit io.Reader, toServer io.WriteCloser, fromServer io.Reader) {
	go func() {
		io.Copy(toServer, fromGit)
		toServer.Close()
	}()
	io.Copy(h.Stdout, fromServer)
}

// relayPush shows git the server's refs, and lets the server have git's answer only once that is allowed.
func relayPush(
	caller guard.Caller, h *link.Helper, remote address.Address, toServer io.WriteCloser, fromServer io.Reader,
) error {
	toGit := bufio.NewWriter(h.Stdout)
	tips, err := push.ReadTips(io.TeeReader(fromServer, toGit))
	toGit.Flush()
	if err != nil {
		return nil // the server, or ssh, has said why
	}
	request, err := push.ReadRequest(h)
	if errors.Is(err, io.EOF) {
		request, err = &push.Request{}, nil // git has given up, as when a hook refuses
	}
	if err != nil {
		return err
	}
	var pack io.Reader = h
	if !request.HasPack() {
		pack = strings.NewReader("")
	}

	if err := authorizePush(caller, h, remote, tips, request); err != nil {
		io.WriteString(toServer, push.Flush)
		io.Copy(io.Discard, pack) // git reads no answer until it has sent that
		io.WriteString(h.Stdout, request.Rejection(err.Error()))
		return nil
	}
	relay(h, io.MultiReader(strings.NewReader(request.Encode()), pack), toServer, fromServer)
	return nil
}

// explainSSH follows what ssh itself has said.
func (b *Broker) explainSSH(remote address.Address) error {
	text := fmt.Sprintf("the user's ssh, which runs outside the sandbox and cannot ask them anything, did not get "+
		"to %s. If that is not the network's doing, they must add their key to their agent (ssh-add), or accept the "+
		"host's key by running `git ls-remote %[1]s` in their own shell", remote)
	for _, entry := range b.atStart().Settings {
		if entry.Key() == "core.sshcommand" {
			text += ". The repository's core.sshCommand is not run outside; they can move it to a file " +
				"that their global config includes with includeIf"
		}
	}
	return errors.New(text)
}
