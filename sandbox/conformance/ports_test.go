//go:build linux

package conformance

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/exarch-go/exarch/sandbox/world"
)

// A slowUser answers each question with what is sent to answers, or not at all.
type slowUser struct {
	asked     chan world.Question
	answers   chan world.Answer
	withdrawn chan struct{}
}

func newSlowUser() *slowUser {
	const room = 10
	return &slowUser{make(chan world.Question, room), make(chan world.Answer), make(chan struct{}, room)}
}

func (u *slowUser) Ask(ctx context.Context, question world.Question) world.Answer {
	u.asked <- question
	select {
	case answer := <-u.answers:
		return answer
	case <-ctx.Done():
		u.withdrawn <- struct{}{}
		return world.No
	}
}

// start runs a script in the sandbox, in the background.
func (f *fixture) start(script string) <-chan result {
	done := make(chan result, 1)
	go func() { done <- f.inside(script) }()
	return done
}

func TestLocalPorts(t *testing.T) {
	t.Parallel()
	eachLinuxBackend(t, portCases)
}

var portCases = map[string]func(*fixture){
	"only the user's own yes opens a port": func(f *fixture) {
		f.serve("PORT", "tcp", "127.0.0.1:0")
		user := &scriptedUser{answers: []world.Answer{world.No, world.No, world.Once, world.Project}}
		f.options.Asker = user
		f.options.Yes = true
		f.open()
		const direct, proxied = "probe dial tcp 127.0.0.1:$PORT", "probe get http://localhost:$PORT/"
		f.fails(direct)
		f.fails(proxied)
		if f.visits.Load() > 0 {
			f.Fatal("the service was reached")
		}
		f.works(direct + " && " + proxied)
		f.works(proxied)
		f.options.Asker = nil
		f.open()
		f.works(direct)
		if len(user.asked) != 4 || !user.asked[0].ByHand {
			f.Errorf("%+v", user.asked)
		}
	},

	"a name that leads to a port is asked about as that port": func(f *fixture) {
		f.serve("PORT", "tcp", "127.0.0.1:0")
		user := &scriptedUser{answers: []world.Answer{world.No, world.Once}}
		f.options.Asker = user
		f.options.Yes = true
		f.setOutside("PATH", tools) // asking the toolchains for their registries takes a second
		f.open()
		f.fails("probe get http://db.test:$PORT/")
		f.works("probe get http://db.test:$PORT/")
		if f.visits.Load() != 1 || user.asked[0].Items[0].Effect.Target != f.expand("localhost:$PORT") {
			f.Errorf("%+v", user.asked)
		}
	},

	"nobody is asked about a port that another layer refuses, or that is free": func(f *fixture) {
		f.serve("PORT", "tcp", "127.0.0.1:0")
		user := &scriptedUser{answers: []world.Answer{world.Once}}
		f.options.Asker = user
		f.options.Restrict = []string{f.root + "/p.ral"}
		f.write(f.root+"/p.ral", "return [net: `hosts [allow: ['localhost:1']]]")
		f.open()
		r := f.fails("probe dial tcp 127.0.0.1:$PORT")
		f.fails("probe get http://localhost:1/")
		if len(user.asked) > 0 || !strings.Contains(fmt.Sprint(r.Notes), "--restrict") {
			f.Errorf("%+v\n%v", user.asked, r)
		}
	},

	"a server in the sandbox wins, and the question goes": func(f *fixture) {
		f.serve("PORT", "tcp", "127.0.0.1:0")
		user := newSlowUser()
		f.options.Asker = user
		f.open()
		if !f.authority.Level().OwnPorts {
			f.fails("probe serve tcp 127.0.0.1:$PORT") // it is taken, as it would be outside
			return
		}
		waiting := f.start("probe dial tcp 127.0.0.1:$PORT > got & until test -e go; do sleep 0.01; done; " +
			"probe serve tcp 127.0.0.1:$PORT & until test -e stop; do sleep 0.01; done; kill $!")
		<-user.asked
		f.write(f.project+"/go", "")
		<-user.withdrawn
		f.eventually("it is answered", func() bool { return strings.HasSuffix(f.read(f.project+"/got"), "hello") })
		f.write(f.project+"/stop", "")
		if r := <-waiting; !r.ok() || len(r.Notes) > 0 || f.visits.Load() > 0 {
			f.Error(r)
		}
	},

	"a yes that comes late holds for the next command": func(f *fixture) {
		f.serve("PORT", "tcp", "127.0.0.1:0")
		user := newSlowUser()
		f.options.Asker = user
		f.open()
		waiting := f.start("probe dial tcp 127.0.0.1:$PORT & until test -e go; do sleep 0.01; done; " +
			"kill -9 $!; wait; exit 1")
		<-user.asked
		f.write(f.project+"/go", "")
		f.eventually("the command waits for the answer", func() bool { return len(f.eventsOf(world.Notice)) > 0 })
		user.answers <- world.Once
		if r := <-waiting; !strings.Contains(fmt.Sprint(r.Notes), "run it again") {
			f.Error(r)
		}
		f.works("probe dial tcp 127.0.0.1:$PORT")
	},
}

