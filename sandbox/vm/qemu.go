//go:build linux && (amd64 || arm64)

package vm

import (
	"fmt"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/sandbox"
)

// A target is what differs between processors.
type target struct {
	program, debianPackage string // of QEMU
	machine, console       string
}

func hostTarget() target {
	if runtime.GOARCH == "arm64" {
		return target{
			program:       "qemu-system-aarch64",
			debianPackage: "qemu-system-arm",
			machine:       "virt,gic-version=max",
			console:       "ttyAMA0",
		}
	}
	return target{
		program:       "qemu-system-x86_64",
		debianPackage: "qemu-system-x86",
		machine:       "q35,sata=off,smbus=off",
		console:       "ttyS0",
	}
}

// A qemu is all that goes into one run of QEMU.
type qemu struct {
	program, kernel, initrd string // real paths
	memory                  int    // MiB
	accelerated             bool   // by KVM
	reach                   sandbox.Reach
}

func (q qemu) argv() []string {
	accelerator := "tcg"
	processor := "max"
	if q.accelerated {
		accelerator = "kvm"
		processor = "host"
	}
	target := hostTarget()
	kernelLine := fmt.Sprintf("console=%s quiet panic=-1 rdinit=%s exarch_uid=%d exarch_gid=%d exarch_cached=%s",
		target.console, initPath, os.Geteuid(), os.Getegid(), strings.Join(q.cachedDirs(), ":"))
	const share = "local,path=/,security_model=none,multidevs=remap,mount_tag="
	return []string{
		q.program, "-nodefaults", "-no-user-config", "-no-reboot", "-display", "none", "-nic", "none",
		"-machine", target.machine, "-accel", accelerator, "-cpu", processor,
		"-smp", strconv.Itoa(min(runtime.NumCPU(), maxProcessors)), "-m", strconv.Itoa(q.memory),
		"-kernel", q.kernel, "-initrd", q.initrd, "-append", kernelLine,
		"-serial", "file:/dev/stdout",
		"-chardev", "socket,id=host,fd=0",
		"-device", "virtio-serial-pci", "-device", "virtserialport,chardev=host,nr=1",
		"-virtfs", share + filesTag, "-virtfs", share + systemTag + ",readonly=on",
	}
}

// cachedDirs lists the system's directories that the guest may cache, because no program can change them.
func (q qemu) cachedDirs() []string {
	var cached []string
	mayChange := func(r grant.Region) bool { return r.Write != grant.Deny }
	for _, dir := range []string{"/usr", "/nix/store"} {
		if _, err := os.Stat(dir); err != nil || grant.RealPath(dir) != dir {
			continue
		}
		if !mayChange(q.reach.Regions.At(dir)) && !slices.ContainsFunc(q.reach.Regions.Below(dir), mayChange) {
			cached = append(cached, dir)
		}
	}
	return cached
}

// policy lets QEMU use what the session's programs may ever use, and its own files.
func (q qemu) policy() *sandbox.Policy {
	own := grant.Regions{{Path: q.program, Read: grant.Allow}, {Path: q.kernel, Read: grant.Allow}}
	if q.accelerated {
		own = append(own, grant.Region{Path: kvm, Read: grant.Allow, Write: grant.Allow})
	}
	regions := slices.Clone(q.reach.Regions)
	for _, needed := range own {
		if granted := q.reach.Regions.At(needed.Path); granted.Read < needed.Read || granted.Write < needed.Write {
			regions = slices.DeleteFunc(regions, func(r grant.Region) bool { return r.Path == needed.Path })
			regions = append(regions, needed)
		}
	}
	// What may run, and what needs a yes, is for the guest's warden to enforce.
	for i := range regions {
		regions[i].Exec = regions[i].Read
		if regions[i].Write == grant.Ask {
			regions[i].Write = grant.Allow
		}
	}
	return &sandbox.Policy{Regions: regions, ListAll: true}
}
