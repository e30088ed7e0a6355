package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func TestAShellWithAGrantFollowsTheUsersConfig(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, "served")
	}))
	defer server.Close()
	host := strings.Replace(server.Listener.Addr().String(), "127.0.0.1", "localhost", 1)
	home := t.TempDir()
	run := func(program string) string {
		cmd := exec.Command("exarch", "ral", "--base", "reasonable", "-c", program)
		cmd.Dir = t.TempDir()
		cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + home, "MY_TOKEN=given", "OTHER_TOKEN=withheld"}
		out, _ := cmd.CombinedOutput()
		return string(out)
	}
	fetch := "echo !{fetch http://" + host + "/}"
	if out := run(fetch); !strings.Contains(out, "denied") {
		t.Errorf("with no config: %s", out)
	}

	config := filepath.Join(home, ".config", "exarch", "config.ral")
	os.MkdirAll(filepath.Dir(config), 0o700)
	os.WriteFile(config, []byte("return [pass-env: [MY_TOKEN], hosts: ['"+host+"']]"), 0o600)
	if out := run(fetch); !strings.Contains(out, "served") {
		t.Errorf("hosts: %s", out)
	}
	if out := run("printenv"); !strings.Contains(out, "MY_TOKEN=given") || strings.Contains(out, "OTHER_TOKEN") {
		t.Errorf("pass-env: %s", out)
	}
}
