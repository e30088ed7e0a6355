package markup

import (
	"fmt"
	"strings"
	"sync"

	"github.com/yuin/goldmark/v2/ast"
	"github.com/yuin/goldmark/v2/extension"
	gfm "github.com/yuin/goldmark/v2/extension/ast"
	"github.com/yuin/goldmark/v2/parser"

	"github.com/exarch-go/exarch/internal/paint"
)

const (
	// minNestedWidth is the width below which what is nested is indented no further.
	minNestedWidth = 8
	maxRuleWidth   = 40
	// Headings down to this level are coloured as well as bold.
	lastColouredHeading = 2
)

// Markdown that is over one of these limits is shown plain.
const (
	maxMarkdownBytes = 256 << 10
	maxLinks         = 1000
	maxNesting       = 200
	maxTableCells    = 50_000
)

var markdownParser = sync.OnceValue(func() parser.Parser {
	return parser.New(parser.WithExtensions(
		extension.NewTableParser(),
		extension.NewStrikethroughParser(),
		extension.NewTaskListItemParser(),
	))
})

// Markdown lays out prose. Nothing in it is hidden: links show their addresses, and HTML its source.
func Markdown(width int, text string) []paint.Row {
	if isTooCostly(text) {
		return paint.Wrap(width, paint.Plain.Of(text))
	}
	d := document(text)
	return d.blocks(markdownParser().Parse(d), width, true)
}

// isTooCostly spots the shapes that take the square of their length to lay out, such as
// deep nesting and vast tables. A model that is stuck in a loop may write them.
func isTooCostly(text string) bool {
	if len(text) > maxMarkdownBytes || strings.Count(text, "](") > maxLinks {
		return true
	}
	lineCount := strings.Count(text, "\n") + 1
	for line := range strings.Lines(text) {
		if nestingDepth(line) > maxNesting {
			return true
		}
		isTableRule := strings.Trim(line, "|-: \t\r\n") == ""
		if isTableRule && strings.Count(line, "|")*lineCount > maxTableCells {
			return true
		}
	}
	return false
}

// nestingDepth estimates, from above, how many lists and quotes a line opens.
func nestingDepth(line string) int {
	content := strings.TrimLeft(line, " \t>-*+.)0123456789")
	markers := line[:len(line)-len(content)]
	return len(strings.Fields(markers)) + strings.Count(markers, ">")
}

// FinishedParagraphs returns the start of a text that is still being written, as far as it will not change.
func FinishedParagraphs(text string) string {
	finished := 0
	offset := 0
	inCodeBlock := false
	for line := range strings.Lines(text) {
		offset += len(line)
		trimmed := strings.TrimSpace(line)
		switch {
		case strings.HasPrefix(trimmed, "```"), strings.HasPrefix(trimmed, "~~~"):
			inCodeBlock = !inCodeBlock
		case trimmed == "" && !inCodeBlock && strings.HasSuffix(line, "\n"):
			finished = offset
		}
	}
	return strings.TrimSpace(text[:finished])
}

// A document is the source that the parser's nodes refer to.
type document []byte

// blocks lays out a node's children. If they are spaced, blank rows go between them.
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
	switch node := node.(type) {
	case *ast.Heading:
		style := paint.Style{Attr: paint.Bold}
		if node.Level <= lastColouredHeading {
			style.Ink = paint.Accent
		}
		return paint.Wrap(width, d.inline(node, style)...)
	case *ast.CodeBlock:
		language, _ := node.Language(d)
		return paint.Indent(Code(width-paint.IndentWidth, language, node.Value.Str(d)))
	case *ast.HTMLBlock:
		return paint.Break(width, paint.Plain.Of(strings.TrimRight(node.Value.Str(d), "\n")))
	case *ast.LinkReferenceDefinition:
		definition := fmt.Sprintf("[%s]: %s", node.Label.Value(d), node.Destination.Value(d))
		return paint.Wrap(width, paint.Faint.Of(definition))
	case *ast.ThematicBreak:
		return []paint.Row{ruleRow(min(width, maxRuleWidth))}
	case *ast.Blockquote:
		return d.quote(node, width)
	case *ast.List:
		return d.list(node, width)
	case *gfm.Table:
		return d.table(node, width)
	}
	return paint.Wrap(width, d.inline(node, paint.Style{})...)
}

func ruleRow(width int) paint.Row {
	return paint.Text(paint.Faint.Of(strings.Repeat("─", max(width, 0))))
}

func (d document) quote(quote *ast.Blockquote, width int) []paint.Row {
	if width < minNestedWidth {
		return d.blocks(quote, width, true)
	}
	bar := paint.Faint.Of("▎ ")
	rows := d.blocks(quote, width-paint.Width(bar.Text), true)
	for i := range rows {
		rows[i] = rows[i].Decorate(bar)
	}
	return rows
}

func (d document) list(list *ast.List, width int) (rows []paint.Row) {
	number := list.Start
	for item := range list.Children() {
		bullet := "• "
		status, isTask := extension.TaskStatusOf(item)
		switch {
		case isTask && status == extension.TaskStatusCompleted:
			bullet = "[x] "
		case isTask:
			bullet = "[ ] "
		case list.IsOrdered():
			bullet = fmt.Sprintf("%d. ", number)
			number++
		}
		if width-paint.Width(bullet) < minNestedWidth {
			bullet = ""
		}

		body := d.blocks(item, width-paint.Width(bullet), !list.IsTight)
		if len(body) == 0 {
			body = []paint.Row{{}} // for the bullet
		}
		if !list.IsTight && len(rows) > 0 {
			rows = append(rows, paint.Row{})
		}
		rows = append(rows, paint.Hang(body, paint.Faint.Of(bullet))...)
	}
	return rows
}

// inline returns the text of a node's children, in a style that they may add to.
func (d document) inline(parent ast.Node, style paint.Style) (line paint.Line) {
	for node := range parent.Children() {
		switch node := node.(type) {
		case *ast.Text:
			text := node.Value.Value(d)
			if node.HardLineBreak() || node.SoftLineBreak() { // models break a line only where they mean to
				text += "\n"
			}
			line = append(line, style.Of(text))
		case *ast.CodeSpan:
			codeStyle := paint.Style{Ink: paint.Name, Attr: style.Attr}
			line = append(line, codeStyle.Of(node.Value.Value(d)))
		case *ast.Emphasis:
			line = append(line, d.inline(node, style.With(paint.Italic))...)
		case *ast.Strong:
			line = append(line, d.inline(node, style.With(paint.Bold))...)
		case *gfm.Strikethrough:
			line = append(line, d.inline(node, style.With(paint.Strike))...)
		case *ast.Link:
			line = append(line, d.link(node, node.Destination.Value(d), style)...)
		case *ast.Image:
			line = append(line, d.link(node, node.Destination.Value(d), style)...)
		case *ast.AutoLink:
			line = append(line, style.With(paint.Underline).Of(node.Label.Value(d)))
		case *ast.RawHTML:
			line = append(line, style.Of(node.Value.Str(d)))
		default:
			line = append(line, d.inline(node, style)...)
		}
	}
	return line
}

// link returns a link's label, followed by its address unless they are the same.
func (d document) link(node ast.Node, address string, style paint.Style) paint.Line {
	label := d.inline(node, style.With(paint.Underline))
	if paint.Text(label...).String() == address {
		return label
	}
	return append(label, paint.Faint.Of(" ("+address+")"))
}
