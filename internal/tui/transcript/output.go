package transcript

import (
	"fmt"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/exarch-go/exarch/internal/paint"
	"github.com/exarch-go/exarch/internal/report"
)

// This file draws what calls, verify commands and the user's commands have in common.

const (
	// recentRows is how much of a running command's output is shown.
	recentRows = 5
	// minShownDuration is the shortest time that is worth mentioning.
	minShownDuration = 100 * time.Millisecond
)

func durationSpan(took time.Duration) paint.Span {
	if took < minShownDuration {
		return paint.Span{}
	}
	return paint.Faint.Of("  " + report.Duration(took))
}

// fitWithSuffix puts a line on one row, and shortens it so that the suffix stays in view.
func fitWithSuffix(width int, line paint.Line, suffix ...paint.Span) paint.Row {
	end := paint.Fit(width/2, suffix...)
	return paint.Join(paint.Fit(width-end.Width(), line...), end)
}

func outputRows(width int, output string) []paint.Row {
	if output == "" {
		return nil
	}
	return paint.Break(width, paint.Faint.Of(strings.TrimRight(output, "\n")))
}

// lastOutputRows lays out no more of the output than could fill count rows.
func lastOutputRows(output string, count, width int) []paint.Row {
	output = strings.TrimRight(output, "\n")
	maxBytes := count * max(width, paint.MinWidth) * utf8.UTFMax
	end := strings.ToValidUTF8(output[max(0, len(output)-maxBytes):], "")
	rows := outputRows(width, end)
	return rows[max(0, len(rows)-count):]
}

// withoutLabels takes the first and last label from a result as the model is sent it. The rows around it say the same.
func withoutLabels(result string, status int) string {
	result, hadOutput := strings.CutPrefix(result, "STDOUT:\n")
	if !hadOutput {
		result = strings.TrimPrefix(result, "VALUE:\n")
	}
	return strings.TrimSuffix(result, fmt.Sprintf("EXIT: %d", status))
}
