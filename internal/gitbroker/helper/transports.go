package helper

import (
	"cmp"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/exarch-go/exarch/internal/gitbroker/link"
)

// runSSH stands in for ssh, as git and Git LFS call it: options, a destination and one command.
// Of the options only the port counts, since others could run a program.
func runSSH(args []string) (status int) {
	request := link.Request{Service: link.SSH, Protocol: os.Getenv("GIT_PROTOCOL")}
	words := args
	for len(words) > 2 && strings.HasPrefix(words[0], "-") {
		if words[0] == "-p" {
			request.Port = words[1]
		}
		if words[0] == "-p" || words[0] == "-o" {
			words = words[1:]
		}
		words = words[1:]
	}
	if len(words) > 0 {
		request.Destination = words[0]
		request.Command = strings.Join(words[1:], " ")
	}

	outcome := converse(link.Call{Request: request})
	if outcome.Declined != "" {
		return runUnaided(outcome.Declined, cmp.Or(os.Getenv("GIT_SSH"), "ssh"), args)
	}
	return outcome.Status
}

// runWeb stands in for git's transport for the web, whose arguments are a remote's name and its address.
// It gives the real one the broker's address. The git that started it still has the remote's own.
func runWeb(name string, args []string) (status int) {
	real := filepath.Join(os.Getenv("GIT_EXEC_PATH"), gitsOwn, name)
	if len(args) != 2 {
		return run(real, args)
	}
	var settings [][2]string
	if proxy, err := url.Parse(proxyURL()); err == nil && proxy.Host != "" {
		// Git would have the user's credential helper store the proxy's password, and complain that it cannot.
		settings = append(settings, [2]string{"credential.http://" + proxy.Host + ".helper", ""})
	}
	outcome := converse(link.Call{
		Request: link.Request{Service: link.Web, URL: args[1]},
		Routed: func(route string) int {
			// With no remote's name, it reads no proxy from that remote's settings.
			return run(real, []string{route, route}, ConfigEnv(os.Environ(), append(settings, throughProxy())...)...)
		},
	})
	if outcome.Declined != "" {
		return runUnaided(outcome.Declined, real, args, ConfigEnv(os.Environ(), settings...)...)
	}
	return outcome.Status
}
