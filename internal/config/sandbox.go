package config

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/exarch-go/exarch/ral/value"
	"github.com/exarch-go/exarch/sandbox"
)

const sandboxSchema = `[kind?: String, image?: String, runtime?: String, kernel?: String, memory?: Int, emulate?: Bool]`

// minMemory is the least that a sandbox may be given, in MiB.
const minMemory = 256

// sandbox leaves out the kind external, which only a flag may ask for.
func (d *document) sandbox() sandbox.Settings {
	t := d.top.table("sandbox")
	s := sandbox.Settings{
		Kind:    t.text("kind"),
		Image:   t.text("image"),
		Runtime: t.text("runtime"),
		Kernel:  t.text("kernel"),
		Memory:  t.integer("memory"),
		Emulate: bool(value.Field[value.Bool](t.Map, "emulate")),
	}
	if s.Kind == "" && s.Image != "" {
		s.Kind = "container"
	}
	kinds := []string{"auto", "namespaces", "landlock", "seatbelt", "container", "vm"}
	switch {
	case s.Kind != "" && !slices.Contains(kinds, s.Kind):
		d.mistake([]string{"sandbox", "kind"}, "the kind of sandbox is one of %s", strings.Join(kinds, ", "))
	case s.Kernel != "" && !filepath.IsAbs(s.Kernel):
		d.mistake([]string{"sandbox", "kernel"}, "give the kernel's absolute path, such as /boot/vmlinuz-VERSION")
	case s.Memory != 0 && s.Memory < minMemory:
		d.mistake([]string{"sandbox", "memory"}, "memory is in MiB, and must be at least %d", minMemory)
	}
	return s
}
