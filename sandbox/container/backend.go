//go:build linux && (amd64 || arm64)

package container

import (
	"bytes"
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

	"github.com/gofrs/flock"
	"golang.org/x/sys/unix"

	"github.com/exarch-go/exarch/sandbox"
	"github.com/exarch-go/exarch/sandbox/warden"
	"github.com/exarch-go/exarch/sandbox/world"
)

const (
	// namePrefix starts the name of a container, and of the directory that holds its socket and its lock.
	namePrefix = "exarch-container-"
	startTime  = 2 * time.Minute
)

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
	level.Name = Kind
	level.Image = b.image.Load()
	level.Summary = fmt.Sprintf("a %s container of %s, and in it %s", b.runtime.name(), cmp.Or(b.options.Image, "this machine's system directories"), level.Summary)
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
	b.Backend.Level()
	err := b.Backend.Close()
	b.background.Wait()
	return err
}

// launch starts a container, and makes the default image if that turns out to be missing.
func (b *backend) launch(openNetwork bool) (*net.UnixConn, func() error, error) {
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
	image, archive := skeleton()
	image = cmp.Or(b.options.Image, image)
	conn, wait, failure := b.start(reach, image, openNetwork)
	if failure == nil {
		return conn, wait, nil
	}
	switch stored, err := b.runtime.has(image); {
	case err != nil:
		return nil, nil, err
	case stored && b.options.Image != "":
		return nil, nil, failure
	case b.options.Image != "":
		return nil, nil, fmt.Errorf("%s has no image %s; get it with `%[1]s pull %[2]s`", b.runtime.name(), image)
	case !stored:
		if err := b.runtime.importImage(image, archive); err != nil {
			return nil, nil, err
		}
	}
	return b.start(reach, image, openNetwork)
}

func (b *backend) start(reach sandbox.Reach, image string, openNetwork bool) (*net.UnixConn, func() error, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, nil, err
	}
	dir, err := os.MkdirTemp(reach.Temp, namePrefix)
	if err != nil {
		return nil, nil, err
	}
	// The lock gets its name only once it is held, so that no other session takes this one for dead.
	lock := flock.New(dir + "/new")
	lock.TryLock()
	os.Rename(dir+"/new", dir+"/lock")
	release := func() {
		os.RemoveAll(dir)
		lock.Close()
	}
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: dir + "/s"})
	if err != nil {
		release()
		return nil, nil, fmt.Errorf("%w; set TMPDIR to a shorter path", err)
	}
	defer listener.Close()

	network := "none"
	if openNetwork {
		network = hostNetwork
	}
	var output bytes.Buffer
	client := b.runtime.command(slices.Concat(b.runtime.runFlags(filepath.Base(dir), network), mountFlags(reach, b.options.Image != ""),
		[]string{bind(self, entryPath, false), bind(dir+"/s", socketPath, true), "--entrypoint=" + entryPath, "--", image, network})...)
	client.Stderr = &output
	if err := client.Start(); err != nil {
		release()
		return nil, nil, err
	}
	wait := sync.OnceValue(func() error {
		defer release()
		defer listener.Close()
		if client.Wait() != nil {
			b.remove(dir)
			return b.runtime.complaint(output.Bytes())
		}
		return nil
	})
	b.background.Go(func() { wait() })

	listener.SetDeadline(time.Now().Add(startTime))
	conn, err := listener.AcceptUnix()
	if err != nil {
		client.Process.Kill()
		if os.IsTimeout(err) {
			return nil, nil, fmt.Errorf("%s started no container in %v; see whether `%[1]s info` works", b.runtime.name(), startTime)
		}
		return nil, nil, cmp.Or(wait(), err)
	}
	if b.options.Image != "" && !openNetwork {
		b.image.Store(imageOf(conn))
	}
	return conn, wait, nil
}

// imageOf looks at an image through the container's first process.
func imageOf(conn *net.UnixConn) *sandbox.Image {
	var proc string
	if raw, err := conn.SyscallConn(); err == nil {
		raw.Control(func(fd uintptr) {
			if peer, err := unix.GetsockoptUcred(int(fd), unix.SOL_SOCKET, unix.SO_PEERCRED); err == nil {
				proc = fmt.Sprintf("/proc/%d", peer.Pid)
			}
		})
	}
	environ, _ := os.ReadFile(proc + "/environ")
	return &sandbox.Image{
		Root: proc + "/root",
		Env: slices.DeleteFunc(strings.Split(string(environ), "\x00"), func(pair string) bool {
			name, _, _ := strings.Cut(pair, "=")
			return slices.Contains([]string{"", "HOME", "HOSTNAME", "TERM"}, name) // the runtime's, not the image's
		}),
	}
}

// remove tries twice: at first, Podman may only find out that the container's monitor has died.
func (b *backend) remove(dir string) {
	for range 2 {
		if b.runtime.command("rm", "--force", filepath.Base(dir)).Run() == nil {
			return
		}
	}
}

// removeAbandoned clears up after sessions that were killed. Their containers
// stop by themselves, but stay on the books if the runtime was killed too.
func (b *backend) removeAbandoned(temp string) {
	entries, _ := os.ReadDir(temp)
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), namePrefix) {
			continue
		}
		dir := filepath.Join(temp, entry.Name())
		var stat unix.Stat_t
		if unix.Lstat(dir, &stat) != nil || !entry.IsDir() || int(stat.Uid) != os.Geteuid() {
			continue
		}
		lock := flock.New(dir+"/lock", flock.SetFlag(os.O_RDONLY))
		if free, _ := lock.TryLock(); free {
			b.remove(dir)
			os.RemoveAll(dir)
		}
		lock.Close()
	}
}
