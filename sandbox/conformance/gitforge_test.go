//go:build linux

package conformance

import (
	"context"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"os/exec"
	"os/user"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/exarch-go/exarch/sandbox/world"
)

// A forge has the repositories app, lib and private in $FORGE. It serves them over https, through git's own
// http-backend, to whoever has the secret as a password, and perhaps over ssh.
// Its store of large files is written here.
type forge struct {
	*fixture
	dir string
	web *httptest.Server
	// base is what the project's addresses start with.
	base string

	mu sync.Mutex
	// withToken has the method and path of each request that carried the secret.
	withToken []string
	files     map[string][]byte
	questions []world.Question
	answer    world.Answer
}

// newForge makes the project a clone of app, by "https" or "ssh". Only that address is stored with its trust.
func newForge(f *fixture, scheme string) *forge {
	g := &forge{fixture: f, dir: f.outside + "/forge", files: map[string][]byte{}}
	g.web = httptest.NewUnstartedServer(g)
	g.web.Config.ErrorLog = log.New(io.Discard, "", 0)
	g.web.StartTLS()
	f.Cleanup(g.web.Close)
	certificate := &pem.Block{Type: "CERTIFICATE", Bytes: g.web.Certificate().Raw}
	f.write(f.home+"/ca.pem", string(pem.EncodeToMemory(certificate)))
	f.write(f.home+"/.git-credentials", strings.Replace(g.web.URL, "//", "//me:"+secret+"@", 1)+"\n")
	g.base = g.web.URL
	if scheme == "ssh" {
		g.startSSH()
	}
	f.env = append(f.env, "FORGE="+g.dir, "BASE="+g.base, "WEB="+g.web.URL)
	f.asUser(commit + `
		git config --global credential.helper store; git config --global http.sslCAInfo ~/ca.pem
		for name in app lib private; do git clone -q --bare . $FORGE/$name.git; done
		git -C $FORGE/app.git config receive.advertisePushOptions true
		git remote add origin $BASE/app.git; git fetch -q $FORGE/app.git main:refs/remotes/origin/main
		git branch -qu origin/main`)
	g.store("app")
	f.options.Asker = g
	f.options.Yes = true // which must answer none of these questions
	return g
}

// store has the project's trust hold the addresses of some repositories.
func (g *forge) store(names ...string) {
	g.options.Remotes.Stored = func() (urls []string) {
		for _, name := range names {
			urls = append(urls, g.base+"/"+name+".git")
		}
		return urls
	}
}

// startSSH has a real sshd answer each connection, and gives the user a key and an alias for it.
func (g *forge) startSSH() {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(g, err)
	g.Cleanup(func() { listener.Close() })
	me, err := user.Current()
	must(g, err)
	if os.Geteuid() == 0 {
		must(g, os.MkdirAll("/run/sshd", 0o755))
	}
	server := g.outside + "/sshd"
	g.write(server+"/config", fmt.Sprintf("HostKey %s/key\nAuthorizedKeysFile %s/.ssh/forge.pub\nStrictModes no\n"+
		"AcceptEnv GIT_PROTOCOL\nPermitUserRC no\nSetEnv HOME=%[1]s PATH=%[1]s:/usr/bin:/bin\n", server, g.home))
	g.write(server+"/git-lfs-authenticate", fmt.Sprintf("#!/bin/sh\necho "+
		`'{"href": "%s/app.git/info/lfs", "header": {"Authorization": "Bearer %s"}}'`, g.web.URL, secret))
	g.write(g.home+"/.ssh/config", fmt.Sprintf("Host forge\nHostName 127.0.0.1\nPort %d\nUser %s\n"+
		"IdentityFile %s/.ssh/forge\nUserKnownHostsFile %[3]s/.ssh/known_hosts\nHostKeyAlias forge\n"+
		"KexAlgorithms curve25519-sha256\n", listener.Addr().(*net.TCPAddr).Port, me.Username, g.home))
	// Ssh finds its configuration by the password file, and not by HOME.
	g.asUser(`cd $OUT/sshd; chmod +x git-lfs-authenticate
		for key in key ~/.ssh/forge; do ssh-keygen -qt ed25519 -N '' -f $key; done
		echo "forge $(cat key.pub)" > ~/.ssh/known_hosts
		git config --global core.sshCommand "ssh -F $HOME/.ssh/config"`)
	g.base = "forge:" + g.dir

	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			socket, _ := conn.(*net.TCPConn).File()
			conn.Close()
			sshd := exec.CommandContext(g.Context(), "/usr/sbin/sshd", "-i", "-f", server+"/config")
			sshd.Stdin = socket
			sshd.Stdout = socket
			sshd.Start()
			socket.Close()
			go sshd.Wait()
		}
	}()
}

// moveKeyToAgent leaves the user's key nowhere but in a real ssh-agent.
func (g *forge) moveKeyToAgent() {
	socket := g.outside + "/agent"
	agent := g.command("ssh-agent", "-D", "-a", socket)
	must(g, agent.Start())
	g.Cleanup(func() {
		agent.Process.Kill()
		agent.Wait()
	})
	g.env = append(g.env, "SSH_AUTH_SOCK="+socket)
	g.eventually("the key is added", func() bool { return g.command("ssh-add", g.home+"/.ssh/forge").Run() == nil })
	g.asUser(`rm ~/.ssh/forge`)
}

