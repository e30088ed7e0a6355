package grant

import (
	"cmp"
	"strings"
)

// A Spec is a grant as it is written, before its places are frozen.
//
// A nil axis restricts nothing. Within an axis, a nil list was left out and an
// empty one was written: an empty list of allowances refuses everything.
type Spec struct {
	Exec  *ExecSpec
	FS    *FSSpec
	Net   *NetSpec
	MCP   *NameSpec
	Shell []string // of "chdir" and "detach"
	NoGPU bool     // gpu: `withheld

	// These lend the user's own authority. Unlike the others, one that is nil refuses everything
	// if any other part is written. Push lists patterns of branches, and Outside the starts of commands.
	Push    *NameSpec `json:",omitempty"`
	Outside *NameSpec `json:",omitempty"`
}

// ExecSpec says which programs may start.
type ExecSpec struct{ Allow, Ask, Deny []Target }

// FSSpec says which files may be read and written.
type FSSpec struct {
	Read, Write, Ask, Protect, Deny []Place
	// Offers are not written in a profile: they come from the project.
	Offers []Offer `json:",omitempty"`
}

// NetSpec says which hosts may be reached.
type NetSpec struct {
	Offline bool
	Hosts   NameSpec
}

// NameSpec sorts names, such as hosts or MCP tools, by verdict.
type NameSpec struct{ Allow, Ask, Deny []string }

// A Place is a path below an anchor, such as `home .cache.
type Place struct {
	Anchor string // one of Anchors
	Path   string // "." is the anchor itself
}

// A Target names programs. Exactly one of Name, Place and Selector is set.
type Target struct {
	Name     string // `name git
	Place    Place  // one file, or with Dir every program below it
	Dir      bool
	Selector string // `dir `path; one of Selectors
}

// Anchors lists the tags that a place may start from.
func Anchors() []string {
	return []string{"absolute", "project", "cwd", "home", "tempdir", "gitdir", "scratch",
		"xdg-config", "xdg-data", "xdg-cache", "xdg-state", "xdg-bin", "build-cache"}
}

// String writes a place as ral does.
func (p Place) String() string { return "`" + p.Anchor + " " + quote(cmp.Or(p.Path, ".")) }

// String writes a target as ral does.
func (t Target) String() string {
	switch {
	case t.Name != "":
		return "`name " + quote(t.Name)
	case t.Selector != "":
		return "`dir `" + t.Selector
	case t.Dir:
		return "`dir " + t.Place.String()
	}
	return t.Place.String()
}

func quote(word string) string {
	if strings.ContainsAny(word, " \t\n,[]{}$#;|&<>*?\"") {
		return "'" + word + "'"
	}
	return word
}
