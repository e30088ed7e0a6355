package markup

import (
	"fmt"
	"path"
	"strconv"
	"strings"

	"github.com/exarch-go/exarch/internal/paint"
)

const (
	minWidthForLineNumbers = 40
	minLineNumberDigits    = 3
)

// DiffHeading names a changed file, with how many lines it gained and lost.
func DiffHeading(file, diff string) paint.Line {
	heading := paint.Line{paint.Plain.Bold(file)}
	_, hunks, hasHunks := strings.Cut(diff, "@@")
	if !hasHunks {
		return heading
	}
	added := paint.Good.Of(fmt.Sprintf("  +%d", strings.Count(hunks, "\n+")))
	removed := paint.Bad.Of(fmt.Sprintf(" -%d", strings.Count(hunks, "\n-")))
	return append(heading, added, removed)
}

// Diff lays out a unified diff. If it is that of one named file, it
// gets that file's highlighting, and line numbers where there is room.
func Diff(width int, file, diff string) []paint.Row {
	lines := strings.Split(strings.TrimSuffix(diff, "\n"), "\n")
	layout := diffLayout{width: width}
	if file != "" {
		lines = withoutFileHeader(lines)
		if len(diff) <= maxHighlightedBytes {
			layout.language = strings.TrimPrefix(path.Ext(file), ".")
		}
		if width >= minWidthForLineNumbers {
			layout.digits = lineNumberDigits(lines)
		}
	}

	for _, line := range lines {
		layout.add(line)
	}
	return layout.rows
}

func withoutFileHeader(lines []string) []string {
	if len(lines) > 2 && strings.HasPrefix(lines[0], "--- ") && strings.HasPrefix(lines[1], "+++ ") {
		return lines[2:]
	}
	return lines
}

// lineNumberDigits returns enough digits for any line number of the diff, or zero if it has no hunks.
func lineNumberDigits(lines []string) (digits int) {
	for _, line := range lines {
		if oldLine, newLine, ok := parseHunkHeader(line); ok {
			highest := max(oldLine, newLine) + len(lines)
			digits = max(digits, len(strconv.Itoa(highest)), minLineNumberDigits)
		}
	}
	return digits
}

// parseHunkHeader reads the numbers of a hunk's first lines from a line such as "@@ -1,2 +3,4 @@".
func parseHunkHeader(line string) (oldLine, newLine int, ok bool) {
	oldRange, ok := strings.CutPrefix(line, "@@ -")
	if !ok {
		return 0, 0, false
	}
	_, newRange, _ := strings.Cut(line, " +")
	fmt.Sscanf(oldRange, "%d", &oldLine)
	fmt.Sscanf(newRange, "%d", &newLine)
	return oldLine, newLine, true
}

// A diffLayout collects the rows of a diff.
type diffLayout struct {
	width    int
	language string
	// digits is zero if there are no line numbers.
	digits int

	// oldLine and newLine are the numbers of the next line, in the file as it was and as it is.
	oldLine int
	newLine int
	rows    []paint.Row
}

func (d *diffLayout) add(line string) {
	oldLine, newLine, isHunkHeader := parseHunkHeader(line)
	switch {
	case isHunkHeader && d.digits > 0:
		d.startHunk(oldLine, newLine)
	case strings.HasPrefix(line, "+"):
		d.addCode(line[1:], d.newLine, paint.Good.Bold("+ "), paint.Added)
		d.newLine++
	case strings.HasPrefix(line, "-"):
		d.addCode(line[1:], d.oldLine, paint.Bad.Bold("- "), paint.Removed)
		d.oldLine++
	case strings.HasPrefix(line, " "), line == "":
		d.addCode(strings.TrimPrefix(line, " "), d.newLine, paint.Plain.Of("  "), paint.NoBackground)
		d.oldLine++
		d.newLine++
	default:
		d.rows = append(d.rows, paint.Break(d.width, paint.Faint.Of(line))...)
	}
}

// startHunk shows no header, since the line numbers say the same, but only a mark for the lines that are left out.
func (d *diffLayout) startHunk(oldLine, newLine int) {
	d.oldLine = oldLine
	d.newLine = newLine
	if len(d.rows) > 0 {
		gap := paint.Faint.Of(fmt.Sprintf("%*s", d.digits, "⋮"))
		d.rows = append(d.rows, paint.Row{}.Decorate(gap))
	}
}

func (d *diffLayout) addCode(code string, number int, sign paint.Span, background paint.Background) {
	margin := ""
	if d.digits > 0 {
		margin = fmt.Sprintf("%*d ", d.digits, number)
	}
	room := d.width - len(margin)

	highlighted := Highlight(d.language, strings.TrimSuffix(code, "\r"))
	rows := paint.IndentAfter(paint.Break(room-len(sign.Text), highlighted...), sign)
	if background != paint.NoBackground {
		for i := range rows {
			rows[i] = rows[i].Fill(room, background)
		}
	}
	d.rows = append(d.rows, paint.IndentAfter(rows, paint.Faint.Of(margin))...)
}
