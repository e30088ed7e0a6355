package guard

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/internal/protect"
	"github.com/exarch-go/exarch/sandbox"
	"github.com/exarch-go/exarch/sandbox/world"
)

// Run starts a program and waits for it, in the sandbox if the grant restricts anything that it could do.
func (w *World) Run(ctx context.Context, cmd world.Command) (world.Exit, error) {
	command, program, err := w.admit(ctx, cmd)
	if err != nil {
		return world.Exit{}, err
	}
	command.NoSurvivors = cmd.NoSurvivors
	if !w.Confined() {
		return sandbox.Direct{}.Run(ctx, nil, command)
	}
	backend := w.Sandbox()
	level, err := backend.Level()
	if err != nil {
		return world.Exit{}, w.cannotConfine(cmd.Argv[0], err)
	}
	job := w.newJob(ctx, program)
	defer job.end(backend)
	policy := w.policyFor(ctx, program)
	job.connect(&command)
	job.listen(&command)
	command.Env = withImageEnv(level.Image, w.programEnv(command.Env))
	command.Stdin = w.unreopenable(command.Stdin)
	if w.Watch != nil && !w.open {
		protected, found := w.Watch.Before(backend.Lingering(), level.Mounts)
		command.Protect = protected
		job.note(w.quarantined(found)...)
	}
	unmade := UnmadeExclusions(policy.Regions)
	exit, err := backend.Run(ctx, policy, command)
	if w.Watch != nil && !w.open {
		job.note(w.quarantined(w.Watch.After(backend.Lingering()))...)
	}
	for _, path := range unmade {
		job.note(w.quarantined(protect.Evict(path, w.State))...)
	}
	if err == nil && level.Name != "external" {
		job.explain(policy, command, exit)
	}
	exit.Notes = job.takeNotes()
	return exit, err
}

// UnmadeExclusions lists the excluded paths in writable trees that do not exist.
// A kernel has nothing to hold on to there, so they are looked for afterwards.
func UnmadeExclusions(regions grant.Regions) (paths []string) {
	for i, region := range regions {
		if region.Write != grant.Allow && regions[:i].At(region.Path).Write == grant.Allow {
			if _, err := os.Lstat(region.Path); err != nil {
				paths = append(paths, region.Path)
			}
		}
	}
	return paths
}

// Detach starts a program that outlives the session, which nothing in a sandbox can.
func (w *World) Detach(ctx context.Context, cmd world.Command) (int, error) {
	effect := world.Effect{Kind: grant.Detach, Target: cmd.Argv[0]}
	if err := w.Use(ctx, effect); err != nil {
		return 0, err
	}
	command, _, err := w.admit(ctx, cmd)
	if err != nil {
		return 0, err
	}
	if w.Confined() && w.Sandbox() != (sandbox.Direct{}) {
		return 0, w.block(effect, "everything in a sandbox ends with the session", "start it with `spawn`: it then runs for as long as the session does", "")
	}
	return sandbox.Direct{}.Detach(command)
}

func (w *World) cannotConfine(name string, cause error) error {
	return w.block(world.Effect{Kind: grant.Exec, Target: name}, "the grant cannot be enforced here: "+cause.Error(),
		"no program can run until the user has seen to this; `exarch doctor` tells them how",
		"exarch doctor; or --sandbox external, if something else confines exarch")
}

// block reports and returns a denial that comes from no rule.
func (w *World) block(effect world.Effect, reason, help, remedy string) error {
	d := &world.Denial{Effect: effect, Message: subject(effect) + " denied: " + reason, Help: help}
	w.report(world.Event{Kind: world.Denied, Effect: effect, Message: d.Message, Remedy: remedy})
	return d
}

// admit finds a command's program and obtains leave to start it. It returns the program's real path too.
func (w *World) admit(ctx context.Context, cmd world.Command) (sandbox.Command, string, error) {
	if ctx.Err() != nil {
		return sandbox.Command{}, "", context.Cause(ctx)
	}
	path, request, err := w.findProgram(cmd.Argv[0], cmd.Dir, grant.Getenv(cmd.Env, "PATH"))
	if err == nil {
		err = w.obtain(ctx, world.Effect{Kind: grant.Exec, Target: cmd.Argv[0]}, request, w.decide(request))
	}
	if err == nil && cmd.Dir != "" && !isDir(w.outside(cmd.Dir)) && !isDir(w.outside(w.resolve(cmd.Dir))) {
		// The system would report this as if the program were missing.
		err = fmt.Errorf("the working directory %s no longer exists", cmd.Dir)
	}
	return sandbox.Command{
		Path:   path,
		Argv:   cmd.Argv,
		Env:    cmd.Env,
		Dir:    cmd.Dir,
		Stdin:  cmd.Stdin,
		Stdout: cmd.Stdout,
		Stderr: cmd.Stderr,
	}, request.Target, err
}

