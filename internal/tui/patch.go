package tui

import (
	"strconv"
	"strings"

	"github.com/exarch-go/exarch/internal/paint"
	"github.com/exarch-go/exarch/internal/tui/markup"
	"github.com/exarch-go/exarch/internal/tui/transcript"
)

// A patchedFile is one file's part of a patch in git's format.
type patchedFile struct {
	path string
	// notes say what the lines do not, such as that the file is removed or has become a program.
	notes []string
	hunks string
}

// splitPatch leaves nothing out but ids and binary data. What comes before the first file is one with no path.
func splitPatch(patch string) (files []patchedFile) {
	for i, part := range strings.Split("\n"+patch, "\ndiff --git ") {
		if i > 0 {
			files = append(files, parsePatchedFile(part))
		} else if strings.TrimSpace(part) != "" {
			files = append(files, patchedFile{hunks: part[1:]})
		}
	}
	return files
}

func parsePatchedFile(part string) patchedFile {
	names, rest, _ := strings.Cut(part, "\n")
	// A task's patch has no renames, so the two names are as long as each other.
	name := strings.TrimPrefix(names[len(names)/2:], " ")
	if unquoted, err := strconv.Unquote(name); err == nil {
		name = unquoted
	}
	file := patchedFile{path: strings.TrimPrefix(name, "b/")}

	for rest != "" && !strings.HasPrefix(rest, "@@") {
		var line string
		line, rest, _ = strings.Cut(rest, "\n")
		if line == "GIT binary patch" {
			file.notes = append(file.notes, "binary")
			return file
		}
		if note := patchNote(line); note != "" {
			file.notes = append(file.notes, note)
		}
	}
	file.hunks = rest
	return file
}

// patchNote words a line of a file's header. It returns "" for one that tells the user nothing.
func patchNote(line string) string {
	keyword, _, _ := strings.Cut(line, " ")
	switch {
	case line == "new file mode 100644":
		return "new"
	case line == "new file mode 100755":
		return "new, executable"
	case line == "new file mode 120000":
		return "a new link"
	case line == "new mode 100755":
		return "now executable"
	case line == "new mode 100644":
		return "no longer executable"
	case keyword == "deleted":
		return "removed"
	case keyword == "index", keyword == "old", keyword == "---", keyword == "+++":
		return ""
	}
	return line
}

func (f patchedFile) Mark(hue paint.Ink, _ transcript.Detail) paint.Span {
	return hue.Sized(paint.MarkChange, len(f.hunks))
}

func (f patchedFile) Rows(width int, _ transcript.Detail) (rows []paint.Row) {
	if f.path != "" {
		heading := markup.DiffHeading(f.path, f.hunks)
		if len(f.notes) > 0 {
			heading = append(heading, paint.Faint.Of("  "+strings.Join(f.notes, ", ")))
		}
		rows = paint.Break(width, heading...)
	}
	if f.hunks != "" {
		rows = append(rows, markup.Diff(width, f.path, f.hunks)...)
	}
	return rows
}
