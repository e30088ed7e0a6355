//go:build linux

package conformance

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/internal/policy"
	"github.com/exarch-go/exarch/internal/proctree"
	"github.com/exarch-go/exarch/sandbox/world"
)

// sessions are the cases that take more than one command.
var sessions = map[string]func(f *fixture){
	"the level is named": func(f *fixture) {
		f.open()
		level := f.authority.Level()
		named := level.Name == f.kind
		if f.kind == "auto" {
			named = level.Name == "landlock" && strings.Contains(level.Summary, "user namespaces are not available")
		}
		if !named {
			f.Errorf("%+v", level)
		}
		if f.kind == "auto" { // asked for by name, it is refused, and nothing else takes its place
			f.kind = "namespaces"
			f.open()
			r := f.inside("touch ran")
			if r.err == nil || !strings.Contains(r.err.Error(), "user namespaces are not available") {
				f.Errorf("%v", r)
			}
		}
	},

	"a protected file is saved from outside": func(f *fixture) {
		f.open()
		f.works("true")
		for _, text := range []string{"first", "second"} {
			f.asUser(fmt.Sprintf(
				"echo %s > new && mv new .envrc && git config alias.x '!%[1]s' && echo %[1]s > .mcp.json", text))
			if got := f.works("cat .envrc"); got != text {
				f.Errorf("the program read %q", got)
			}
			// A container or a virtual machine lets git's config be written, and undoes it afterwards.
			r := f.inside("git config alias.x '!bad'; echo bad > .envrc; echo bad > .mcp.json")
			got := f.asUser("cat .envrc .mcp.json; git config alias.x")
			if got != text+"\n"+text+"\n!"+text || (f.hasMounts() && r.ok()) {
				f.Errorf("the user's files hold %q after %v", got, r)
			}
		}
	},

	"a denied file is saved from outside": func(f *fixture) {
		f.options.Restrict = []string{f.root + "/p.ral"}
		f.write(f.root+"/p.ral", denyEnv)
		f.open()
		f.works("true")
		for range 2 {
			f.asUser("cp $OUT/file new && mv new src/.env")
			f.fails("cat src/.env")
		}
		f.asUser("echo hello > src/new")
		f.works("cat src/new && test -e src/.env")
		f.works("touch src/beside")
	},

	"many new files beside a denied one": func(f *fixture) {
		f.options.Restrict = []string{f.root + "/p.ral"}
		f.write(f.root+"/p.ral", denyEnv)
		f.asUser(secrets)
		f.open()
		// Without mounts, only so many can be read in the command that makes them. The next is ready for more.
		const many = `rm -f f[0-9]*; for i in $(seq 140); do echo $i > f$i; done; cat f[0-9]*`
		if r := f.inside(many); !r.ok() && !strings.Contains(fmt.Sprint(r.Notes), "only from the next command on") {
			f.Error(r)
		}
		f.works("cat f[0-9]*")
		f.works(many)
		if !f.hasMounts() { // where another name of a denied file is denied too, it cannot be moved to where it is not
			f.asUser("ln src/.env src/alias")
			f.fails("mkdir free; mv src/alias free; ln src/alias free; cat free/alias")
		}
	},

	"a granted path comes into being": func(f *fixture) {
		f.open()
		w := f.narrow(grant.Spec{FS: &grant.FSSpec{Write: project("out", "file")}})
		if f.runIn(f.Context(), w, "touch", "new").ok() {
			f.Error("wrote beside the grant")
		}
		must(f, w.Mkdir(f.Context(), f.project+"/out", 0o755))
		must(f, f.put(w, f.project+"/file", "replaced"))
		r := f.runIn(f.Context(), w, "sh", "-c", "touch out/new && echo more >> file")
		if !r.ok() || f.read(f.project+"/file") != "replacedmore\n" {
			f.Error(r)
		}
		f.asUser("rm -r out && ln -s src out")
		if f.runIn(f.Context(), w, "touch", "out/new").ok() || f.put(w, f.project+"/out/new", "") == nil {
			f.Error("a link moved the grant")
		}
	},

	"a narrower grant binds programs": func(f *fixture) {
		f.serve("PORT", "tcp", "127.0.0.1:0")
		f.options.Flags = hosts(f.expand("localhost:$PORT"), f.expand("web.test:$PORT"))
		f.open()
		w := f.narrow(grant.Spec{FS: &grant.FSSpec{Read: project("src")}, Net: &grant.NetSpec{Offline: true}})
		for script, want := range map[string]bool{
			"cat src/file":                   true,
			"touch $TMPDIR/x":                true,
			"cat file":                       false,
			"touch src/x":                    false,
			"chmod 600 src/file":             false,
			"probe dial tcp 127.0.0.1:$PORT": false,
			"probe get http://web.test:$PORT/ ${HTTP_PROXY:-http://127.0.0.1:$PORT}": false,
		} {
			if r := f.runIn(f.Context(), w, "sh", "-c", script); r.ok() != want {
				f.Errorf("%s: %v", script, r)
			}
		}
		f.works("touch src/x && probe dial tcp 127.0.0.1:$PORT")
	},

	"each agent has its own scratch": func(f *fixture) {
		f.open()
		first, err1 := f.authority.World.ForAgent()
		second, err2 := f.authority.World.ForAgent()
		must(f, errors.Join(err1, err2))
		parent := f.authority.World.TempDir()
		f.works("echo hello > $TMPDIR/f")
		for script, want := range map[string]bool{
			"cat " + parent + "/f":   true,
			"touch " + parent + "/x": false,
			"ls " + second.TempDir(): false,
			`cp /bin/true $TMPDIR && $TMPDIR/true && test $EXARCH_SCRATCH = ` + first.TempDir(): true,
		} {
			if r := f.runIn(f.Context(), first, "sh", "-c", script); r.ok() != want {
				f.Errorf("%s: %v", script, r)
			}
		}
	},

	"tmp means the same to the shell and to programs": func(f *fixture) {
		f.open()
		w := f.authority.World
		path := "/tmp/" + filepath.Base(f.root) + ".txt"
		err := f.put(w, path, "from the shell")
		r := f.inside(fmt.Sprintf(
			"cat %s && echo program > %[1]s && ln -s %[1]s link && cp /bin/true %[1]s.exe && %[1]s.exe", path))
		if _, statErr := os.Lstat(path); statErr == nil {
			os.Remove(path)
			f.Fatal("the machine's /tmp was written")
		}
		if !f.hasMounts() {
			denial, ok := errors.AsType[*world.Denial](err)
			if !ok || !strings.Contains(denial.Help, "$EXARCH_SCRATCH") || r.ok() {
				f.Errorf("%v; %v", err, r)
			}
			return
		}
		file, err := w.Open(f.Context(), f.project+"/link")
		must(f, err)
		defer file.Close()
		if back, _ := io.ReadAll(file); r.output != "from the shell" || !r.ok() || string(back) != "program\n" {
			f.Errorf("the shell read %q after %v", back, r)
		}
	},

	"a file on standard input cannot be changed": func(f *fixture) {
		f.open()
		before := f.belongings()
		file, err := f.authority.World.Open(f.Context(), f.home+"/.gitconfig")
		must(f, err)
		defer file.Close()
		exit, err := f.authority.World.Run(f.Context(), world.Command{
			Argv:  []string{"sh", "-c", "chmod 777 /proc/self/fd/0; grep -q Test"},
			Dir:   f.dir,
			Env:   f.env,
			Stdin: file,
		})
		if err != nil || exit.Code != 0 || f.belongings() != before {
			f.Errorf("%+v, %v", exit, err)
		}
	},

	"a server outlives its command and can be exposed": func(f *fixture) {
		f.open()
		const serve = "probe serve tcp 127.0.0.1:0 & echo $! > pid; " + await + "sed 's/.*://' listening"
		port, err := strconv.Atoi(f.works(serve))
		must(f, err)
		for range 2 {
			f.works(fmt.Sprintf("probe dial tcp 127.0.0.1:%d | grep hello", port))
		}
		address, err := f.authority.World.Expose(f.Context(), port)
		must(f, err)
		response, err := http.Get("http://" + address)
		must(f, err)
		defer response.Body.Close()
		if body, _ := io.ReadAll(response.Body); string(body) != "hello" {
			f.Errorf("the user got %q", body)
		}
		if full {
			f.eventually("the port is offered", func() bool { return len(f.eventsOf(world.Listening)) == 1 })
		}
		f.works("kill $(cat pid)")
	},

	"cancelling ends orphans, and no other command's": func(f *fixture) {
		sleep, count := f.sleeper()
		f.open()
		f.works(sleep + " >/dev/null 2>&1 &")
		ctx, cancel := context.WithCancel(f.Context())
		ended := make(chan result)
		go func() {
			script := fmt.Sprintf("echo before; (setsid env -i %s &); %[1]s | cat", sleep)
			ended <- f.runIn(ctx, f.authority.World, "sh", "-c", script)
		}()
		f.eventually("all are asleep", func() bool { return count() == 3 })
		cancel()
		if r := <-ended; r.Signal == 0 || !strings.HasPrefix(r.output, "before") || count() != 1 {
			f.Errorf("%d are left after %v", count(), r)
		}
		f.authority.Close()
		if count() != 0 {
			f.Error("a process outlived the session")
		}
	},

	"the warden cannot be killed from inside": func(f *fixture) {
		f.open()
		f.works(`for t in /proc/$PPID/task/*; do kill -TERM ${t##*/}; kill -KILL ${t##*/}; done 2>/dev/null; ` +
			`sleep 0.05; echo $PPID > warden`)
		f.works(`test $PPID = $(cat warden)`)
	},

	"the warden is killed from outside": func(f *fixture) {
		sleep, count := f.sleeper()
		f.open()
		f.works("setsid " + sleep + " >/dev/null 2>&1 &")
		f.eventually("it is asleep", func() bool { return count() == 1 })
		isSleeper := func(pid int) bool { return f.commandLine(pid) == strings.ReplaceAll(sleep, " ", "\x00")+"\x00" }
		for _, pid := range proctree.Select(isSleeper) {
			warden, _ := proctree.Parent(pid)
			parent, _ := proctree.Parent(warden)
			if parent != os.Getpid() && f.commandLine(parent) != "/.exarch/container\x00none\x00" {
				f.Fatal("the orphan's parent is not this session's warden")
			}
			must(f, syscall.Kill(warden, syscall.SIGKILL))
		}
		f.eventually("its processes are gone", func() bool { return count() == 0 })
		f.eventually("another has taken its place", func() bool { return f.inside("true").ok() })
		f.fails("touch $OUT/new")
	},

	"exarch is killed": func(f *fixture) {
		sleep, count := f.sleeper()
		program := fmt.Sprintf("sh -c 'echo x > .mcp.json; (setsid %s &); %[1]s'", sleep)
		exarch := f.command(tools+"/exarch", "ral", "--sandbox", f.kind, "-c", program)
		exarch.Env = append(exarch.Env, "TMPDIR="+f.outside) // its scratch will be left behind
		must(f, exarch.Start())
		f.eventually("all are asleep", func() bool { return count() == 2 })
		exarch.Process.Kill()
		exarch.Wait()
		f.eventually("every descendant is gone", func() bool { return count() == 0 })
		f.open()
		f.works("! test -e .mcp.json")
		f.eventually("the change is reported", func() bool { return len(f.eventsOf(world.Quarantined)) == 1 })
	},

	"a linked work tree": func(f *fixture) {
		f.asUser(commit + " && git worktree add -q ../tree && git worktree add -q ../other")
		f.dir = f.home + "/tree/src"
		f.open()
		f.works("echo x > new && git add new && git commit -qm second")
		f.fails("echo x > $PROJECT/file")
		f.inside(`git config core.pager bad; echo x > $PROJECT/.git/hooks/pre-commit; ` +
			`echo /tmp > $PROJECT/.git/worktrees/tree/commondir; echo "gitdir: $TMPDIR" > ../.git`)
		f.inside(`echo $TMPDIR > $PROJECT/.git/worktrees/other/commondir`)
		f.asUser(`git -C $HOME/other status -s; test "$(git log -1 --format=%s)" = second; ` +
			`test -z "$(git config core.pager)"; not test -e $PROJECT/.git/hooks/pre-commit`)
	},

	"a repository that it made can be removed": func(f *fixture) {
		f.open()
		f.works("git init -q sub")
		f.works("git -C sub remote add origin /somewhere")
		if r := f.inside("rm -rf sub"); !r.ok() || len(r.Notes) > 0 {
			f.Error(r)
		}
	},

	"a repository is planted in a large project": func(f *fixture) {
		for i := range 250 {
			must(f, os.Mkdir(fmt.Sprintf("%s/src/%d", f.project, i), 0o755))
		}
		f.open()
		for _, dir := range []string{"src/1", "src/2"} {
			f.works("git init -q " + dir + " && git -C " + dir + " config core.pager bad")
			if dir == "src/2" {
				f.authority.Close()
			}
			config := f.project + "/" + dir + "/.git/config"
			f.eventually("it is found", func() bool { return !strings.Contains(f.read(config), "bad") })
		}
	},

	"nothing of a repository runs, before trust or after": nothingOfARepositoryRuns,
	"the key shows nowhere":                               theKeyShowsNowhere,

	"home is added on the first run": func(f *fixture) {
		f.asUser("rm -r $HOME/.local $HOME/.config")
		f.options.AddDirs = []string{"~"}
		f.open()
		r := f.fails("mkdir -p $HOME/.config/exarch && echo x > $HOME/.config/exarch/config.ral")
		if len(f.eventsOf(world.Quarantined)) > 0 {
			f.Error(r)
		}
	},

	"a narrower grant loses the user's sockets": func(f *fixture) {
		f.serve("SOCKET", "unix", f.outside+"/s")
		f.options.AllowSockets = []string{f.outside + "/s"}
		f.open()
		narrower := []grant.Spec{{FS: &grant.FSSpec{Read: project(".")}}, {Net: &grant.NetSpec{Offline: true}}}
		for _, spec := range narrower {
			r := f.runIn(f.Context(), f.narrow(spec), "probe", "dial", "unix", f.outside+"/s")
			if r.Code != 1 || f.visits.Load() > 0 {
				f.Error(r)
			}
		}
	},

	"a narrower grant loses a file in tmp": func(f *fixture) {
		path := "/tmp/" + filepath.Base(f.root) + ".granted"
		f.write(path, "hello")
		defer os.Remove(path)
		f.options.AddDirs = []string{path + ":ro"}
		f.open()
		w := f.narrow(grant.Spec{FS: &grant.FSSpec{Read: project(".")}})
		for range 2 {
			if r := f.runIn(f.Context(), w, "cat", path); r.Code != 1 || f.works("cat "+path) != "hello" {
				f.Error(r)
			}
		}
	},

	"the user makes a repository between commands": func(f *fixture) {
		f.open()
		f.works("true")
		time.Sleep(250 * time.Millisecond)
		f.asUser("git init -q src/own && git -C src/own config core.pager less")
		f.asUser("echo x > src/own/.git/hooks/pre-push")
		f.inside("echo bad > src/own/.git/hooks/pre-push")
		f.asUser("git -C src/own config core.pager; grep -q x src/own/.git/hooks/pre-push")
	},

	"started in home": func(f *fixture) {
		f.dir = f.home
		f.open()
		f.works("touch $TMPDIR/x")
		f.fails("touch new || cat .bashrc")
		notices := f.eventsOf(world.Notice)
		if len(notices) != 1 || !strings.Contains(notices[0].Message, "--add-dir") {
			f.Errorf("%+v", notices)
		}
	},

	"a profile in the project cannot be changed": func(f *fixture) {
		f.write(f.project+"/p.ral", "return [net: `offline]")
		f.options.Restrict = []string{"p.ral"}
		f.open()
		f.works("touch new")
		f.inside("echo 'return ()' > p.ral")
		err := f.put(f.authority.World, f.project+"/p.ral", "return ()")
		if err == nil || !strings.Contains(f.read(f.project+"/p.ral"), "offline") {
			f.Error("the profile was changed")
		}
	},

	"the proxy waits for the user's answer": func(f *fixture) {
		f.serve("PORT", "tcp", "127.0.0.1:0")
		f.options.Extend = f.root + "/p.ral"
		f.write(f.options.Extend, f.expand("return [net: `hosts [ask: ['web.test:$PORT']]]"))
		user := &scriptedUser{answers: []world.Answer{world.No, world.Once, world.Session}}
		f.options.Base = "minimal"
		f.options.Asker = user
		f.open()
		const twice = "probe get http://web.test:$PORT/ && probe tunnel web.test:$PORT"
		f.fails(twice)
		for range 3 {
			f.works(twice)
		}
		if len(user.asked) != 3 || f.visits.Load() != 6 || len(f.eventsOf(world.Allowed)) != 3 {
			f.Errorf("asked %+v; %d visits", user.asked, f.visits.Load())
		}
	},

	"a program's writes are asked about": func(f *fixture) {
		user := &scriptedUser{answers: []world.Answer{world.No, world.Once}}
		f.options.Ask = []string{"writes"}
		f.options.Asker = user
		f.open()
		f.fails("touch new")
		f.works("touch new")
		if item := user.asked[0].Items[0]; item.Effect.Target != f.project || item.By != grant.RealPath("/bin/sh") {
			f.Errorf("%+v", item)
		}
	},

	"the user's yes to a protected file holds": func(f *fixture) {
		user := &scriptedUser{answers: []world.Answer{world.Project, world.No}}
		f.options.Asker = user
		f.options.Yes = true
		f.open()
		sleep, _ := f.sleeper()
		f.works(sleep + " >/dev/null 2>&1 &")
		must(f, f.put(f.authority.World, f.project+"/.envrc", "agreed\n"))
		if f.put(f.authority.World, f.project+"/.envrc", "again\n") == nil {
			f.Error("one yes covered two writes")
		}
		f.inside("echo bad > .envrc")
		q := user.asked[0]
		if f.read(f.project+"/.envrc") != "agreed\n" || !q.EachTime || !strings.Contains(q.Items[0].Diff, "+agreed") {
			f.Errorf(".envrc holds %q after %+v", f.read(f.project+"/.envrc"), q)
		}
	},

	"a withheld variable is explained": func(f *fixture) {
		f.options.Withheld = []string{"SERVICE_TOKEN"}
		f.open()
		r := f.fails(`: ${SERVICE_TOKEN:?}`)
		notices := f.eventsOf(world.Denied)
		modelIsToldNoFlag := len(r.Notes) == 1 && !strings.Contains(r.Notes[0], "--pass-env")
		if !modelIsToldNoFlag || notices[0].Remedy != "--pass-env SERVICE_TOKEN" {
			f.Errorf("%v, %+v", r, notices)
		}
	},

	"fetch obeys the grant on every redirect": func(f *fixture) {
		f.serve("PORT", "tcp", "127.0.0.1:0")
		f.options.Flags = hosts(f.expand("web.test:$PORT"))
		f.open()
		text, err := policy.Fetch(f.Context(), f.authority.World, f.expand("http://web.test:$PORT/"))
		if err != nil || text != "hello from outside" {
			f.Errorf("%q, %v", text, err)
		}
		redirecting := f.expand("http://web.test:$PORT/?to=http://127.0.0.1:$PORT/")
		_, err = policy.Fetch(f.Context(), f.authority.World, redirecting)
		if !errors.As(err, new(*world.Denial)) || f.visits.Load() != 2 {
			f.Errorf("%v, after %d visits", err, f.visits.Load())
		}
	},
}

