//go:build linux && (amd64 || arm64)

package warden

import (
	"context"
	"errors"
	"fmt"
	"net"
	"sync"

	"github.com/exarch-go/exarch/sandbox"
	"github.com/exarch-go/exarch/sandbox/world"
)

// A backend is the host's side. It has a warden for policies that restrict the
// network, and another, if there is ever a need, for those that do not.
type backend struct {
	Options
	probed chan struct{} // closed when the next three fields are set
	setup  setup
	level  sandbox.Level
	err    error

	mu      sync.Mutex
	wardens map[bool]*remote // by Policy.OpenNetwork; nil once closed
}

// Start returns a back end at once, and probes in the background by setting up a real warden.
func Start(options Options) sandbox.Backend {
	b := &backend{Options: options, probed: make(chan struct{}), wardens: map[bool]*remote{}}
	go func() {
		defer close(b.probed)
		b.err = b.probe()
	}()
	return b
}

// probe finds the strongest setup that works here, and leaves a warden running with it.
func (b *backend) probe() (err error) {
	if !mainWasCalled.Load() {
		return errors.New("this program did not call warden.Main at its start")
	}
	b.setup.Landlock, err = landlockVersion()
	if err != nil {
		return err
	}
	if b.MaxLandlock > 0 {
		b.setup.Landlock = min(b.setup.Landlock, b.MaxLandlock)
	}
	b.setup.Guest = b.Guest
	b.setup.Over = b.Over
	try := func(namespaces bool) error {
		b.setup.Namespaces = namespaces
		_, err := b.warden(false)
		return err
	}

	if b.Launch != nil {
		err := try(true)
		b.level = describe(b.setup, nil)
		return err
	}
	var noNamespaces error
	if b.Kind != Landlock {
		if err := try(true); err != nil {
			noNamespaces = explainNamespaces(err)
		}
	}
	if b.Kind == Namespaces && noNamespaces != nil {
		return noNamespaces
	}
	if b.Kind == Landlock || noNamespaces != nil {
		if err := try(false); err != nil {
			return fmt.Errorf("the sandbox did not start: %w", err)
		}
	}
	b.level = describe(b.setup, noNamespaces)
	b.level.Announces = !b.Guest && canAnnounce(b.setup.Namespaces)
	return nil
}

// warden returns a live warden, starting one if the last has died.
func (b *backend) warden(openNetwork bool) (*remote, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.wardens == nil {
		return nil, errors.New("the session has ended")
	}
	if r := b.wardens[openNetwork]; r != nil && !r.dead.Load() {
		return r, nil
	}
	if b.setup.Overlay != nil {
		return nil, errors.New("the copy of the project has ended with its sandbox") // it cannot be mounted again
	}
	setup := b.setup
	setup.OpenNetwork = openNetwork
	r, err := startRemote(setup, b.Options)
	if err == nil {
		b.wardens[openNetwork] = r
	}
	return r, err
}

func (b *backend) Level() (sandbox.Level, error) {
	<-b.probed
	return b.level, b.err
}

func (b *backend) Run(ctx context.Context, policy *sandbox.Policy, cmd sandbox.Command) (world.Exit, error) {
	if _, err := b.Level(); err != nil {
		return world.Exit{}, err
	}
	r, err := b.warden(policy.OpenNetwork)
	if err != nil {
		return world.Exit{}, fmt.Errorf("the sandbox did not start: %w", err)
	}
	return r.run(ctx, policy, cmd)
}

func (b *backend) Dial(ctx context.Context, port int) (net.Conn, error) {
	if _, err := b.Level(); err != nil {
		return nil, err
	}
	r, err := b.warden(false)
	if err != nil {
		return nil, err
	}
	return r.dial(port)
}

func (b *backend) Lingering() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, r := range b.wardens {
		if r.lingering() {
			return true
		}
	}
	return false
}

func (b *backend) Close() error {
	b.mu.Lock()
	wardens := b.wardens
	b.wardens = nil
	b.mu.Unlock()
	for _, r := range wardens {
		r.close()
	}
	return nil
}
