package main

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/exarch-go/exarch/scripted"
)

// A user is a new home directory and a project.
type user struct {
	*testing.T
	home, project string
	env           []string
}

func newUser(t *testing.T, config string) *user {
	u := &user{T: t, home: t.TempDir(), project: t.TempDir()}
	u.env = []string{"HOME=" + u.home, "PATH=" + os.Getenv("PATH"), "BROWSER=browse"}
	u.write(filepath.Join(u.home, ".config/exarch/config.ral"), config)
	return u
}

func (u *user) write(path, content string) {
	os.MkdirAll(filepath.Dir(path), 0o755)
	os.WriteFile(path, []byte(content), 0o644)
}

func (u *user) command(args ...string) *exec.Cmd {
	cmd := exec.CommandContext(u.Context(), "exarch", args...)
	cmd.Dir = u.project
	cmd.Env = u.env
	return cmd
}

func (u *user) expect(want string, args ...string) {
	u.Helper()
	if output, _ := u.command(args...).CombinedOutput(); !strings.Contains(string(output), want) {
		u.Errorf("exarch %s: want %q in:\n%s", args, want, output)
	}
}

// browse stands in for a browser whose user agrees to everything.
func browse() { http.Get(os.Args[1]) }

// npmProgram returns one of the packages that .ci/run installs.
func npmProgram(t *testing.T, name string) string {
	if os.Getenv("EXARCH_TEST_NPM") == "" {
		t.Skip("EXARCH_TEST_NPM is not set")
	}
	return filepath.Join(os.Getenv("EXARCH_TEST_NPM"), "node_modules", ".bin", name)
}

// A programStep is a program, and something that its result must hold.
type programStep struct{ program, want string }

func TestServeOffersTheSandboxedShell(t *testing.T) {
	u := newUser(t, "")
	u.env = append(u.env, "SERVICE_TOKEN=a-secret-0123456789")
	client := sdk.NewClient(&sdk.Implementation{Name: "test"}, nil)
	session, err := client.Connect(t.Context(), &sdk.CommandTransport{Command: u.command("mcp", "serve")}, nil)
	if err != nil {
		t.Fatal(err)
	}
	listed, err := session.ListTools(t.Context(), nil)
	if err != nil || len(listed.Tools) != 1 || len(listed.Tools[0].Description) > 2000 {
		t.Fatal(listed, err)
	}
	for _, step := range []programStep{
		{"guide", "## Reading and editing"},
		{"let n = 20; echo one > f; mkdir d; cd d", "EXIT: 0"},
		{"echo $[$n + 1] $(basename $PWD) !{has !{env} SERVICE_TOKEN}", "21 d false"},
		{"touch " + u.home + "/escaped", "EXIT: 1"},
		{"upper []", "[T0010]"},
		{"", "Nothing ran"},
		{"edit-replace ../f one two", "+two"},
	} {
		params := &sdk.CallToolParams{Name: "ral", Arguments: object{"command": step.program}}
		result, err := session.CallTool(t.Context(), params)
		if err != nil || !strings.Contains(result.Content[0].(*sdk.TextContent).Text, step.want) {
			t.Errorf("%s: want %q, got %+v %v", step.program, step.want, result.Content[0], err)
		}
	}
	session.Close()
	u.expect("edit-replace", "audit")
	u.expect("f", "undo")
	if content, _ := os.ReadFile(u.project + "/f"); string(content) != "one\n" {
		t.Errorf("after undo: %q", content)
	}
	if _, err := os.Stat(u.home + "/escaped"); err == nil {
		t.Error("a program wrote outside the project")
	}
}

