package workspace

import (
	"slices"
	"strings"

	"github.com/exarch-go/exarch/internal/textfile"
)

// replacementChar stands for bytes that are not UTF-8 in what the agent is shown.
const replacementChar = "\uFFFD"

func validText(text string) string { return strings.ToValidUTF8(text, replacementChar) }

func withoutBOM(text string) string { return strings.TrimPrefix(text, textfile.BOM) }

// splitLines returns a file's lines, each with its ending.
func splitLines(text string) []string { return slices.Collect(strings.Lines(withoutBOM(text))) }

func withoutEnding(line string) string {
	return strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r")
}

func endingOf(line string) string { return line[len(withoutEnding(line)):] }

// endingNear returns the ending of the line at an offset, or of the line before if it has none.
func endingNear(content string, at int) string {
	end := strings.LastIndexByte(content, '\n')
	if i := strings.IndexByte(content[at:], '\n'); i >= 0 {
		end = at + i
	}
	if end > 0 && content[end-1] == '\r' {
		return "\r\n"
	}
	return "\n"
}

func withCREndings(text string) string {
	return strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\r"), "\n", "\r")
}

// oneLine turns each run of white space into one space.
func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }
