//go:build linux && (amd64 || arm64)

package container

import (
	"archive/tar"
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/exarch-go/exarch/grant"
)

const hostNetwork = "host"

// A runtime is podman or docker.
type runtime struct {
	path       string
	searchPath string // for the programs that it starts
}

// findRuntime passes over whatever programs may write, such as a project's own bin, since the runtime is not confined.
func findRuntime(name string, regions grant.Regions) (runtime, error) {
	unsafe := func(path string) bool {
		return !filepath.IsAbs(path) || regions[0].Write == grant.Deny && regions.At(grant.RealPath(path)).Write != grant.Deny
	}
	dirs := slices.DeleteFunc(filepath.SplitList(os.Getenv("PATH")), unsafe)
	r := runtime{searchPath: strings.Join(dirs, ":")}
	names := []string{"podman", "docker"}
	missing := errors.New("neither podman nor docker is on PATH; install one, as with `sudo apt install podman`")
	if name != "" {
		names = []string{name}
		missing = fmt.Errorf("the container runtime %s is not installed; install it, or change sandbox's runtime in your config", name)
	}
	if filepath.IsAbs(name) {
		dirs = []string{"/"}
	}
	for _, name := range names {
		for _, dir := range dirs {
			if path, err := exec.LookPath(filepath.Join(dir, name)); err == nil && !unsafe(path) {
				r.path = path
				return r, nil
			}
		}
	}
	return r, missing
}

func (r runtime) name() string { return filepath.Base(r.path) }

// command is in a session of its own, so that an interrupt meant for a task leaves the container alone.
func (r runtime) command(args ...string) *exec.Cmd {
	cmd := exec.Command(r.path, args...)
	cmd.Dir = "/"
	cmd.Env = append(os.Environ(), "PATH="+r.searchPath)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	return cmd
}

// complaint is the runtime's own account of a failure, on one line.
func (r runtime) complaint(output []byte) error {
	return fmt.Errorf("%s failed: %s", r.name(), strings.Join(strings.Fields(string(output[max(0, len(output)-1000):])), " "))
}

// runFlags start a container that has no capability and keeps the user's identity.
func (r runtime) runFlags(name, network string) []string {
	flags := []string{"run", "--rm", "--name=" + name, "--label=exarch", "--pull=never", "--network=" + network, "--read-only", "--log-driver=none",
		"--no-healthcheck", "--pids-limit=-1", "--workdir=/", "--cap-drop=ALL", "--security-opt=no-new-privileges", fmt.Sprintf("--user=%d:%d", os.Geteuid(), os.Getegid()),
		// The warden makes namespaces and mounts, which these would forbid. It then applies stricter rules to every program.
		"--security-opt=label=disable", "--security-opt=apparmor=unconfined", "--security-opt=seccomp=unconfined"}
	if os.Geteuid() == 0 { // root handles other users' files, and maps their identities for the warden
		for _, capability := range []string{"CHOWN", "DAC_OVERRIDE", "FOWNER", "FSETID", "SETUID", "SETGID", "SETFCAP"} {
			flags = append(flags, "--cap-add="+capability)
		}
	}
	if !strings.Contains(r.name(), "podman") {
		return append(flags, "--security-opt=systempaths=unconfined")
	}
	if os.Geteuid() != 0 {
		flags = append(flags, "--userns=keep-id")
	}
	return append(flags, "--security-opt=unmask=ALL", "--passwd=false", "--http-proxy=false", "--image-volume=ignore")
}

// has reports whether an image is stored. The error is for a runtime that does not work at all.
func (r runtime) has(image string) (bool, error) {
	if r.command("image", "inspect", "--", image).Run() == nil {
		return true, nil
	}
	if output, err := r.command("images", "--quiet").CombinedOutput(); err != nil {
		return false, r.complaint(output)
	}
	return false, nil
}

// skeleton is the default image. It holds only the links in this machine's root, such as /bin, which no mount can stand for.
func skeleton() (name string, archive []byte) {
	var buffer bytes.Buffer
	writer := tar.NewWriter(&buffer)
	writer.WriteHeader(&tar.Header{Typeflag: tar.TypeDir, Name: "tmp/", Mode: 0o1777})
	entries, _ := os.ReadDir("/")
	for _, entry := range entries {
		if target, err := os.Readlink("/" + entry.Name()); err == nil {
			writer.WriteHeader(&tar.Header{
				Typeflag: tar.TypeSymlink,
				Name:     entry.Name(),
				Linkname: target,
				Mode:     0o777,
			})
		}
	}
	writer.Close()
	sum := sha256.Sum256(buffer.Bytes())
	return fmt.Sprintf("localhost/exarch-host:%x", sum[:6]), buffer.Bytes()
}

func (r runtime) importImage(name string, archive []byte) error {
	cmd := r.command("import", "-", name)
	cmd.Stdin = bytes.NewReader(archive)
	if output, err := cmd.CombinedOutput(); err != nil {
		return r.complaint(output)
	}
	return nil
}