func TestLoginIsKeptAndRefreshed(t *testing.T) {
	var issued atomic.Int32
	routes := http.NewServeMux()
	site := httptest.NewServer(routes)
	defer site.Close()
	answer := func(path string, body func(*http.Request) object) {
		routes.HandleFunc(path, func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Type", "application/json")
			json.NewEncoder(w).Encode(body(r))
		})
	}
	answer("/register", func(*http.Request) object { return object{"client_id": "client"} })
	answer("/token", func(r *http.Request) object {
		if r.FormValue("code") != "granted" && r.FormValue("refresh_token") != fmt.Sprint("refresh-", issued.Load()) {
			return object{"error": "invalid_grant"}
		}
		n := issued.Add(1) // each has all but expired, and each refresh token is good once
		return object{
			"access_token":  fmt.Sprint("access-", n),
			"refresh_token": fmt.Sprint("refresh-", n),
			"token_type":    "Bearer",
			"expires_in":    1,
		}
	})
	routes.HandleFunc("/authorize", func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, r.FormValue("redirect_uri")+"?code=granted&state="+r.FormValue("state"), http.StatusFound)
	})
	server := sdk.NewServer(&sdk.Implementation{Name: "private"}, nil)
	forMembers := func(context.Context, *sdk.CallToolRequest, struct{}) (*sdk.CallToolResult, any, error) {
		return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: "for members"}}}, nil, nil
	}
	sdk.AddTool(server, &sdk.Tool{Name: "secret"}, forMembers)
	handler := sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return server }, nil)
	routes.HandleFunc("/mcp", func(w http.ResponseWriter, r *http.Request) {
		if !strings.HasPrefix(r.Header.Get("Authorization"), "Bearer access-") {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		handler.ServeHTTP(w, r)
	})

	u := newUser(t, "return [mcp: [docs: [url: '"+site.URL+"/mcp']]]")
	u.expect("exarch mcp login docs", "mcp", "probe")
	u.expect("Signed in", "mcp", "login", "docs")
	before := issued.Load()
	u.expect("for members", "ral", "-c", "echo !{mcp__docs__secret [:]}")
	files, _ := filepath.Glob(u.home + "/.local/state/exarch/mcp/*.json")
	if info, err := os.Stat(files[0]); err != nil || info.Mode().Perm() != 0o600 || issued.Load() == before {
		t.Errorf("%v %v; %d tokens, then %d", info.Mode(), err, before, issued.Load())
	}
	issued.Add(1)
	u.expect("exarch mcp login docs", "mcp", "probe")
}

func TestOneProgramJoinsTwoRealServers(t *testing.T) {
	everything := npmProgram(t, "mcp-server-everything")
	files := npmProgram(t, "mcp-server-filesystem")
	free, _ := net.Listen("tcp", "127.0.0.1:0")
	_, port, _ := net.SplitHostPort(free.Addr().String())
	free.Close()
	script := filepath.Join(everything, "../../@modelcontextprotocol/server-everything/dist/index.js")
	overHTTP := exec.CommandContext(t.Context(), "node", script, "streamableHttp")
	overHTTP.Env = append(os.Environ(), "PORT="+port)
	log, _ := overHTTP.StderrPipe()
	if err := overHTTP.Start(); err != nil {
		t.Fatal(err)
	}
	lines := bufio.NewScanner(log)
	for lines.Scan() {
		if strings.Contains(lines.Text(), port) {
			break // it is listening
		}
	}
	u := newUser(t, fmt.Sprintf(`return [mcp: [
		files: [command: '%s', args: ['.']],
		local: [command: '%s'],
		web: [url: 'http://127.0.0.1:%s/mcp'],
	]]`, files, everything, port))
	u.write(u.project+"/cities.txt", "Chicago\nNew York\n")
	steps := []programStep{
		{"mcp__files__write_file [path: made.txt, content: x]; mcp__web__get-sum [a: 1, b: two]", "[T0010]"},
		{`let cities = lines !{mcp__files__read_text_file [path: "$PWD/cities.txt"]}[content]
		let warmth = map { |city| return !{mcp__web__get-structured-content [location: $city]}[temperature] } $cities
		mcp__local__get-sum [a: $warmth[0], b: $warmth[1]]`, "The sum of 36 and 33 is 69"},
		{"explain mcp__files", "mcp__files__list_directory : [path: String]"},
		{"mcp-read local !{mcp-resources local}[0][uri]", "Everything"},
		{"mcp__local__get-tiny-image [:]", "image/png"},
	}
	step := 0
	u.withModel(func(request scripted.Request) scripted.Turn {
		if step > 0 && !strings.Contains(request.Last(), steps[step-1].want) {
			t.Errorf("%s: want %q in:\n%s", steps[step-1].program, steps[step-1].want, request.Last())
		}
		step++
		if step > len(steps) {
			return scripted.Turn{Text: "All done."}
		}
		return scripted.Turn{Calls: []scripted.Call{scripted.Ral(steps[step-1].program)}}
	})
	u.expect("All done.", "--trust", "--yes", "--prompt", "Join them")
	if _, err := os.Stat(u.project + "/made.txt"); err == nil {
		t.Error("a call was made by a program with a type error")
	}
}

