package session

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/internal/config"
	"github.com/exarch-go/exarch/internal/nolinks"
	"github.com/exarch-go/exarch/internal/ready"
	"github.com/exarch-go/exarch/internal/tasks"
	"github.com/exarch-go/exarch/sandbox/container"
	"github.com/exarch-go/exarch/sandbox/guard"
	"github.com/exarch-go/exarch/sandbox/warden"
)

// Under namespaces, the whole process that hosts a task sees the task's copy at the project's own path. It reads the
// user's trust and config first. From the mount on, it cannot reach the original at all.

// HostCommands returns the ways to start the process that is to host a task, given the plain one. The caller uses the
// first that starts. The setup must have the task's options.
func (s *Setup) HostCommands(ctx context.Context, folder tasks.Folder, plain *exec.Cmd) []*exec.Cmd {
	if mounting := warden.WithOwnMounts(plain); mounting != nil && s.mayNeedOverlay(ctx, folder) {
		return []*exec.Cmd{mounting, plain}
	}
	return []*exec.Cmd{plain}
}

// mayNeedOverlay goes by what can be known without a grant. A process is kept out of a user namespace where that would
// only be in the way.
func (s *Setup) mayNeedOverlay(ctx context.Context, folder tasks.Folder) bool {
	if layout, err := TaskCopy(s.Place.Dirs, folder).Layout(); err == nil {
		return layout.IsOverlay()
	}
	settings, err := s.UserConfig(ctx)
	if err != nil {
		return false
	}
	flags := s.Authority
	kind := cmp.Or(flags.Sandbox, settings.Sandbox.Kind, "auto")
	isConfined := (kind == "auto" || kind == warden.Namespaces) && flags.Base != "dangerous"
	dirs := s.Place.Dirs
	needed := append([]string{dirs.Config, dirs.State, dirs.Cache, dirs.Data, flags.Extend}, flags.Restrict...)
	wouldHide := slices.ContainsFunc(needed, func(path string) bool {
		return path != "" && grant.Within(grant.RealPath(path), folder.Project)
	})
	return isConfined && !wouldHide && s.whoWouldSeeOriginal(settings) == ""
}

// whoWouldSeeOriginal names something that is given paths, and to which the project's would still mean the original.
// It returns "" if there is none.
func (s *Setup) whoWouldSeeOriginal(settings *config.Config) string {
	if cmp.Or(s.Authority.Sandbox, settings.Sandbox.Kind) == container.Kind {
		return "the container sandbox"
	}
	if sockets := slices.Concat(s.Authority.AllowSockets, settings.Sockets); len(sockets) > 0 {
		return "the server at " + sockets[0]
	}
	// These hand the work to a daemon, or do not work in a user namespace at all.
	programs := []string{"docker", "podman", "nerdctl", "ssh", "sudo", "doas", "flatpak", "snap"}
	for _, server := range settings.MCP {
		if len(server.Command) > 0 && slices.Contains(programs, filepath.Base(server.Command[0])) {
			return "the MCP server " + server.Name
		}
	}
	return ""
}

// mayOverlay reports whether the task's copy could be an overlay, given the grant in the original.
func (s *Session) mayOverlay(w *guard.World) bool {
	return warden.CanMountForSelf() && w.CanSeeOverlay(s.setup.Task.Project)
}

// mountTaskCopy puts the copy at the project's path, for as long as this process lives.
func (s *Session) mountTaskCopy(lasting ready.Lasting, layout *ready.Layout) error {
	if who := s.setup.whoWouldSeeOriginal(s.settings); who != "" {
		return fmt.Errorf("this task sees its copy at the project's own path, where %s would find your files; "+
			"take that out of your config to go on with it", who)
	}
	overlay, err := lasting.Overlay(layout)
	if err == nil {
		err = warden.MountForSelf(overlay)
	}
	if err != nil {
		return fmt.Errorf("cannot mount the task's copy of the project: %w. Its files are safe in %s, "+
			"and 'exarch diff' and 'exarch land' still work; see 'exarch doctor'", err, lasting.Tree)
	}
	s.taskCopy.Overlay = overlay
	s.taskSnapshot = layout.Snapshot
	s.taskCopy.Protected = slices.DeleteFunc(s.taskCopy.Protected, func(tree string) bool {
		return grant.Within(tree, overlay.At)
	})
	// Its programs reach their files by way of the mount, so they need write in no task's folder.
	s.taskCopy.Protected = append(s.taskCopy.Protected, grant.RealPath(filepath.Dir(s.setup.Task.Work)))

	mounted, err := os.Stat(overlay.At)
	if err != nil {
		return err
	}
	s.checkMount = func() { exitUnlessMounted(overlay.At, mounted) }
	go func() {
		const interval = 50 * time.Millisecond
		for range time.Tick(interval) {
			s.checkMount()
		}
	}()
	return nil
}

// exitUnlessMounted is for a user who removes or renames the project's folder, which takes the mount with it. A folder
// that they then put in its place would pass for the copy. Even closing the session writes there, so the process ends
// as if it had been killed, and the task can go on from that.
func exitUnlessMounted(path string, mounted os.FileInfo) {
	if now, err := os.Stat(path); nolinks.IsAbsent(err) || (err == nil && !os.SameFile(now, mounted)) {
		fmt.Fprintf(os.Stderr, "exarch: the task has stopped, because %s was moved or removed\n", path)
		os.Exit(1)
	}
}