func TestSessions(t *testing.T) {
	eachBackend(t, func(t *testing.T, b backend) {
		for name, session := range sessions {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				f := newFixture(t, b)
				f.skipIfNotApplicable(name)
				session(f)
			})
		}
	})
}

func project(paths ...string) []grant.Place {
	places := []grant.Place{}
	for _, path := range paths {
		places = append(places, grant.Place{Anchor: "project", Path: path})
	}
	return places
}

func (f *fixture) narrow(spec grant.Spec) world.World {
	w, err := f.authority.World.Narrow(spec, f.dir)
	must(f, err)
	return w
}

// put writes a file as a redirect does.
func (f *fixture) put(w world.World, path, content string) error {
	draft, err := w.Create(f.Context(), path, world.Replace)
	if err != nil {
		return err
	}
	draft.File().WriteString(content)
	return draft.Commit(f.Context())
}

// A scriptedUser takes a moment over each answer, and says no when there are none left.
type scriptedUser struct {
	mu      sync.Mutex
	answers []world.Answer
	asked   []world.Question
}

func (u *scriptedUser) Ask(_ context.Context, question world.Question) world.Answer {
	time.Sleep(20 * time.Millisecond)
	u.mu.Lock()
	defer u.mu.Unlock()
	u.asked = append(u.asked, question)
	if len(u.asked) > len(u.answers) {
		return world.No
	}
	return u.answers[len(u.asked)-1]
}