// conformingClient is what the conformance suite runs, with the server's address: the real commands, as a user would.
func conformingClient() {
	var given struct {
		ID     string `json:"client_id"`
		Secret string `json:"client_secret"`
	}
	json.Unmarshal([]byte(os.Getenv("MCP_CONFORMANCE_CONTEXT")), &given)
	home, _ := os.MkdirTemp("", "conformance")
	defer os.RemoveAll(home)
	u := &user{}
	address := os.Args[len(os.Args)-1]
	config := fmt.Sprintf("return [mcp: [s: [url: '%s', client-id: '%s', client-secret: SECRET]]]", address, given.ID)
	u.write(home+"/.config/exarch/config.ral", config)
	run := func(args ...string) error {
		cmd := exec.Command("exarch", args...)
		cmd.Env = []string{"HOME=" + home, "PATH=" + os.Getenv("PATH"), "BROWSER=browse", "SECRET=" + given.Secret}
		cmd.Stdout = os.Stdout
		cmd.Stderr = os.Stderr
		return cmd.Run()
	}
	call := "mcp__s__test-tool [:]"
	switch os.Getenv("MCP_CONFORMANCE_SCENARIO") {
	case "tools_call":
		call = "mcp__s__add_numbers [a: 5, b: 3]"
	case "sse-retry":
		call = "mcp__s__test_reconnection [:]"
	case "initialize":
		call = "explain mcp__s"
	}

	// A server may want more scopes for a call than for the list, and then the user signs in again.
	err := run("ral", "-c", call)
	for signIns := 0; err != nil && signIns < 2; signIns++ {
		if err := run("mcp", "login", "s"); err != nil {
			return
		}
		err = run("ral", "-c", call)
	}
}

func TestConformance(t *testing.T) {
	suite := npmProgram(t, "conformance")
	conform := func(t *testing.T, args ...string) {
		ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
		defer cancel()
		cmd := exec.CommandContext(ctx, suite, args...)
		cmd.Dir = t.TempDir()
		if output, err := cmd.CombinedOutput(); err != nil || !strings.Contains(string(output), " 0 failed") {
			t.Errorf("%v:\n%s", err, output[max(len(output)-2500, 0):])
		}
	}
	// Left out: elicitation, client metadata documents and the extensions, which exarch does not have, and
	// 2025-03-26-oauth-metadata-backcompat, whose metadata names another issuer, which the SDK refuses.
	for _, scenario := range []string{
		"initialize", "tools_call", "sse-retry",
		"auth/metadata-default", "auth/metadata-var1", "auth/metadata-var2", "auth/metadata-var3",
		"auth/scope-from-www-authenticate", "auth/scope-from-scopes-supported", "auth/scope-omitted-when-undefined",
		"auth/scope-step-up", "auth/scope-retry-limit",
		"auth/token-endpoint-auth-basic", "auth/token-endpoint-auth-post", "auth/token-endpoint-auth-none",
		"auth/pre-registration", "auth/2025-03-26-oauth-endpoint-fallback", "auth/resource-mismatch",
		"auth/offline-access-scope", "auth/offline-access-not-supported",
	} {
		t.Run("client/"+scenario, func(t *testing.T) {
			conform(t, "client", "--command", "conforming-client", "--scenario", scenario)
		})
	}

	server := newUser(t, "").command("mcp", "serve", "--http", "0")
	server.Cancel = func() error { return server.Process.Signal(os.Interrupt) }
	announced, _ := server.StdoutPipe()
	if err := server.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { server.Wait() })
	address, _ := bufio.NewReader(announced).ReadString('\n')
	for _, scenario := range []string{
		"server-initialize", "ping", "logging-set-level", "tools-list",
		"server-sse-multiple-streams", "dns-rebinding-protection",
	} {
		t.Run("server/"+scenario, func(t *testing.T) {
			conform(t, "server", "--url", strings.TrimSpace(address), "--scenario", scenario)
		})
	}
}

func TestTheTypeScriptSkillRunsOnTheRealSDK(t *testing.T) {
	modules := filepath.Dir(filepath.Dir(npmProgram(t, "")))
	u := newUser(t, "")
	u.expect("npm install", "skill", "init", "--typescript", "typed")
	if err := os.Symlink(filepath.Join(modules, "node_modules"), u.project+"/typed/node_modules"); err != nil {
		t.Fatal(err)
	}
	server := "[command: node, args: [./typed/main.ts]]"
	u.write(filepath.Join(u.home, ".config/exarch/config.ral"), "return [mcp: [typed: "+server+"]]")
	u.write(u.project+"/f", "a\nbbb\n")
	u.expect(`{"length":3,"line":2}`, "ral", "-c", `to-json !{mcp__typed__longest-line [path: "$PWD/f"]}`)
}
