package checkpoint

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"
)

// Describe lists what was done, for the user.
func (out *Outcome) Describe() string {
	var b strings.Builder
	heading := map[[2]bool]string{
		{false, false}: "Undoing",
		{true, false}:  "Redoing",
		{false, true}:  "Would undo",
		{true, true}:   "Would redo",
	}
	fmt.Fprintf(&b, "%s the task of %s: %s\n", heading[[2]bool{out.redo, out.preview}], out.Task.Started.Local().Format(time.DateTime), out.Task.Title)
	changed := false
	for _, step := range out.Steps {
		verb := "restore"
		name := step.Path.String()
		switch {
		case step.Left != "":
			verb, name = "leave", name+": "+step.Left
		case step.After.Kind == "":
			verb = "remove"
		case step.Merged:
			verb, name = "merge", name+": later changes to it are kept"
		}
		if step.Left == "" && !step.IsFile() {
			name += "/"
		}
		changed = changed || step.Left == ""
		fmt.Fprintf(&b, "  %-8s%s\n", verb, name)
	}
	if !changed {
		b.WriteString("No file needed to change, or could.\n")
	}
	if len(out.LeftOut) > 0 {
		fmt.Fprintf(&b, "Checkpoints leave out %s.\n", Some(out.LeftOut))
	}
	if out.Head != "" {
		fmt.Fprintf(&b, "HEAD has moved since the task began, from %s to %s. Commits, branches and the index are left as they are.\n", cmp.Or(out.Task.Head, "nothing"), out.Head)
	}
	if changed && !out.redo && !out.preview {
		b.WriteString("What was there is saved: 'exarch undo --redo' brings it back.\n")
	}
	return b.String()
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
