package report

import (
	"fmt"
	"strings"

	"github.com/exarch-go/exarch"
)

// ImportItem shows one thing that could be imported, in lines that each end.
func ImportItem(item exarch.ImportItem) string {
	scope := "every project"
	if item.InProject {
		scope = "this project"
	}
	text := fmt.Sprintf("From %s, for %s: %s\n", item.From, scope, item.Title)
	for line := range strings.SplitSeq(item.Shown, "\n") {
		text += "    " + line + "\n"
	}
	for _, note := range item.Notes {
		text += "    Note: " + note + ".\n"
	}
	return text
}

// ImportOmissions lists what cannot be imported, by file. It is empty if there is nothing.
func ImportOmissions(omissions []exarch.ImportOmission) string {
	if len(omissions) == 0 {
		return ""
	}
	var text strings.Builder
	text.WriteString("Not carried over:\n")
	for i, omission := range omissions {
		if i == 0 || omission.From != omissions[i-1].From {
			text.WriteString("  " + omission.From + "\n")
		}
		fmt.Fprintf(&text, "    %s: %s\n", omission.What, omission.Why)
	}
	return text.String()
}
