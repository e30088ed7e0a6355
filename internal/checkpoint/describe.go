package checkpoint

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"
)

// Describe lists what was done, for the user.
func (out *Outcome) Describe() string {
	var b strings.Builder
	started := out.Task.Started.Local().Format(time.DateTime)
	fmt.Fprintf(&b, "%s the task of %s: %s\n", out.request.describe(), started, out.Task.Title)
	for _, step := range out.Steps {
		verb, object := step.describe()
		fmt.Fprintf(&b, "  %-8s%s\n", verb, object)
	}

	changed := slices.ContainsFunc(out.Steps, func(step Step) bool { return step.Left == "" })
	if !changed {
		b.WriteString("No file needed to change, or could.\n")
	}
	if len(out.LeftOut) > 0 {
		fmt.Fprintf(&b, "Checkpoints leave out %s.\n", Some(out.LeftOut))
	}
	if out.Head != "" {
		fmt.Fprintf(&b, "HEAD has moved since the task began, from %s to %s. ",
			cmp.Or(out.Task.Head, "nothing"), out.Head)
		b.WriteString("Commits, branches and the index are left as they are.\n")
	}
	if changed && !out.request.redo && !out.request.preview {
		b.WriteString("What was there is saved: 'exarch undo --redo' brings it back.\n")
	}
	return b.String()
}

func (r undoRequest) describe() string {
	switch {
	case r.preview && r.redo:
		return "Would redo"
	case r.preview:
		return "Would undo"
	case r.redo:
		return "Redoing"
	}
	return "Undoing"
}

func (s Step) describe() (verb, object string) {
	name := s.Path.String()
	if s.Left != "" {
		return "leave", name + ": " + s.Left
	}
	if !s.IsFile() {
		name += "/"
	}
	switch {
	case s.After.Kind == "":
		return "remove", name
	case s.Merged:
		return "merge", name + ": later changes to it are kept"
	}
	return "restore", name
}

// String quotes a path that could not be read in a line of text.
func (p Path) String() string {
	if !utf8.ValidString(string(p)) || strings.ContainsFunc(string(p), unicode.IsControl) {
		return strconv.Quote(string(p))
	}
	return string(p)
}

// Some names the first few of a list.
func Some[T any](list []T) string {
	const most = 10
	var names []string
	for _, item := range list[:min(len(list), most)] {
		names = append(names, fmt.Sprint(item))
	}
	if len(list) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names, ", "), len(list)-most)
	}
	return strings.Join(names, ", ")
}
