package tui

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/exarch-go/exarch/internal/paint"
	"github.com/exarch-go/exarch/internal/tui/editor"
	"github.com/exarch-go/exarch/internal/tui/transcript"
)

const (
	maxShownChoices = 10
	maxDialogPaste  = 16 << 10 // bytes
	// dialogFrameRows counts a dialog's two rules, and the row below its body.
	dialogFrameRows = 3
)

// A dialog takes the prompt's place until the user has chosen, typed or cancelled.
type dialog struct {
	title string
	// body is shown above the choices. It may be nil.
	body    transcript.Drawing
	choices []choice
	// filterable says that typing narrows the choices.
	filterable bool
	// onText takes typed text that matches no choice. It may be nil.
	onText func(text string)
	// takesEmpty has Enter call onText though nothing is typed.
	takesEmpty bool
	// masked hides the typed text.
	masked bool
	// onCancel is called at Esc. It may be nil.
	onCancel func()
	// onLeave, unless it is nil, is called at Ctrl-C, which otherwise does as Esc does.
	onLeave func()
	// unrequested says that the dialog may appear while the user is typing, and their keys must not answer it.
	unrequested bool

	input   editor.Editor
	matches []choice
	current int // in matches
	scroll  int // rows of the body that are above the window

	// bodyRows is the body as it was laid out for a window of bodyWidth.
	bodyRows  []paint.Row
	bodyWidth int
}

// A choice is one entry in a list.
type choice struct {
	// key is the letter that chooses it. It may be empty.
	key    string
	label  string
	detail string
	// lasting says that the choice is remembered, so its key must not be taken from the start of a word.
	lasting bool
	// onChoose may be nil.
	onChoose func()
}

// textBody makes a dialog's body of plain text.
func textBody(text string) transcript.Drawing {
	return paragraph(paint.Plain.Of(strings.TrimSpace(text)))
}

func (d *dialog) setBody(body transcript.Drawing) {
	d.body = body
	d.bodyWidth = 0
}

func (d *dialog) takesText() bool { return d.filterable || d.onText != nil }

// paste adds text to the input as one line.
func (d *dialog) paste(text string) {
	text = text[:min(len(text), maxDialogPaste)]
	line := strings.Join(strings.Fields(text), " ")
	d.input.Insert(strings.ToValidUTF8(line, ""))
	d.updateMatches()
}

// updateMatches keeps the choices that have every typed word.
func (d *dialog) updateMatches() {
	words := strings.Fields(strings.ToLower(d.input.Text()))
	d.current = 0
	d.matches = slices.DeleteFunc(slices.Clone(d.choices), func(c choice) bool { return !c.hasAll(words) })
}

func (c choice) hasAll(lowerWords []string) bool {
	for _, word := range lowerWords {
		if !strings.Contains(strings.ToLower(c.label+" "+c.detail), word) {
			return false
		}
	}
	return true
}

func (d *dialog) moveCurrent(step int) {
	if len(d.matches) > 0 {
		d.current = cycle(d.current, step, len(d.matches))
	}
}

// indexOfKey returns -1 if no choice has the key.
func (d *dialog) indexOfKey(key string) int {
	return slices.IndexFunc(d.choices, func(c choice) bool { return c.key == key })
}

// rows draws the dialog. hasKeys is false while the keys still go to the draft. The caret may be nil.
func (d *dialog) rows(width, height int, hasKeys bool) (rows []paint.Row, at *caret) {
	if d.body != nil && d.bodyWidth != width {
		d.bodyRows = d.body(min(width, maxTextWidth) - paint.IndentWidth)
		d.bodyWidth = width
	}

	// The choices leave a row for the input, and up to a third of the height for the body.
	reserved := dialogFrameRows + 1 + min(len(d.bodyRows), height/3)
	shownChoices := max(1, min(maxShownChoices, height-reserved))
	var controls []paint.Row
	if d.takesText() {
		controls, at = d.inputRows(width)
	}
	controls = append(controls, d.choiceRows(width, shownChoices, hasKeys)...)

	rows = append(rows, rule(width, paint.Accent.Bold(d.title), d.keyReminder(shownChoices, hasKeys)))
	bodyHeight := max(1, height-len(controls)-dialogFrameRows)
	rows = append(rows, d.visibleBody(width, bodyHeight)...)
	if at != nil {
		at.row = len(rows)
	}
	rows = append(rows, controls...)
	return append(rows, plainRule(width)), at
}

func (d *dialog) inputRows(width int) ([]paint.Row, *caret) {
	textWidth := width - paint.IndentWidth
	rows, _, beforeCaret := d.input.View(textWidth, 1)
	if d.masked {
		room := max(textWidth-1, 0) // a cell is kept for the caret
		beforeCaret = strings.Repeat("•", min(utf8.RuneCountInString(d.input.Text()), room))
		rows[0] = paint.Text(paint.Plain.Of(beforeCaret))
	}
	rows = paint.IndentAfter(rows, paint.Accent.Bold(paint.MarkPrompt+" "))
	return rows, &caret{before: "  " + beforeCaret}
}

func (d *dialog) choiceRows(width, height int, hasKeys bool) []paint.Row {
	if d.filterable && len(d.matches) == 0 && d.onText == nil {
		return []paint.Row{paint.Fit(width, paint.Faint.Of("  nothing matches"))}
	}
	list := choiceList{choices: d.matches, current: d.current, pointer: paint.MarkPrompt}
	if d.takesText() {
		list.pointer = listPointer // the input has the prompt's mark
	}
	if !hasKeys {
		list.current = noChoice
	}
	return list.rows(width, height)
}

func (d *dialog) keyReminder(shownChoices int, hasKeys bool) paint.Span {
	switch {
	case !hasKeys:
		return paint.Warn.Bold("↓ to answer; until then you type in your draft")
	case len(d.matches) > shownChoices:
		return paint.Faint.Of(fmt.Sprintf("%d of %d · ↑↓ · enter · esc", d.current+1, len(d.matches)))
	case len(d.matches) > 1:
		return paint.Faint.Of("↑↓ · enter · esc")
	}
	return paint.Faint.Of("enter · esc")
}

// visibleBody returns as much of the body as fits, and below it a row that says if there is more.
func (d *dialog) visibleBody(width, height int) []paint.Row {
	body := d.bodyRows
	if len(body) == 0 {
		return nil
	}
	d.scroll = max(0, min(d.scroll, len(body)-height))
	var footer paint.Row
	if len(body) > height {
		position := fmt.Sprintf("  lines %d-%d of %d", d.scroll+1, d.scroll+height, len(body))
		footer = paint.Fit(width, paint.Warn.Bold(position), paint.Faint.Of(" · pgup, pgdown"))
		body = body[d.scroll : d.scroll+height]
	}
	return append(paint.Indent(slices.Clone(body)), footer)
}
