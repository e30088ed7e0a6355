package markup

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/yuin/goldmark/v2/ast"
	"github.com/yuin/goldmark/v2/extension"
	gfm "github.com/yuin/goldmark/v2/extension/ast"
	"github.com/yuin/goldmark/v2/parser"

	"github.com/exarch-go/exarch/internal/paint"
)

var markdownParser = sync.OnceValue(func() parser.Parser {
	return parser.New(parser.WithExtensions(extension.NewTableParser(), extension.NewStrikethroughParser(), extension.NewTaskListItemParser()))
})

const minNested = 8 // cells; what is nested deeper is indented no further

// costly spots the shapes that take the square of their length to lay out, as
// a model that is stuck in a loop may write: deep nesting, and vast tables.
func costly(text string) bool {
	if len(text) > 256<<10 || strings.Count(text, "](") > 1000 {
		return true
	}
	lines := strings.Count(text, "\n") + 1
	for line := range strings.Lines(text) {
		markers := line[:len(line)-len(strings.TrimLeft(line, " \t>-*+.)0123456789"))]
		depth := len(strings.Fields(markers)) + strings.Count(markers, ">")
		if depth > 200 || strings.Trim(line, "|-: \t\r\n") == "" && strings.Count(line, "|")*lines > 50_000 {
			return true
		}
	}
	return false
}

// Markdown lays out prose. Nothing in it is hidden: links show their addresses, and HTML its source.
func Markdown(width int, text string) []paint.Row {
	if costly(text) {
		return paint.Wrap(width, paint.Plain.Of(text))
	}
	d := document(text)
	return d.blocks(markdownParser().Parse(d), width, true)
}

// Finished is the paragraphs of a text that is still being written that will not change.
func Finished(text string) string {
	end := 0
	at := 0
	fenced := false
	for line := range strings.Lines(text) {
		at += len(line)
		if trimmed := strings.TrimSpace(line); strings.HasPrefix(trimmed, "```") || strings.HasPrefix(trimmed, "~~~") {
			fenced = !fenced
		} else if trimmed == "" && !fenced && strings.HasSuffix(line, "\n") {
			end = at
		}
	}
	return strings.TrimSpace(text[:end])
}

type document []byte

func (d document) blocks(parent ast.Node, width int, spaced bool) (rows []paint.Row) {
	for node := range parent.Children() {
		block := d.block(node, width)
		if spaced && len(rows) > 0 && len(block) > 0 {
			rows = append(rows, paint.Row{})
		}
		rows = append(rows, block...)
	}
	return rows
}

func (d document) block(node ast.Node, width int) []paint.Row {
	switch n := node.(type) {
	case *ast.Heading:
		style := paint.Style{Attr: paint.Bold}
		if n.Level <= 2 {
			style.Ink = paint.Accent
		}
		return paint.Wrap(width, d.inline(n, style)...)
	case *ast.CodeBlock:
		language, _ := n.Language(d)
		return paint.Indent(Code(width-2, language, n.Value.Str(d)), paint.Plain.Of("  "), paint.Plain.Of("  "))
	case *ast.HTMLBlock:
		return paint.Break(width, paint.Plain.Of(strings.TrimRight(n.Value.Str(d), "\n")))
	case *ast.LinkReferenceDefinition:
		return paint.Wrap(width, paint.Faint.Of(fmt.Sprintf("[%s]: %s", n.Label.Value(d), n.Destination.Value(d))))
	case *ast.ThematicBreak:
		return []paint.Row{paint.Text(paint.Faint.Of(strings.Repeat("─", min(max(width, 0), 40))))}
	case *ast.Blockquote:
		if width < minNested {
			return d.blocks(n, width, true)
		}
		return paint.Indent(d.blocks(n, width-2, true), paint.Faint.Of("▎ "), paint.Faint.Of("▎ "))
	case *ast.List:
		return d.list(n, width)
	case *gfm.Table:
		return d.table(n, width)
	}
	return paint.Wrap(width, d.inline(node, paint.Style{})...)
}

func (d document) list(list *ast.List, width int) (rows []paint.Row) {
	number := list.Start
	for item := range list.Children() {
		bullet := "• "
		if status, ok := extension.TaskStatusOf(item); ok && status == extension.TaskStatusCompleted {
			bullet = "[x] "
		} else if ok {
			bullet = "[ ] "
		} else if list.IsOrdered() {
			bullet = fmt.Sprintf("%d. ", number)
			number = number + 1
		}
		if width-paint.Width(bullet) < minNested {
			bullet = ""
		}
		if !list.IsTight && len(rows) > 0 {
			rows = append(rows, paint.Row{})
		}
		body := d.blocks(item, width-paint.Width(bullet), !list.IsTight)
		if len(body) == 0 {
			body = []paint.Row{{}}
		}
		rows = append(rows, paint.Hang(body, paint.Faint.Of(bullet))...)
	}
	return rows
}

