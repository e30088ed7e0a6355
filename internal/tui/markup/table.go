package markup

import (
	"slices"

	"github.com/yuin/goldmark/v2/ast"
	gfm "github.com/yuin/goldmark/v2/extension/ast"

	"github.com/exarch-go/exarch/internal/paint"
)

const (
	columnGap = 2
	// minSqueezedWidth is as narrow as a column is made so that its table fits.
	minSqueezedWidth = 10
)

// A table is the text of a markdown table, and the layout of its columns.
type table struct {
	// records has the cells of each row. The first is the header.
	records      [][]paint.Line
	widths       []int
	rightAligned []bool
}

// table narrows the widest columns until the table fits. If that is not enough, each row becomes a list.
func (d document) table(node *gfm.Table, width int) []paint.Row {
	t := d.readTable(node, width)
	for excess := t.width() - width; excess > 0; excess-- {
		widest := slices.Index(t.widths, slices.Max(t.widths))
		if t.widths[widest] <= minSqueezedWidth {
			return t.asLists(width)
		}
		t.widths[widest]--
	}
	return t.asColumns()
}

// readTable makes each column as wide as its widest cell, but no wider than maxWidth.
func (d document) readTable(node *gfm.Table, maxWidth int) *table {
	t := &table{}
	ast.Walk(node, func(node ast.Node, entering bool) (ast.WalkStatus, error) {
		cell, isCell := node.(*gfm.TableCell)
		if !isCell || !entering {
			return ast.WalkContinue, nil
		}
		if cell.PreviousSibling() == nil {
			t.records = append(t.records, nil)
		}
		var style paint.Style
		if isHeader := len(t.records) == 1; isHeader {
			style.Attr = paint.Bold
			t.widths = append(t.widths, paint.MinWidth)
			t.rightAligned = append(t.rightAligned, cell.Alignment == gfm.AlignRight)
		}
		t.addCell(d.inline(cell, style), maxWidth)
		return ast.WalkSkipChildren, nil
	})
	return t
}

// addCell adds to the last row. It drops a cell that has no header.
func (t *table) addCell(text paint.Line, maxWidth int) {
	last := len(t.records) - 1
	column := len(t.records[last])
	if column >= len(t.widths) {
		return
	}
	t.records[last] = append(t.records[last], text)
	wanted := max(t.widths[column], paint.Text(text...).Width())
	t.widths[column] = min(wanted, maxWidth)
}

func (t *table) width() int {
	total := columnGap * (len(t.widths) - 1)
	for _, width := range t.widths {
		total += width
	}
	return total
}

func (t *table) asColumns() (rows []paint.Row) {
	for i, record := range t.records {
		rows = append(rows, t.recordRows(record)...)
		if i == 0 {
			rows = append(rows, ruleRow(t.width()))
		}
	}
	return rows
}

// recordRows puts the cells of one row side by side, each wrapped in its column.
func (t *table) recordRows(record []paint.Line) (rows []paint.Row) {
	columnStart := 0
	for column, cell := range record {
		for y, text := range paint.Wrap(t.widths[column], cell...) {
			if y == len(rows) {
				rows = append(rows, paint.Row{})
			}
			textStart := columnStart
			if t.rightAligned[column] {
				textStart += t.widths[column] - text.Width()
			}
			rows[y] = paint.Join(rows[y].Pad(textStart), text)
		}
		columnStart += t.widths[column] + columnGap
	}
	return rows
}

// asLists puts each cell on a line of its own, after its header.
func (t *table) asLists(width int) (rows []paint.Row) {
	header := t.records[0]
	body := t.records[1:]
	if len(body) == 0 {
		for _, cell := range header {
			rows = append(rows, paint.Wrap(width, cell...)...)
		}
		return rows
	}

	for i, record := range body {
		if i > 0 {
			rows = append(rows, paint.Row{})
		}
		for column, cell := range record {
			line := slices.Concat(header[column], paint.Line{paint.Faint.Of(": ")}, cell)
			rows = append(rows, paint.Wrap(width, line...)...)
		}
	}
	return rows
}