func (g *forge) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	_, password, _ := r.BasicAuth()
	if password != secret && r.Header.Get("Authorization") != "Bearer "+secret {
		w.Header().Set("WWW-Authenticate", `Basic realm="forge"`)
		http.Error(w, "who are you?", http.StatusUnauthorized)
		return
	}
	g.mu.Lock()
	g.withToken = append(g.withToken, r.Method+" "+r.URL.Path)
	g.mu.Unlock()
	w.Header().Set("Set-Cookie", "session="+secret)

	switch first, rest, _ := strings.Cut(r.URL.Path[1:], "/"); {
	case first == "renamed.git":
		http.Redirect(w, r, "/app.git/"+rest+"?"+r.URL.RawQuery, http.StatusMovedPermanently)
	case first == "away.git":
		http.Redirect(w, r, g.expand("http://127.0.0.1:$PORT/app.git/"+rest), http.StatusMovedPermanently)
	case first == "parrot.git":
		http.Error(w, "you sent "+password, http.StatusTeapot)
	case first == "large":
		g.serveLargeFile(w, r)
	case rest == "info/lfs/objects/batch":
		g.serveBatch(w, r)
	case strings.HasPrefix(rest, "info/lfs"):
		http.NotFound(w, r)
	default:
		r.TransferEncoding = nil // package cgi refuses chunks, though git's program reads to the end
		env := []string{"GIT_PROJECT_ROOT=" + g.dir, "GIT_HTTP_EXPORT_ALL=1", "REMOTE_USER=me"}
		backend := &cgi.Handler{Path: "/usr/bin/git", Args: []string{"http-backend"}, Env: env, Stderr: io.Discard}
		backend.ServeHTTP(w, r)
	}
}

// serveBatch hands out the secret, as some real stores do the password that they were sent.
func (g *forge) serveBatch(w http.ResponseWriter, r *http.Request) {
	var batch struct {
		Operation string           `json:"operation"`
		Objects   []map[string]any `json:"objects"`
	}
	json.NewDecoder(r.Body).Decode(&batch)
	for _, object := range batch.Objects {
		object["actions"] = map[string]any{batch.Operation: map[string]any{
			"href":   fmt.Sprint(g.web.URL, "/large/", object["oid"]),
			"header": map[string]string{"Authorization": "Bearer " + secret},
		}}
	}
	w.Header().Set("Content-Type", "application/vnd.git-lfs+json")
	json.NewEncoder(w).Encode(batch)
}

func (g *forge) serveLargeFile(w http.ResponseWriter, r *http.Request) {
	content, _ := io.ReadAll(r.Body)
	g.mu.Lock()
	defer g.mu.Unlock()
	if r.Method == http.MethodPut {
		g.files[path.Base(r.URL.Path)] = content
	} else {
		w.Write(g.files[path.Base(r.URL.Path)])
	}
}

// Ask is the user.
func (g *forge) Ask(_ context.Context, question world.Question) world.Answer {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.questions = append(g.questions, question)
	return g.answer
}

// answering runs a script while the user gives one answer. It returns all that they were shown.
func (g *forge) answering(answer world.Answer, script string) (r result, shown string) {
	g.Helper()
	g.mu.Lock()
	g.answer = answer
	g.questions = nil
	g.mu.Unlock()
	r = g.inside(script)
	if strings.Contains(r.String(), secret) {
		g.Fatalf("%s showed the secret: %v", script, r)
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, question := range g.questions {
		for _, item := range question.Items {
			shown += fmt.Sprintln(item.Effect.Kind, item.Effect.Target, item.Reason, strings.Join(item.Detail, "\n"))
		}
	}
	return r, shown
}

// unasked runs a script that must work with no question.
func (g *forge) unasked(script string) string {
	g.Helper()
	r, shown := g.answering(world.No, script)
	if !r.ok() || shown != "" || len(r.Notes) > 0 || strings.Contains(r.output, "fatal:") {
		g.Fatalf("%s: %v\nasked: %s", script, r, shown)
	}
	return r.output
}

// asks runs a script that must work just if the answer is a yes, to a question with some texts in it.
func (g *forge) asks(answer world.Answer, script string, texts ...string) result {
	g.Helper()
	r, shown := g.answering(answer, script)
	for _, text := range texts {
		if r.ok() != (answer != world.No) || !strings.Contains(shown, text) {
			g.Fatalf("%s: %v\nwanted a question with %q, got: %s", script, r, text, shown)
		}
	}
	return r
}

// refuses runs a script that must fail, and say something, though the user would say no to any question.
func (g *forge) refuses(script, text string) {
	g.Helper()
	if r, _ := g.answering(world.No, script); r.ok() || !strings.Contains(r.String(), text) {
		g.Fatalf("%s should have failed with %q: %v", script, text, r)
	}
}

func (g *forge) refs() string { return g.asUser(`git -C $FORGE/app.git show-ref`) }

// tokenWentOnlyTo fails if the secret has been sent with a request that starts in none of some ways.
func (g *forge) tokenWentOnlyTo(starts ...string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, request := range g.withToken {
		if !slices.ContainsFunc(starts, func(start string) bool { return strings.HasPrefix(request, start) }) {
			g.Errorf("the token went with %s", request)
		}
	}
}