func (d document) inline(parent ast.Node, style paint.Style) (line paint.Line) {
	with := func(attr paint.Attr) paint.Style { return paint.Style{Ink: style.Ink, Attr: style.Attr | attr} }
	link := func(n ast.Node, address string) {
		label := d.inline(n, with(paint.Underline))
		line = append(line, label...)
		if paint.Text(label...).String() != address {
			line = append(line, paint.Faint.Of(" ("+address+")"))
		}
	}
	for node := range parent.Children() {
		switch n := node.(type) {
		case *ast.Text:
			text := n.Value.Value(d)
			if n.HardLineBreak() || n.SoftLineBreak() { // models break a line only where they mean to
				text += "\n"
			}
			line = append(line, paint.Span{Text: text, Style: style})
		case *ast.CodeSpan:
			line = append(line, paint.Span{
				Text:  n.Value.Value(d),
				Style: paint.Style{Ink: paint.Name, Attr: style.Attr},
			})
		case *ast.Emphasis:
			line = append(line, d.inline(n, with(paint.Italic))...)
		case *ast.Strong:
			line = append(line, d.inline(n, with(paint.Bold))...)
		case *gfm.Strikethrough:
			line = append(line, d.inline(n, with(paint.Strike))...)
		case *ast.Link:
			link(n, n.Destination.Value(d))
		case *ast.Image:
			link(n, n.Destination.Value(d))
		case *ast.AutoLink:
			line = append(line, paint.Span{Text: n.Label.Value(d), Style: with(paint.Underline)})
		case *ast.RawHTML:
			line = append(line, paint.Span{Text: n.Value.Str(d), Style: style})
		default:
			line = append(line, d.inline(n, style)...)
		}
	}
	return line
}

// table narrows its widest columns until it fits. If that is not enough, each row becomes a list.
func (d document) table(table *gfm.Table, width int) (rows []paint.Row) {
	const gap, minColumn = 2, 10
	var cells [][]paint.Line
	var widths []int
	var right []bool
	ast.Walk(table, func(node ast.Node, entering bool) (ast.WalkStatus, error) {
		cell, ok := node.(*gfm.TableCell)
		if !ok || !entering {
			return ast.WalkContinue, nil
		}
		if cell.PreviousSibling() == nil {
			cells = append(cells, nil)
		}
		style, last := paint.Style{}, len(cells)-1
		if last == 0 {
			style.Attr = paint.Bold
			widths = append(widths, 2)
			right = append(right, cell.Alignment == gfm.AlignRight)
		}
		if column := len(cells[last]); column < len(widths) {
			cells[last] = append(cells[last], d.inline(cell, style))
			widths[column] = min(width, max(widths[column], paint.Text(cells[last][column]...).Width()))
		}
		return ast.WalkSkipChildren, nil
	})
	total := -gap
	for _, w := range widths {
		total += w + gap
	}
	for ; total > width && slices.Max(widths) > minColumn; total-- {
		widths[slices.Index(widths, slices.Max(widths))]--
	}
	for i, record := range cells {
		if total > width {
			for column, cell := range record {
				if i > 0 {
					cell = slices.Concat(cells[0][column], paint.Line{paint.Faint.Of(": ")}, cell)
				}
				if i > 0 || len(cells) == 1 {
					rows = append(rows, paint.Wrap(width, cell...)...)
				}
			}
			if 0 < i && i < len(cells)-1 {
				rows = append(rows, paint.Row{})
			}
			continue
		}
		var band []paint.Row
		x := 0
		for column, cell := range record {
			for y, row := range paint.Wrap(widths[column], cell...) {
				if y == len(band) {
					band = append(band, paint.Row{})
				}
				start := x
				if right[column] {
					start += widths[column] - row.Width()
				}
				band[y] = paint.Join(band[y].Fill(start, paint.Bare), row)
			}
			x += widths[column] + gap
		}
		rows = append(rows, band...)
		if i == 0 {
			rows = append(rows, paint.Text(paint.Faint.Of(strings.Repeat("─", total))))
		}
	}
	return rows
}
