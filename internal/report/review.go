package report

import (
	"fmt"
	"io"
	"strings"

	"github.com/exarch-go/exarch"
	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/internal/paint"
	"github.com/exarch-go/exarch/internal/phrase"
)

// trialOutputLines is how much of what a finding's program wrote is shown.
const trialOutputLines = 8

// ReviewRows lays a review out. All that the model wrote is behind a bar, so that it cannot pass for exarch's word.
func ReviewRows(width int, review *exarch.Review) (rows []paint.Row) {
	if len(review.Files) == 0 {
		return paint.Wrap(width, paint.Plain.Of(fmt.Sprintf("Nothing has changed since %.12s.", review.Base)))
	}
	for _, finding := range review.Findings {
		rows = append(rows, findingRows(width, finding)...)
		rows = append(rows, paint.Row{})
	}
	if review.Account != "" {
		rows = append(rows, paint.Wrap(width, paint.Faint.Of("The reviewer's own account:"))...)
		rows = append(rows, quoted(width, paint.Wrap, review.Account)...)
		rows = append(rows, paint.Row{})
	}
	if len(review.Unread) > 0 {
		const named = 10
		unread := Point{Title: "The reviewer did not read the changes to", Items: review.Unread}
		rows = append(rows, paint.Wrap(width, paint.Warn.Of(unread.Text(named)))...)
	}
	return append(rows, paint.Wrap(width, paint.Plain.Bold(reviewTotals(review)))...)
}

// WriteReview writes ReviewRows with no limit on their width.
func WriteReview(out io.Writer, theme paint.Theme, review *exarch.Review) error {
	var text strings.Builder
	for _, row := range ReviewRows(paint.Unlimited, review) {
		text.WriteString(theme.Draw(row) + "\n")
	}
	_, err := io.WriteString(out, text.String())
	return err
}

func reviewTotals(review *exarch.Review) string {
	reproduced := 0
	for _, finding := range review.Findings {
		if finding.Reproduced {
			reproduced++
		}
	}
	text := phrase.Count(len(review.Findings), "finding")
	if len(review.Findings) > 0 {
		text += fmt.Sprintf(", %d reproduced", reproduced)
	}
	if review.Stop != event.StopDone {
		text = "cut short, with " + text
	}
	files := phrase.Count(len(review.Files), "file")
	return fmt.Sprintf("%s · %s changed since %.12s · %s", text, files, review.Base, Price(review.Cost))
}

// Place writes where a finding is, as editors and terminals understand it.
func Place(finding *event.Finding) string {
	return fmt.Sprintf("%s:%d", phrase.Name(finding.File), finding.Line)
}

func standing(finding *event.Finding) string {
	switch {
	case finding.Reproduced:
		return "reproduced"
	case finding.Trial != nil:
		return "not reproduced"
	}
	return "not tried"
}

func findingRows(width int, finding event.Finding) []paint.Row {
	inks := map[string]paint.Ink{event.High: paint.Bad, event.Medium: paint.Warn, event.Low: paint.Faint}
	seen := paint.Faint.Of(" · " + standing(&finding))
	if finding.Reproduced {
		seen = paint.Plain.Bold(seen.Text)
	}
	severity := inks[finding.Severity].Bold(finding.Severity)
	rows := paint.Wrap(width, paint.Plain.Bold(Place(&finding)+": "), severity, seen)

	title := paint.Wrap(width-paint.IndentWidth, paint.Plain.Bold(finding.Title))
	rows = append(rows, behindBar(title)...)
	rows = append(rows, quoted(width, paint.Wrap, finding.Detail)...)
	section := func(heading, text string) {
		rows = append(rows, paint.Wrap(width, paint.Faint.Of(heading))...)
		rows = append(rows, quoted(width, paint.Break, text)...)
	}
	if finding.Fix != nil {
		section(fixHeading(finding), *finding.Fix)
	}
	if trial := finding.Trial; trial != nil {
		section(trial.Outcome, trial.Program)
		if trial.Output != "" {
			section("On the changed code it wrote:", lastLines(trial.Output, trialOutputLines))
		}
	}
	return rows
}

func fixHeading(finding event.Finding) string {
	lines := fmt.Sprint("line ", finding.Line)
	if finding.LastLine > finding.Line {
		lines = fmt.Sprintf("lines %d to %d", finding.Line, finding.LastLine)
	}
	if *finding.Fix == "" {
		return "The fix is to remove " + lines + "."
	}
	return "The fix, for " + lines + ":"
}

// quoted is nothing for no text.
func quoted(width int, layOut func(int, ...paint.Span) []paint.Row, text string) []paint.Row {
	text = strings.TrimRight(text, "\n")
	if text == "" {
		return nil
	}
	return behindBar(layOut(width-paint.IndentWidth, paint.Plain.Of(text)))
}

func behindBar(rows []paint.Row) []paint.Row {
	for i, row := range rows {
		rows[i] = paint.Join(paint.Text(paint.Faint.Of("│ ")), row)
	}
	return rows
}
