//go:build linux && (amd64 || arm64)

package container

import (
	"archive/tar"
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/internal/tailbuf"
	"github.com/exarch-go/exarch/sandbox/warden"
)

const (
	hostNetwork = "host"
	// maxComplaint is how much of the end of a runtime's output goes into an error.
	maxComplaint = 1000
)

// A runtime is podman or docker.
type runtime struct {
	path       string
	searchPath string // for the programs that it starts
}

// findRuntime looks for the runtime of a name, or else for either. A runtime is not confined,
// so it passes over whatever programs may write, such as a project's own bin.
func findRuntime(name string, regions grant.Regions) (runtime, error) {
	writesEverywhere := regions[0].Write != grant.Deny // then no place is safer than another
	isUnsafe := func(path string) bool {
		if !filepath.IsAbs(path) {
			return true
		}
		return !writesEverywhere && regions.At(grant.RealPath(path)).Write != grant.Deny
	}
	dirs := slices.DeleteFunc(filepath.SplitList(os.Getenv("PATH")), isUnsafe)
	r := runtime{searchPath: strings.Join(dirs, ":")}
	if filepath.IsAbs(name) {
		dirs = []string{"/"}
	}

	candidates := []string{"podman", "docker"}
	if name != "" {
		candidates = []string{name}
	}
	for _, candidate := range candidates {
		for _, dir := range dirs {
			if path, err := exec.LookPath(filepath.Join(dir, candidate)); err == nil && !isUnsafe(path) {
				r.path = path
				return r, nil
			}
		}
	}
	if name != "" {
		return r, fmt.Errorf(
			"the container runtime %s is not installed; install it, or change sandbox's runtime in your config", name)
	}
	return r, errors.New("neither podman nor docker is on PATH; install one, as with `sudo apt install podman`")
}

func (r runtime) name() string { return filepath.Base(r.path) }

// command returns a run of the runtime in a session of its own, so that an interrupt leaves the container alone.
func (r runtime) command(args ...string) *exec.Cmd {
	cmd := exec.Command(r.path, args...)
	cmd.Dir = "/"
	cmd.Env = append(os.Environ(), "PATH="+r.searchPath)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	return cmd
}

// run runs the runtime to its end. The error is its complaint.
func (r runtime) run(stdin io.Reader, args ...string) error {
	output := tailbuf.New(maxComplaint)
	cmd := r.command(args...)
	cmd.Stdin = stdin
	cmd.Stdout = output
	cmd.Stderr = output
	if err := cmd.Run(); err != nil {
		return r.complaint(err, output)
	}
	return nil
}

// A complaint is a runtime's own account of a failure, on one line.
type complaint struct {
	text  string
	cause error // what the exit status says, if anything
}

func (c *complaint) Error() string { return c.text }

func (c *complaint) Unwrap() error { return c.cause }

// complaint makes an error of how a run of the runtime ended, and of what it printed.
func (r runtime) complaint(ended error, output *tailbuf.Buffer) error {
	c := &complaint{text: r.name() + " failed: " + strings.Join(strings.Fields(output.String()), " ")}
	if exit, ok := errors.AsType[*exec.ExitError](ended); ok && exit.ExitCode() == statusAppArmor {
		c.cause = warden.ErrAppArmor
	}
	return c
}

// runFlags start a container that has no capability and keeps the user's identity.
func (r runtime) runFlags(name, network string) []string {
	flags := []string{
		"run", "--rm", "--name=" + name, "--label=exarch", "--pull=never", "--network=" + network, "--read-only",
		"--log-driver=none", "--no-healthcheck", "--pids-limit=-1", "--workdir=/",
		"--cap-drop=ALL", "--security-opt=no-new-privileges", fmt.Sprintf("--user=%d:%d", os.Geteuid(), os.Getegid()),
		// The warden makes namespaces and mounts, which these would forbid.
		// It then applies stricter rules to every program.
		"--security-opt=label=disable", "--security-opt=apparmor=unconfined", "--security-opt=seccomp=unconfined",
	}
	isRoot := os.Geteuid() == 0
	if isRoot { // root handles other users' files, and maps their identities for the warden
		capabilities := []string{"CHOWN", "DAC_OVERRIDE", "FOWNER", "FSETID", "SETUID", "SETGID", "SETFCAP"}
		for _, capability := range capabilities {
			flags = append(flags, "--cap-add="+capability)
		}
	}
	if !strings.Contains(r.name(), "podman") {
		return append(flags, "--security-opt=systempaths=unconfined")
	}
	if !isRoot {
		flags = append(flags, "--userns=keep-id")
	}
	return append(flags, "--security-opt=unmask=ALL", "--passwd=false", "--http-proxy=false", "--image-volume=ignore")
}

// has reports whether an image is stored. The error is for a runtime that does not work at all.
func (r runtime) has(image string) (bool, error) {
	if err := r.command("image", "inspect", "--", image).Run(); err == nil {
		return true, nil
	}
	return false, r.run(nil, "images", "--quiet")
}

// skeleton returns the default image.
// It holds only the links in this machine's root, such as /bin, which no mount can stand for.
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
	return r.run(bytes.NewReader(archive), "import", "-", name)
}
