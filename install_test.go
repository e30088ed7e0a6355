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

// releaseArchive returns a release's archive, with a stand-in for the program.
func releaseArchive(t *testing.T) []byte {
	var archive bytes.Buffer
	compressed := gzip.NewWriter(&archive)
	writer := tar.NewWriter(compressed)
	must(t, writer.AddFS(fstest.MapFS{
		"exarch":                  {Data: []byte("#!/bin/sh\necho exarch 9.9\n"), Mode: 0o755},
		"man/exarch.1":            {Mode: 0o644},
		"completions/exarch.bash": {Mode: 0o644},
		"completions/exarch.zsh":  {Mode: 0o644},
		"completions/exarch.fish": {Mode: 0o644},
		"man":                     {Mode: os.ModeDir | 0o755},
		"completions":             {Mode: os.ModeDir | 0o755},
	}))
	must(t, writer.Close())
	must(t, compressed.Close())
	return archive.Bytes()
}

func TestInstallScript(t *testing.T) {
	if _, err := exec.LookPath("curl"); err != nil && os.Getenv("EXARCH_TEST_FULL") != "1" {
		t.Skip("needs curl")
	}
	archive := releaseArchive(t)
	name := fmt.Sprintf("exarch_%s_%s.tar.gz", runtime.GOOS, runtime.GOARCH)
	sums := fmt.Appendf(nil, "%x  %s\n", sha256.Sum256(archive), name)
	releases := map[string]fstest.MapFS{
		"Installed exarch 9.9":        {name: {Data: archive}, "checksums.txt": {Data: sums}},
		"does not match its checksum": {name: {Data: archive[1:]}, "checksums.txt": {Data: sums}},
		"does not list":               {name: {Data: archive}, "checksums.txt": {}},
		"cannot download":             {name: {Data: archive}},
	}

	for want, release := range releases {
		server := httptest.NewServer(http.FileServerFS(release))
		prefix := filepath.Join(t.TempDir(), "my prefix")
		install := exec.Command("sh", "install.sh", server.URL+"/", prefix)
		install.Env = []string{"PATH=" + os.Getenv("PATH")}
		output, err := install.CombinedOutput()
		server.Close()

		_, statErr := os.Stat(prefix + "/bin/exarch")
		shouldWork := strings.HasPrefix(want, "Installed")
		succeeded := err == nil
		installed := statErr == nil
		if !strings.Contains(string(output), want) || succeeded != shouldWork || installed != shouldWork {
			t.Errorf("want %q, got %v:\n%s", want, err, output)
		}
	}
}
