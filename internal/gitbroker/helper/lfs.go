package helper

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/exarch-go/exarch/internal/gitbroker/link"
)

// runLFS runs the real Git LFS, with the broker as the store of each remote on the web that the broker serves.
// For a remote over ssh, Git LFS asks ssh where the store is.
func runLFS(args []string) (status int) {
	real := findOther(lfsName)
	if real == "" {
		return fail("git-lfs is not on the PATH")
	}
	// These reach no store, and some of them run for every commit or file.
	local := []string{"clean", "post-checkout", "post-commit", "post-merge", "install", "track", "version", "env"}
	if len(args) == 0 || slices.Contains(local, args[0]) {
		return run(real, args)
	}

	keys, urls := storeSettings()
	var routes strings.Builder
	converse(link.Call{
		Request: link.Request{Service: link.Stores},
		Stdin:   strings.NewReader(strings.Join(urls, "\n")),
		Stdout:  &routes,
	})
	settings := [][2]string{throughProxy()}
	for i, route := range strings.Split(routes.String(), "\n") {
		if route != "" && i < len(keys) {
			// Git LFS would otherwise save, under the broker's address, whether the server has locks.
			settings = append(settings, [2]string{keys[i], route}, [2]string{"lfs." + route + ".locksverify", "false"})
		}
	}
	return run(real, args, ConfigEnv(os.Environ(), settings...)...)
}

// storeSettings lists the settings that could name a store, and the address that each has or would stand for.
func storeSettings() (keys, urls []string) {
	urlOf := map[string]string{}
	for line := range strings.Lines(gitOutput("remote", "--verbose")) {
		name, rest, _ := strings.Cut(line, "\t")
		url, use, _ := strings.Cut(rest, " (")
		key := "remote." + name + ".lfsurl"
		if strings.HasPrefix(use, "push") {
			key = "remote." + name + ".lfspushurl"
		}
		urlOf[key] = strings.TrimSuffix(strings.TrimRight(url, "/"), ".git") + ".git/info/lfs"
	}

	const pattern = `^(lfs\.|remote\..*\.lfs)(push)?url$`
	tracked := filepath.Join(strings.TrimSpace(gitOutput("rev-parse", "--show-toplevel")), ".lfsconfig")
	chosen := gitOutput("config", "--file", tracked, "--get-regexp", pattern)
	chosen += gitOutput("config", "--get-regexp", pattern)
	for line := range strings.Lines(chosen) {
		key, url, _ := strings.Cut(strings.TrimSpace(line), " ")
		urlOf[key] = url
		// A store that is chosen for fetching is the one for pushing too, unless that is chosen as well.
		if remote, ok := strings.CutSuffix(key, ".lfsurl"); ok && !strings.Contains(chosen, remote+".lfspushurl ") {
			delete(urlOf, remote+".lfspushurl")
		}
	}
	for key, url := range urlOf {
		keys = append(keys, key)
		urls = append(urls, url)
	}
	return keys, urls
}

func gitOutput(args ...string) string {
	output, _ := exec.Command("git", args...).Output()
	return string(output)
}

// findOther returns the first program of a name on the PATH that is not among the helpers.
func findOther(name string) string {
	for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
		_, err := os.Lstat(filepath.Join(dir, gitsOwn))
		if isHelpers := err == nil; isHelpers {
			continue
		}
		if path, err := exec.LookPath(filepath.Join(dir, name)); err == nil {
			return path
		}
	}
	return ""
}