// startServer runs a program of the user's until the test ends, and waits until it takes connections at an address.
func (f *fixture) startServer(cmd *exec.Cmd, address string) {
	f.Helper()
	log, err := os.CreateTemp(f.root, "log")
	must(f, err)
	defer log.Close()
	cmd.Stdout = log
	cmd.Stderr = log
	must(f, cmd.Start())
	f.Cleanup(func() {
		cmd.Process.Signal(syscall.SIGQUIT)
		cmd.Process.Signal(syscall.SIGTERM)
		cmd.Wait()
		if f.Failed() {
			f.Logf("%s printed: %.3000s", cmd.Path, f.read(log.Name()))
		}
	})
	f.eventually(cmd.Path+" listens", func() bool { return isListening(address) })
}

func TestRealPostgreSQL(t *testing.T) {
	if !wanted("postgres") {
		t.Skip("it needs EXARCH_TEST_FULL=1")
	}
	t.Parallel()
	servers, _ := filepath.Glob("/usr/lib/postgresql/*/bin")
	if len(servers) == 0 {
		t.Fatal("PostgreSQL is not installed")
	}
	host := newFixture(t, backend{})
	host.patience *= 5
	data, port := host.root+"/data", freePort(t)
	must(t, os.Chmod(host.root, 0o755))
	must(t, os.Mkdir(data, 0o700))
	command := func(name string, args ...string) *exec.Cmd {
		cmd := host.command(append([]string{servers[0] + "/" + name, "-D", data}, args...)...)
		if os.Geteuid() == 0 { // as which it will not run
			const nobody = 65534
			must(t, os.Chown(data, nobody, nobody))
			cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
		}
		return cmd
	}
	if output, err := command("initdb", "--no-sync", "-A", "trust", "-U", "app").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	host.startServer(command("postgres", "-h", "127.0.0.1", "-p", port, "-k", data), "127.0.0.1:"+port)
	host.eventually("it is ready", func() bool { return strings.Contains(host.read(data+"/postmaster.pid"), "ready") })

	eachLinuxBackend(t, map[string]func(*fixture){"psql": func(f *fixture) {
		user := &scriptedUser{answers: []world.Answer{world.No, world.Session}}
		f.options.Asker = user
		f.options.Yes = true
		f.env = append(f.env, "PGPORT="+port, "PGUSER=app", "PGDATABASE=postgres")
		f.open()
		query := servers[0] + "/psql -XAtc 'select 6*7' -h "
		bySocket := f.fails(query + data)
		refused := f.fails(query + "localhost")
		if got := f.works(query + "localhost"); got != "42" {
			f.Error(got)
		}
		explained := strings.Contains(fmt.Sprint(bySocket.Notes), "-h 127.0.0.1") &&
			strings.Contains(fmt.Sprint(refused.Notes), `"postgres" (process`)
		if !explained || len(user.asked) != 2 || !strings.Contains(user.asked[0].Items[0].Reason, "postgres") {
			f.Errorf("%v\n%v\n%+v", bySocket, refused, user.asked)
		}
	}})
}
