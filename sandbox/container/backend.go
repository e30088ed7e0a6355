//go:build linux && (amd64 || arm64)

package container

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/exarch-go/exarch/internal/state"
	"github.com/exarch-go/exarch/internal/tailbuf"
	"github.com/exarch-go/exarch/sandbox"
	"github.com/exarch-go/exarch/sandbox/warden"
	"github.com/exarch-go/exarch/sandbox/world"
)

const (
	// namePrefix starts the name of a container, and of the directory that holds its socket and its lock.
	namePrefix   = "exarch-container-"
	startTimeout = 2 * time.Minute
)

// A backend is the warden's back end, with each warden launched in a container.
type backend struct {
	sandbox.Backend // the warden's
	options         Options
	runtime         runtime // found by the first launch, which Level waits for
	image           atomic.Pointer[sandbox.Image]
	background      sync.WaitGroup
}

// Start returns a back end at once, and starts its container in the background.
func Start(options Options) sandbox.Backend {
	b := &backend{options: options}
	b.Backend = warden.Start(warden.Options{Hooks: options.Hooks, Kind: warden.Namespaces, Launch: b.launch})
	return b
}

func (b *backend) Level() (sandbox.Level, error) {
	level, err := b.Backend.Level()
	contents := cmp.Or(b.options.Image, "this machine's system directories")
	level.Name = Kind
	level.Image = b.image.Load()
	level.Summary = fmt.Sprintf("a %s container of %s, and in it %s", b.runtime.name(), contents, level.Summary)
	return level, err
}

func (b *backend) Run(ctx context.Context, policy *sandbox.Policy, cmd sandbox.Command) (world.Exit, error) {
	if b.options.Image != "" {
		policy = forImage(policy)
	}
	return b.Backend.Run(ctx, policy, cmd)
}

// Close waits until the runtime has removed the container.
func (b *backend) Close() error {
	b.Backend.Level() // waits for the first launch
	err := b.Backend.Close()
	b.background.Wait()
	return err
}

// launch starts a container, and makes the default image if that turns out to be missing.
func (b *backend) launch(openNetwork bool) (conn *net.UnixConn, wait func() error, err error) {
	reach, err := b.options.Reach()
	if err != nil {
		return nil, nil, err
	}
	if b.runtime.path == "" {
		b.runtime, err = findRuntime(b.options.Runtime, reach.Regions)
		if err != nil {
			return nil, nil, err
		}
		b.background.Go(func() { b.removeAbandoned(reach.Temp) })
	}

	// The image is nearly always there, and asking first would cost a run of the runtime.
	defaultImage, archive := skeleton()
	image := cmp.Or(b.options.Image, defaultImage)
	conn, wait, failure := b.start(reach, image, openNetwork)
	if failure == nil {
		return conn, wait, nil
	}
	stored, err := b.runtime.has(image)
	if err != nil {
		return nil, nil, err
	}
	if b.options.Image != "" && stored {
		return nil, nil, failure
	}
	if b.options.Image != "" {
		return nil, nil, fmt.Errorf("%s has no image %s; get it with `%[1]s pull %[2]s`", b.runtime.name(), image)
	}
	if !stored {
		if err := b.runtime.importImage(image, archive); err != nil {
			return nil, nil, err
		}
	}
	return b.start(reach, image, openNetwork)
}

// start runs a container, and returns the connection that its first process makes. Wait returns when it has ended.
func (b *backend) start(
	reach sandbox.Reach, image string, openNetwork bool,
) (conn *net.UnixConn, wait func() error, err error) {
	self, err := os.Executable()
	if err != nil {
		return nil, nil, err
	}
	dir, err := newRunDir(reach.Temp)
	if err != nil {
		return nil, nil, err
	}
	defer dir.listener.Close()

	network := "none"
	if openNetwork {
		network = hostNetwork
	}
	args := b.runtime.runFlags(dir.containerName(), network)
	args = append(args, mountFlags(reach, b.options.Image != "")...)
	args = append(args, bind(self, entryPath, false), bind(dir.socket(), socketPath, true))
	args = append(args, "--entrypoint="+entryPath, "--", image, network)
	output := tailbuf.New(maxComplaint)
	client := b.runtime.command(args...)
	client.Stderr = output
	if err := client.Start(); err != nil {
		dir.remove()
		return nil, nil, err
	}
	wait = sync.OnceValue(func() error {
		defer dir.remove()
		if err := client.Wait(); err != nil {
			b.removeContainer(dir.containerName())
			return b.runtime.complaint(err, output)
		}
		return nil
	})
	b.background.Go(func() { wait() })

	dir.listener.SetDeadline(time.Now().Add(startTimeout))
	conn, err = dir.listener.AcceptUnix()
	if err != nil {
		client.Process.Kill()
		return nil, nil, b.whyNotConnected(err, wait)
	}
	if b.options.Image != "" && !openNetwork {
		b.image.Store(imageOf(conn))
	}
	return conn, wait, nil
}

func (b *backend) whyNotConnected(acceptErr error, wait func() error) error {
	if os.IsTimeout(acceptErr) {
		const format = "%s started no container in %v; see whether `%[1]s info` works"
		return fmt.Errorf(format, b.runtime.name(), startTimeout)
	}
	if err := wait(); err != nil {
		return err
	}
	return acceptErr
}

// imageOf looks at an image through the container's first process.
func imageOf(conn *net.UnixConn) *sandbox.Image {
	proc := procDirOfPeer(conn)
	environ, _ := os.ReadFile(proc + "/environ")
	isRuntimes := func(pair string) bool {
		name, _, _ := strings.Cut(pair, "=")
		return slices.Contains([]string{"", "HOME", "HOSTNAME", "TERM"}, name)
	}
	env := slices.DeleteFunc(strings.Split(string(environ), "\x00"), isRuntimes)
	return &sandbox.Image{Root: proc + "/root", Env: env}
}

// procDirOfPeer returns the directory in /proc of the process at a connection's other end, or "".
func procDirOfPeer(conn *net.UnixConn) (dir string) {
	raw, err := conn.SyscallConn()
	if err != nil {
		return ""
	}
	raw.Control(func(fd uintptr) {
		if peer, err := unix.GetsockoptUcred(int(fd), unix.SOL_SOCKET, unix.SO_PEERCRED); err == nil {
			dir = fmt.Sprintf("/proc/%d", peer.Pid)
		}
	})
	return dir
}

// removeContainer tries twice: at first, Podman may only find out that the container's monitor has died.
func (b *backend) removeContainer(name string) {
	for range 2 {
		if err := b.runtime.command("rm", "--force", name).Run(); err == nil {
			return
		}
	}
}

// removeAbandoned clears up after sessions that were killed. Their containers
// stop by themselves, but the runtime keeps a record of them if it was killed too.
func (b *backend) removeAbandoned(temp string) {
	isAnothers := func(lock string) bool {
		var stat unix.Stat_t
		err := unix.Lstat(filepath.Dir(lock), &stat)
		return err != nil || stat.Mode&unix.S_IFMT != unix.S_IFDIR || int(stat.Uid) != os.Geteuid()
	}
	locks := slices.DeleteFunc(state.Glob(temp, namePrefix+"*/lock"), isAnothers)
	state.Sweep(locks, func(lease *state.Lease) {
		dir := runDir{path: filepath.Dir(lease.Path())}
		b.removeContainer(dir.containerName())
		dir.remove()
	})
}