// findProgram returns the path to start a program by, and the request to judge.
func (w *World) findProgram(name, dir, searchPath string) (string, grant.Request, error) {
	dirs := filepath.SplitList(searchPath)
	if searchPath == "" {
		dirs = []string{"/usr/local/bin", "/usr/bin", "/bin"}
	}
	image, unavailable := w.image()
	if unavailable != nil {
		return "", grant.Request{}, w.cannotConfine(name, unavailable)
	} else if image != nil {
		dirs = append(dirs, filepath.SplitList(grant.Getenv(image.Env, "PATH"))...)
	}
	byPath := strings.ContainsAny(name, "/"+string(filepath.Separator))
	if byPath {
		dirs = []string{""}
	}
	var err error = world.ErrNotFound
	for _, entry := range dirs {
		for _, suffix := range programSuffixes(name) {
			path := join(dir, join(entry, name+suffix))
			real := w.outside(path)
			if byPath && !w.open {
				real = w.outside(w.resolve(path))
			}
			info, statErr := os.Stat(real)
			inImage := image != nil && sandbox.InImage(filepath.Clean(path))
			if inImage {
				real, info, statErr = statInImage(image, path)
			}
			switch {
			case statErr != nil:
			case isRunnable(info):
				if w.Confined() && !inImage {
					real = w.outside(w.resolve(path))
				}
				return path, grant.Request{Kind: grant.Exec, Target: real, Name: filepath.Base(name)}, nil
			case byPath && info.IsDir():
				err = &fs.PathError{Op: "exec", Path: path, Err: syscall.EISDIR}
			case !info.IsDir():
				err = &fs.PathError{Op: "exec", Path: path, Err: syscall.EACCES}
			}
		}
	}
	return "", grant.Request{}, err
}

// join leaves .. for the system to resolve, since what comes before it may be a link.
func join(dir, path string) string {
	switch {
	case filepath.IsAbs(path) || dir == "":
		return path
	case strings.Contains(path, ".."):
		return dir + string(filepath.Separator) + path
	}
	return filepath.Join(dir, path)
}

func (w *World) newPolicy(regions grant.Regions) *sandbox.Policy {
	p := &sandbox.Policy{
		Regions:     regions,
		LocalPorts:  w.stack.LocalPorts(),
		OpenNetwork: !w.stack.Restricts(grant.Connect),
	}
	for _, socket := range w.Sockets {
		// What listens there could go online on the program's behalf.
		if regions.At(socket).Read == grant.Allow && !w.stack.Offline() {
			p.Sockets = append(p.Sockets, socket)
		}
	}
	if w.agent != nil {
		p.Private = w.agent.private
	}
	p.Key = fmt.Sprintf("%q %q %q %s", p.Regions, p.Private, p.Sockets, w.stack.NetworkKey())
	return p
}

// policyFor returns the policy for one program. The kernel cannot stop to ask,
// so where writing needs a yes, the question is whether this program may write there at all.
func (w *World) policyFor(ctx context.Context, program string) *sandbox.Policy {
	var asked []world.Item
	regions := slices.Clone(w.regions())
	for i, region := range regions {
		if region.Write != grant.Ask || i > 0 && w.regions()[:i].At(region.Path).Write == grant.Ask {
			continue
		}
		request := grant.Request{Kind: grant.Write, Target: region.Path}
		item := itemFor(request, w.stack.Decide(request))
		item.By = program
		asked = append(asked, item)
	}
	if len(asked) == 0 || w.Approver == nil {
		return w.policy()
	}
	unanswered := slices.DeleteFunc(asked, w.Approver.Approved)
	if len(unanswered) > 0 && !w.Approver.Approve(ctx, world.Question{Items: unanswered}) {
		return w.policy()
	}
	for i := range regions {
		if regions[i].Write == grant.Ask {
			regions[i].Write = grant.Allow
		}
	}
	return w.newPolicy(regions)
}

// programEnv points a program at this world's scratch, unless it was given another that it may write.
func (w *World) programEnv(env []string) []string {
	if w.open {
		return env
	}
	for _, name := range []string{"TMPDIR", "EXARCH_SCRATCH"} {
		dir := grant.Getenv(env, name)
		if dir != w.agent.scratch && (!filepath.IsAbs(dir) || w.Permits(world.Effect{Kind: grant.Write, Target: dir}) != nil) {
			env = Setenv(env, name, w.agent.scratch)
		}
	}
	if w.Environ != nil {
		env = w.Environ(w, env)
	}
	return env
}

// unreopenable has a file that may only be read copied through a pipe. Its
// descriptor would lead to the machine's own mounts, past those of the sandbox.
func (w *World) unreopenable(stdin io.Reader) io.Reader {
	file, ok := stdin.(*os.File)
	if !ok || w.open {
		return stdin
	}
	info, err := file.Stat()
	if err != nil || !info.IsDir() && !info.Mode().IsRegular() {
		return stdin
	}
	if _, d, _ := w.Judge(world.Effect{Kind: grant.Write, Target: file.Name()}); d.Verdict == grant.Allow && !info.IsDir() {
		return stdin
	}
	return struct{ io.Reader }{file}
}
