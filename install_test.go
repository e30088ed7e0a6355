//go:build unix

package exarch_test

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"testing/fstest"
)

func TestInstallScript(t *testing.T) {
	if _, err := exec.LookPath("curl"); err != nil && os.Getenv("EXARCH_TEST_FULL") != "1" {
		t.Skip("needs curl")
	}
	var archive bytes.Buffer
	compressed := gzip.NewWriter(&archive)
	writer := tar.NewWriter(compressed)
	writer.AddFS(fstest.MapFS{
		"exarch":                  {Data: []byte("#!/bin/sh\necho exarch 9.9\n"), Mode: 0o755},
		"man/exarch.1":            {Mode: 0o644},
		"completions/exarch.bash": {Mode: 0o644},
		"completions/exarch.zsh":  {Mode: 0o644},
		"completions/exarch.fish": {Mode: 0o644},
		"man":                     {Mode: os.ModeDir | 0o755},
		"completions":             {Mode: os.ModeDir | 0o755},
	})
	writer.Close()
	compressed.Close()
	name := fmt.Sprintf("exarch_%s_%s.tar.gz", runtime.GOOS, runtime.GOARCH)
	sums := fmt.Sprintf("%x  %s\n", sha256.Sum256(archive.Bytes()), name)
	for want, release := range map[string]fstest.MapFS{
		"Installed exarch 9.9":        {name: {Data: archive.Bytes()}, "checksums.txt": {Data: []byte(sums)}},
		"does not match its checksum": {name: {Data: archive.Bytes()[1:]}, "checksums.txt": {Data: []byte(sums)}},
		"does not list":               {name: {Data: archive.Bytes()}, "checksums.txt": {}},
		"cannot download":             {name: {Data: archive.Bytes()}},
	} {
		server := httptest.NewServer(http.FileServerFS(release))
		prefix := filepath.Join(t.TempDir(), "my prefix")
		install := exec.Command("sh", "install.sh", server.URL+"/", prefix)
		install.Env = []string{"PATH=" + os.Getenv("PATH")}
		output, err := install.CombinedOutput()
		server.Close()
		_, absent := os.Stat(prefix + "/bin/exarch")
		if works := strings.HasPrefix(want, "Installed"); !strings.Contains(string(output), want) || works != (err == nil) || works != (absent == nil) {
			t.Errorf("want %q, got %v:\n%s", want, err, output)
		}
	}
}
