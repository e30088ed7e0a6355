//go:build linux && (amd64 || arm64)

package vm

import (
	"debug/elf"
	"errors"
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
	if len(installed) == 0 {
		return "", errors.New("there is no kernel in /boot; install one, as with " +
			"`sudo apt install linux-image-generic`, or give its path as sandbox's kernel in your config")
	}

	var best string
	var newest time.Time
	for _, path := range installed {
		info, err := os.Stat(path)
		if err == nil && unix.Access(path, unix.R_OK) == nil && info.ModTime().After(newest) {
			best = path
			newest = info.ModTime()
		}
	}
	if best == "" {
		return "", fmt.Errorf("only root can read %s; copy it under the same name, "+
			"and give its path as sandbox's kernel in your config", installed[len(installed)-1])
	}
	return best, nil
}

var neededModules = []string{"virtio_pci", "virtio_console", "9pnet_virtio", "9p", "tcp_diag"}

// findModules lists what the guest needs that a kernel has as modules, each after those that it depends on.
func findModules(kernel string) (paths []string) {
	release := strings.TrimPrefix(filepath.Base(grant.RealPath(kernel)), "vmlinuz-")
	dir := "/lib/modules/" + release
	index, _ := os.ReadFile(dir + "/modules.dep")
	for line := range strings.Lines(string(index)) {
		module, needs, _ := strings.Cut(line, ":")
		name, _, _ := strings.Cut(filepath.Base(module), ".")
		if !slices.Contains(neededModules, name) {
			continue
		}
		files := append([]string{module}, strings.Fields(needs)...)
		for _, file := range slices.Backward(files) {
			if path := filepath.Join(dir, file); !slices.Contains(paths, path) {
				paths = append(paths, path)
			}
		}
	}
	return paths
}

// writeInitrd writes the guest's first file system to a new file: this binary and the kernel's modules.
func writeInitrd(path, kernel string) error {
	sources := map[string]string{initPath: "/proc/self/exe"} // by their paths in the guest
	for i, module := range findModules(kernel) {
		sources[fmt.Sprintf("%s/%02d-%s", modulesDir, i, filepath.Base(module))] = module
	}
	for _, library := range ownLibraries() {
		sources[library] = library
	}
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	err = writeArchive(file, sources)
	return errors.Join(err, file.Close())
}

// writeArchive writes files, with the directories above them, as a cpio archive.
func writeArchive(w io.Writer, sources map[string]string) error {
	for path, source := range sources {
		content, err := os.ReadFile(source)
		if err != nil {
			return err
		}
		name := strings.TrimPrefix(path, "/")
		for end, c := range name {
			if c != '/' {
				continue
			}
			if err := writeEntry(w, name[:end], unix.S_IFDIR|0o755, nil); err != nil {
				return err
			}
		}
		if err := writeEntry(w, name, unix.S_IFREG|0o755, content); err != nil {
			return err
		}
	}
	return writeEntry(w, "TRAILER!!!", 0, nil)
}

// writeEntry writes one entry in cpio's "newc" format, whose header is thirteen numbers in hexadecimal.
func writeEntry(w io.Writer, name string, mode int, content []byte) error {
	const modeField, linksField, sizeField, nameSizeField = 1, 4, 6, 11
	fields := [13]int{modeField: mode, linksField: 1, sizeField: len(content), nameSizeField: len(name) + 1}
	header := []byte("070701")
	for _, field := range fields {
		header = fmt.Appendf(header, "%08x", field)
	}
	header = append(header, name+"\x00"...)
	if err := writePadded(w, header); err != nil {
		return err
	}
	return writePadded(w, content)
}

// writePadded writes data, and then zeros up to a multiple of four bytes.
func writePadded(w io.Writer, data []byte) error {
	if _, err := w.Write(data); err != nil {
		return err
	}
	_, err := w.Write(make([]byte, (4-len(data)%4)%4))
	return err
}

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
