//go:build linux && (amd64 || arm64)

package vm

import (
	"bytes"
	"debug/elf"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/exarch-go/exarch/grant"
)

// findKernel returns the kernel that the user named, or else the one installed last that can be read.
func findKernel(named string) (string, error) {
	if named != "" {
		if err := unix.Access(named, unix.R_OK); err != nil {
			return "", fmt.Errorf("cannot read the kernel %s that your config names: %w", named, err)
		}
		return named, nil
	}
	installed, _ := filepath.Glob("/boot/vmlinuz-*")
	var best string
	var newest time.Time
	for _, path := range installed {
		if info, err := os.Stat(path); err == nil && unix.Access(path, unix.R_OK) == nil && info.ModTime().After(newest) {
			best = path
			newest = info.ModTime()
		}
	}
	switch {
	case best != "":
		return best, nil
	case len(installed) > 0:
		return "", fmt.Errorf("only root can read %s; copy it under the same name, and give its path as sandbox's kernel in your config", installed[len(installed)-1])
	}
	return "", fmt.Errorf("there is no kernel in /boot; install one, as with `sudo apt install linux-image-generic`, or give its path as sandbox's kernel in your config")
}

// findModules lists what the guest needs that a kernel has as modules, each after those that it depends on.
func findModules(kernel string) (paths []string) {
	dir := "/lib/modules/" + strings.TrimPrefix(filepath.Base(grant.RealPath(kernel)), "vmlinuz-")
	index, _ := os.ReadFile(dir + "/modules.dep")
	for line := range strings.Lines(string(index)) {
		module, needs, _ := strings.Cut(line, ":")
		name, _, _ := strings.Cut(filepath.Base(module), ".")
		if !slices.Contains([]string{"virtio_pci", "virtio_console", "9pnet_virtio", "9p", "tcp_diag"}, name) {
			continue
		}
		for _, file := range slices.Backward(append([]string{module}, strings.Fields(needs)...)) {
			if path := filepath.Join(dir, file); !slices.Contains(paths, path) {
				paths = append(paths, path)
			}
		}
	}
	return paths
}

// writeInitrd writes the guest's first file system, a cpio archive: this binary and the kernel's modules.
func writeInitrd(w io.Writer, kernel string) error {
	files := map[string]string{initPath: "/proc/self/exe"}
	for i, module := range findModules(kernel) {
		files[fmt.Sprintf("%s/%02d-%s", modulesDir, i, filepath.Base(module))] = module
	}
	for _, library := range ownLibraries() {
		files[library] = library
	}
	entry := func(name string, mode int, content []byte) error {
		header := fmt.Sprintf("070701%08x%08x%016x%08x%08x%08x%032x%08x%08x%s\x00", 0, mode, 0, 1, 0, len(content), 0, len(name)+1, 0, name)
		_, err := io.Copy(w, io.MultiReader(strings.NewReader(header), padding(len(header)), bytes.NewReader(content), padding(len(content))))
		return err
	}
	for name, source := range files {
		content, err := os.ReadFile(source)
		if err != nil {
			return err
		}
		for end := 1; end < len(name); end++ {
			if name[end] == '/' {
				entry(name[1:end], unix.S_IFDIR|0o755, nil)
			}
		}
		if err := entry(name[1:], unix.S_IFREG|0o755, content); err != nil {
			return err
		}
	}
	return entry("TRAILER!!!", 0, nil)
}

func padding(size int) io.Reader { return bytes.NewReader(make([]byte, -size&3)) }

// ownLibraries lists the loader and the libraries that this binary needs, if it was built with cgo.
func ownLibraries() (paths []string) {
	self, err := elf.Open("/proc/self/exe")
	if err != nil {
		return nil
	}
	defer self.Close()
	if section := self.Section(".interp"); section != nil {
		loader, _ := section.Data()
		paths = append(paths, unix.ByteSliceToString(loader))
	}
	maps, _ := os.ReadFile("/proc/self/maps")
	for field := range strings.FieldsSeq(string(maps)) {
		if filepath.IsAbs(field) && strings.Contains(filepath.Base(field), ".so") {
			paths = append(paths, field)
		}
	}
	return paths
}
