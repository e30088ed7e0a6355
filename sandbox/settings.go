package sandbox

import (
	"github.com/exarch-go/exarch/grant"
)

// Settings are the user's choices about sandboxes. Any may be left out.
type Settings struct {
	Kind string // as --sandbox spells it

	Image   string // for a container; the default is the machine's own system directories
	Runtime string // podman or docker

	Kernel  string // for a virtual machine; the default is the newest that is installed
	Memory  int    // in MiB
	Emulate bool   // even where KVM could be used
}

// Reach is all that a session's programs may ever use. A container or a virtual
// machine is built to it, and each command's policy narrows it from inside.
type Reach struct {
	Regions grant.Regions
	Dir     string // where the session starts
	Temp    string // the directory for temporary files
	Scratch string // the session's, which goes with it
}

// An Image is a system that programs get in place of the machine's.
type Image struct {
	Root string   // where exarch can see it
	Env  []string // the variables that it sets
}

// ImageDirs are the directories that come from an image.
func ImageDirs() []string {
	return []string{"/bin", "/etc", "/lib", "/lib32", "/lib64", "/libx32", "/opt", "/sbin", "/usr"}
}

// InImage reports whether a path lies in one of [ImageDirs].
func InImage(path string) bool { return grant.WithinAny(path, ImageDirs()) }
