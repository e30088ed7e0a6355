package seatbelt

import (
	"context"
	"fmt"
	"net"
	"slices"
	"strings"
	"sync"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/internal/proctree"
	"github.com/exarch-go/exarch/sandbox"
	"github.com/exarch-go/exarch/sandbox/world"
)

// A backend starts programs as Direct does, but through sandbox-exec.
type backend struct {
	sandbox.Direct
	launcher string // the path of sandbox-exec
	proxy    net.Listener
	probe    func() error // calls try, once
	policies sync.Map     // what asStored made of each policy, by its key

	mu     sync.Mutex
	groups []int // the process groups of the commands that may have a process left
}

// Start returns the back end. On other systems than macOS it refuses every command.
func Start(hooks sandbox.Hooks) sandbox.Backend { return start("/usr/bin/sandbox-exec", hooks) }

func start(launcher string, hooks sandbox.Hooks) sandbox.Backend {
	proxy, err := net.Listen("tcp4", "127.0.0.1:0")
	if err != nil {
		return sandbox.Unavailable{Reason: err}
	}
	if hooks.Proxy != nil {
		go hooks.Proxy(proxy)
	}
	b := &backend{launcher: launcher, proxy: proxy}
	b.probe = sync.OnceValue(b.try)
	go b.probe()
	return b
}

// try runs a program under every kind of rule, so that one which this system does not know shows now.
func (b *backend) try() error {
	policy := &sandbox.Policy{
		Regions: grant.Regions{
			{Path: "/", Read: grant.Allow, Write: grant.Deny, Exec: grant.Allow},
			{Path: "/var/empty", Read: grant.Allow, Write: grant.Allow},
		},
		Sockets: []string{"/var/empty/socket"},
	}
	const anyProxyPort = 1
	var output strings.Builder
	cmd := sandbox.Command{Path: "/usr/bin/true", Argv: []string{"true"}, Stderr: &output}
	exit, err := b.run(context.Background(), profile(policy, []string{"/var/empty/file"}, anyProxyPort), cmd)
	if err != nil {
		return fmt.Errorf("seatbelt needs macOS and its sandbox-exec: %w", err)
	}
	if exit.Code != 0 {
		return fmt.Errorf("sandbox-exec failed with status %d, as it does inside another sandbox: %s",
			exit.Code, strings.TrimSpace(output.String()))
	}
	return nil
}

func (b *backend) Level() (sandbox.Level, error) {
	gaps := []string{
		"programs reach no loopback port, not even their own servers', " +
			"unless --allow-host localhost:PORT or 'localhost:*' allows it",
		"a program that leaves its process group outlives a timeout, and any outlives a killed exarch; " +
			"they stay confined",
		"programs can reach a socket of yours in a writable directory, have no /tmp, and have no cap on their number",
	}
	return sandbox.Level{Name: Kind, Summary: "macOS's Seatbelt", Gaps: gaps}, b.probe()
}

func (b *backend) Run(ctx context.Context, policy *sandbox.Policy, cmd sandbox.Command) (world.Exit, error) {
	if err := b.probe(); err != nil {
		return world.Exit{}, err
	}
	stored, known := b.policies.Load(policy.Key)
	if !known {
		stored = asStored(policy)
		b.policies.Store(policy.Key, stored)
	}
	port := 0
	if cmd.Credential != "" {
		port = b.proxy.Addr().(*net.TCPAddr).Port
	}
	if !policy.OpenNetwork {
		cmd.Env = sandbox.ProxyEnv(cmd.Env, b.proxy.Addr().String(), cmd.Credential)
	}
	return b.run(ctx, profile(stored.(*sandbox.Policy), cmd.Protect, port), cmd)
}

func (b *backend) run(ctx context.Context, profile string, cmd sandbox.Command) (world.Exit, error) {
	cmd.Argv = append([]string{b.launcher, "-p", profile, "--", cmd.Path}, cmd.Argv[1:]...)
	cmd.Path = b.launcher
	cmd.Grouped = func(group int) {
		b.mu.Lock()
		defer b.mu.Unlock()
		b.groups = append(b.groups, group)
	}
	defer b.liveGroups() // so that an empty group is forgotten before its number is used again
	return b.Direct.Run(ctx, nil, cmd)
}

// liveGroups forgets the process groups that have ended, and returns the others.
func (b *backend) liveGroups() []int {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.groups = slices.DeleteFunc(b.groups, func(group int) bool { return !proctree.GroupLives(group) })
	return slices.Clone(b.groups)
}

func (b *backend) Lingering() bool { return len(b.liveGroups()) > 0 }

func (b *backend) Close() error {
	b.probe()
	for _, group := range b.liveGroups() {
		proctree.Kill(group, proctree.NewMark())
	}
	return b.proxy.Close()
}
