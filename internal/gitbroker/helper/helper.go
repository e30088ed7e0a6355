// Package helper is what git runs in the sandbox in place of ssh, its own transport for the web, Git LFS and a signing
// program. Each is this same binary under another name, and hands the work to the broker. None holds a credential, and
// the broker does not rely on any of them.
package helper

import (
	"bufio"
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"sync/atomic"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/internal/gitbroker/link"
	"github.com/exarch-go/exarch/internal/proctree"
)

// The names under which this binary is a helper.
const (
	sshName    = "ssh"
	httpName   = "git-remote-http"
	httpsName  = "git-remote-https"
	lfsName    = "git-lfs"
	signPrefix = "exarch-as-" // and then the usual program's name
)

// fatal is the status with which git itself gives up.
const fatal = 128

// mainWasCalled keeps a program that would not help from being named as one that does.
var mainWasCalled atomic.Bool

// Main does a helper's work, and never returns, if this process was started as one. Call it first in main.
func Main() {
	mainWasCalled.Store(true)
	name := filepath.Base(os.Args[0])
	args := os.Args[1:]
	switch name {
	case sshName:
		os.Exit(runSSH(args))
	case httpName, httpsName:
		os.Exit(runWeb(name, args))
	case lfsName:
		os.Exit(runLFS(args))
	case signPrefix + "gpg", signPrefix + "gpgsm", signPrefix + "ssh-keygen":
		os.Exit(runSigner(name[len(signPrefix):], args))
	}
}

// Program returns the path of the program that helps, or "" if this one cannot.
func Program() string {
	if !mainWasCalled.Load() {
		return ""
	}
	return proctree.SelfPath()
}

// converse makes a call to the broker. It gives the call this process's streams, where it has none.
func converse(call link.Call) link.Outcome {
	conn, err := dial()
	if err != nil {
		return link.Outcome{Declined: "exarch cannot be reached, since " + err.Error()}
	}
	if call.Stdin == nil {
		call.Stdin = os.Stdin
	}
	if call.Stdout == nil {
		call.Stdout = os.Stdout
	}
	call.Stderr = os.Stderr
	objects := &objectReader{}
	defer objects.close()
	call.Object = objects.read

	outcome, err := call.Run(conn)
	if err != nil {
		return link.Outcome{Status: fail(err.Error())}
	}
	return outcome
}

// ProxyVariable leads helpers to the proxy where other programs are given none.
const ProxyVariable = "GIT_EXARCH_PROXY"

func proxyURL() string { return cmp.Or(os.Getenv(ProxyVariable), os.Getenv("HTTPS_PROXY")) }

// dial opens a tunnel to the broker, through the proxy.
func dial() (net.Conn, error) {
	proxy, err := url.Parse(proxyURL())
	if err != nil || (proxy.User == nil && os.Getenv(ProxyVariable) == "") {
		return nil, errors.New("HTTPS_PROXY has been changed")
	}
	conn, err := net.Dial("tcp", proxy.Host)
	if err != nil {
		return nil, err
	}
	credential := base64.StdEncoding.EncodeToString([]byte(proxy.User.String()))
	fmt.Fprintf(conn, "CONNECT %s:80 HTTP/1.1\r\nHost: %[1]s:80\r\nProxy-Authorization: Basic %s\r\n\r\n",
		link.Host, credential)
	// The broker says no more until it has a request, so the reader takes nothing that follows.
	response, err := http.ReadResponse(bufio.NewReader(conn), &http.Request{Method: http.MethodConnect})
	if err == nil && response.StatusCode != http.StatusOK {
		err = errors.New("the proxy answered " + response.Status)
	}
	if err != nil {
		conn.Close()
		return nil, err
	}
	return conn, nil
}

func fail(message string) (status int) {
	fmt.Fprintln(os.Stderr, "exarch:", message)
	return fatal
}

// run runs a program in this one's place, with some more variables.
func run(program string, args []string, env ...string) (status int) {
	cmd := exec.Command(program, args...)
	cmd.Env = append(os.Environ(), env...)
	cmd.Stdin = os.Stdin
	cmd.Stdout = os.Stdout
	cmd.Stderr = os.Stderr
	err := cmd.Run()
	if cmd.ProcessState == nil {
		return fail(err.Error())
	}
	return cmd.ProcessState.ExitCode()
}

// runUnaided is run for what the broker has declined. The reason is given only if that turns out to matter.
func runUnaided(reason, program string, args []string, env ...string) (status int) {
	status = run(program, args, env...)
	if status != 0 {
		fail(reason)
	}
	return status
}

// ConfigEnv returns the variables that add settings, each a key and a value, to those that env gives git.
func ConfigEnv(env []string, settings ...[2]string) (added []string) {
	count, _ := strconv.Atoi(grant.Getenv(env, "GIT_CONFIG_COUNT"))
	for _, setting := range settings {
		number := strconv.Itoa(count)
		added = append(added, "GIT_CONFIG_KEY_"+number+"="+setting[0], "GIT_CONFIG_VALUE_"+number+"="+setting[1])
		count++
	}
	return append(added, "GIT_CONFIG_COUNT="+strconv.Itoa(count))
}

// throughProxy is the setting that keeps any proxy in git's configuration from taking what is for the broker.
func throughProxy() [2]string { return [2]string{"http.http://" + link.Host + "/.proxy", proxyURL()} }
