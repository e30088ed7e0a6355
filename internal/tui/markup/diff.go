package markup

import (
	"fmt"
	"strings"

	"github.com/exarch-go/exarch/internal/paint"
)

// Diff lays out a unified diff of a file, with line numbers where there is room.
func Diff(width int, file, diff string) (rows []paint.Row) {
	language := languageOf(file)
	digits := 0
	if len(diff) > maxHighlighted {
		language = ""
	}
	lines := strings.Split(strings.TrimSuffix(diff, "\n"), "\n")
	if len(lines) > 2 && strings.HasPrefix(lines[0], "--- ") && strings.HasPrefix(lines[1], "+++ ") && file != "" {
		lines = lines[2:]
	}
	for _, line := range lines {
		if before, after, ok := hunkStart(line); ok && width >= 40 && file != "" {
			digits = max(digits, len(fmt.Sprint(max(before, after)+len(lines))), 3)
		}
	}
	before, after := 0, 0
	for _, line := range lines {
		if b, a, ok := hunkStart(line); ok && digits > 0 {
			before, after = b, a
			if len(rows) > 0 {
				rows = append(rows, paint.Row{}.Behind(paint.Faint.Of(fmt.Sprintf("%*s", digits, "⋮"))))
			}
			continue
		}
		sign := paint.Plain.Of("  ")
		ground := paint.Bare
		number := after
		switch (line + " ")[0] {
		case '+':
			sign = paint.Good.Bold("+ ")
			ground = paint.Added
			after = after + 1
		case '-':
			sign = paint.Bad.Bold("- ")
			ground = paint.Removed
			number = before
			before = before + 1
		case ' ':
			before, after = before+1, after+1
		default:
			rows = append(rows, paint.Break(width, paint.Faint.Of(line))...)
			continue
		}
		margin := ""
		if digits > 0 {
			margin = fmt.Sprintf("%*d ", digits, number)
		}
		room := width - len(margin)
		text := strings.TrimSuffix(line[min(1, len(line)):], "\r")
		code := paint.Indent(paint.Break(room-2, Highlight(language, text)...), sign, paint.Plain.Of("  "))
		for i := range code {
			if ground != paint.Bare {
				code[i] = code[i].Fill(room, ground)
			}
		}
		rows = append(rows, paint.Indent(code, paint.Faint.Of(margin), paint.Plain.Of(strings.Repeat(" ", len(margin))))...)
	}
	return rows
}

// hunkStart reads the first line numbers from "@@ -1,2 +3,4 @@".
func hunkStart(line string) (before, after int, ok bool) {
	if !strings.HasPrefix(line, "@@ -") {
		return 0, 0, false
	}
	_, added, _ := strings.Cut(line, " +")
	fmt.Sscanf(line, "@@ -%d", &before)
	fmt.Sscanf(added, "%d", &after)
	return before, after, true
}

// Heading names a changed file, with how many lines it gained and lost.
func Heading(file, diff string) paint.Line {
	line := paint.Line{paint.Plain.Bold(file)}
	if _, hunks, ok := strings.Cut(diff, "@@"); ok {
		line = append(line, paint.Good.Of(fmt.Sprintf("  +%d", strings.Count(hunks, "\n+"))), paint.Bad.Of(fmt.Sprintf(" -%d", strings.Count(hunks, "\n-"))))
	}
	return line
}
