package transcript

import (
	"fmt"
	"slices"
	"strings"

	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/internal/paint"
)

const (
	// bannerColumn is where the banner's values start, in a window of at least minWidthForColumn.
	bannerColumn      = 9
	minWidthForColumn = 40
)

// A banner opens each run of a session, and says what the agent may do in it.
type banner struct {
	run event.Run
	// project is the run's, abbreviated.
	project string
	// sandbox is nil until it is known.
	sandbox *event.Sandbox
	resumed bool
}

func (*banner) Mark(paint.Ink, Detail) paint.Span { return paint.Plain.Of(noMark) }

func (b *banner) Rows(width int, _ Detail) []paint.Row {
	title := paint.Line{paint.Accent.Bold("exarch"), paint.Faint.Of(" " + b.run.Version)}
	if b.resumed {
		title = append(title, paint.Faint.Of(" · resumed"))
	}
	rows := []paint.Row{paint.Fit(width, title...)}

	project := paint.Warn.Of("none")
	if b.project != "" {
		project = paint.Plain.Of(b.project)
	}
	rows = append(rows, settingRows(width, "project", project)...)
	rows = append(rows, b.grantRows(width)...)
	if len(b.run.Verify) > 0 {
		rows = append(rows, settingRows(width, "verify", paint.Plain.Of(strings.Join(b.run.Verify, "; ")))...)
	}
	return rows
}

func (b *banner) grantRows(width int) []paint.Row {
	profile := paint.Plain.Of(b.run.Profile)
	if b.sandbox == nil {
		return settingRows(width, "grant", profile)
	}
	kind := paint.Plain.Of(b.sandbox.Kind)
	summary := paint.Faint.Of(": " + b.sandbox.Summary)
	rows := settingRows(width, "grant", profile, paint.Faint.Of(" · sandbox "), kind, summary)
	for _, gap := range b.sandbox.Gaps {
		rows = append(rows, settingRows(width, "", paint.Warn.Of("not enforced: "+gap))...)
	}
	return rows
}

func settingRows(width int, name string, value ...paint.Span) []paint.Row {
	if width < minWidthForColumn {
		line := slices.Concat(paint.Line{paint.Faint.Of(name + " ")}, value)
		return paint.Wrap(width, line...)
	}
	label := paint.Faint.Of(fmt.Sprintf("%-*s", bannerColumn, name))
	return paint.Hang(paint.Wrap(width-bannerColumn, value...), label)
}
