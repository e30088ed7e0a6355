package transcript

import (
	"cmp"
	"slices"

	"github.com/exarch-go/exarch/internal/paint"
	"github.com/exarch-go/exarch/internal/screen"
)

// RailWidth is the cells to the left of every block's text.
const RailWidth = 2

// A Detail is how far a block is open.
type Detail int

const (
	Tally Detail = iota
	Summaries
	Whole
)

// Content is what a block shows.
type Content interface {
	// Mark is its place on the rail, given its agent's hue.
	Mark(hue paint.Ink, d Detail) paint.Span
	Rows(width int, d Detail) []paint.Row
}

// A Block is content, and its rows as last laid out.
type Block struct {
	Link string // the agent whose view a click opens, if any

	content Content
	detail  Detail
	tight   bool // no blank row parts it from the one before
	rows    []paint.Row
	width   int
}

// Change gives a block's content, to be laid out afresh. A nil block has none.
func (b *Block) Change() Content {
	if b == nil {
		return nil
	}
	b.rows = nil
	return b.content
}

// A Place is a cell of a view's text. It stays the same while the view scrolls.
type Place struct{ Block, Row, Cell int }

// Compare orders places as they are read.
func (p Place) Compare(q Place) int { return cmp.Or(p.Block-q.Block, p.Row-q.Row, p.Cell-q.Cell) }

// A View is blocks, and which of them are on screen. The zero View is empty, and follows its end.
type View struct {
	Hue paint.Ink

	blocks        []*Block
	detail        Detail
	width, height int
	top           Place
	pinned        bool // at top, and not following the end
	picked        *Block
	shown         []Place // of each row of the last frame
	from, to      Place   // the selection, if they differ
}

// Add puts a block at the end.
func (v *View) Add(c Content) *Block { return v.insert(len(v.blocks), c) }

func (v *View) insert(at int, c Content) *Block {
	b := &Block{content: c, detail: v.detail, tight: at == 0 || follows(c, v.blocks[at-1].content)}
	v.blocks = slices.Insert(v.blocks, at, b)
	if at+1 < len(v.blocks) {
		next := v.blocks[at+1]
		next.tight = follows(next.Change(), c)
	}
	return b
}

// Remove takes a block away, if it is there.
func (v *View) Remove(b *Block) {
	for i := len(v.blocks) - 1; b != nil && i >= 0; i-- {
		if v.blocks[i] == b {
			v.blocks = slices.Delete(v.blocks, i, i+1)
			return
		}
	}
}

// Clear takes every block away.
func (v *View) Clear() { *v = View{Hue: v.Hue, detail: v.detail} }

// lastOf gives the last block's content, to be changed, if it is of a type.
func lastOf[T Content](v *View) (content T, ok bool) {
	if n := len(v.blocks); n > 0 {
		content, ok = v.blocks[n-1].content.(T)
		if ok {
			v.blocks[n-1].Change()
		}
	}
	return content, ok
}

func (v *View) rows(i int) []paint.Row {
	b := v.blocks[i]
	if b.rows != nil && b.width == v.width {
		return b.rows
	}
	hue := cmp.Or(v.Hue, paint.Accent)
	mark := b.content.Mark(hue, b.detail)
	line := paint.Span{Text: "│", Style: paint.Style{Ink: mark.Ink, Attr: paint.Dim}}
	if mark.Text == " " || mark.Text == paint.MarkNotice {
		line.Text = " "
	}
	if b == v.picked {
		mark.Attr = paint.Reverse
		line = hue.Of("┃")
	}
	b.rows = []paint.Row{}
	b.width = v.width
	if !b.tight {
		b.rows = append(b.rows, paint.Row{})
	}
	for _, row := range b.content.Rows(v.width-RailWidth, b.detail) {
		b.rows = append(b.rows, row.Behind(mark, paint.Plain.Of(" ")))
		mark = line
	}
	return b.rows
}

// walk moves a place by rows, and stops at the view's first row or just after its last.
func (v *View) walk(p Place, by int) Place {
	if p.Block >= len(v.blocks) {
		p = Place{Block: len(v.blocks)}
	} else {
		p.Row = min(p.Row, len(v.rows(p.Block)))
	}
	for p.Row += by; p.Row < 0 && p.Block > 0; {
		p.Block--
		p.Row += len(v.rows(p.Block))
	}
	for p.Block < len(v.blocks) && p.Row >= len(v.rows(p.Block)) {
		p.Row -= len(v.rows(p.Block))
		p.Block++
	}
	if p.Row < 0 || p.Block == len(v.blocks) {
		p.Row = 0
	}
	return p
}

// Frame gives the rows that are on screen, which may be fewer than height.
func (v *View) Frame(width, height int) (rows []paint.Row) {
	if width != v.width {
		v.Deselect()
	}
	v.width = width
	v.height = height
	v.shown = v.shown[:0]
	if last := v.walk(Place{Block: len(v.blocks)}, -height); !v.pinned || v.walk(v.top, 0).Compare(last) >= 0 {
		v.top = last
		v.pinned = false
	}
	from, to := v.selection()
	for p := v.walk(v.top, 0); len(rows) < height && p.Block < len(v.blocks); p = v.walk(p, 1) {
		row := v.rows(p.Block)[p.Row]
		if end := (Place{p.Block, p.Row, paint.Unlimited}); from != to && from.Compare(end) <= 0 && p.Compare(to) <= 0 {
			row = row.Select(slices.MaxFunc([]Place{p, from}, Place.Compare).Cell, slices.MinFunc([]Place{end, to}, Place.Compare).Cell)
		}
		rows = append(rows, row)
		v.shown = append(v.shown, p)
	}
	return rows
}

// Scroll moves down by rows, or up if they are negative.
func (v *View) Scroll(rows int) {
	v.top = v.walk(v.top, rows)
	v.pinned = true
}

// Home goes to the start.
func (v *View) Home() {
	v.top = Place{}
	v.pinned = true
}

// Follow goes to the end, and stays there as blocks are added.
func (v *View) Follow() { v.pinned = false }

// Following reports whether the end is in view.
func (v *View) Following() bool { return !v.pinned }

// Detail is how far new blocks are open.
func (v *View) Detail() Detail { return v.detail }

// SetDetail opens or closes every block.
func (v *View) SetDetail(d Detail) {
	v.Deselect()
	v.detail = d
	for _, b := range v.blocks {
		b.detail = d
		b.rows = nil
	}
}

// Open takes a block to the next detail that looks different, and from the last back to the first.
func (v *View) Open(b *Block) {
	same := func(x, y paint.Row) bool { return x.String() == y.String() }
	before := b.Change().Rows(v.width-RailWidth, b.detail)
	for range Whole {
		b.detail = (b.detail + 1) % (Whole + 1)
		if !slices.EqualFunc(before, b.content.Rows(v.width-RailWidth, b.detail), same) {
			break
		}
	}
	v.reveal(slices.Index(v.blocks, b))
}

// reveal scrolls as little as shows a block, or its start if it is too long.
func (v *View) reveal(i int) {
	bounds := []Place{v.top, v.walk(Place{Block: i + 1}, -v.height)}
	v.top = slices.MinFunc([]Place{slices.MaxFunc(bounds, Place.Compare), {Block: max(i, 0)}}, Place.Compare)
	v.pinned = true
}

// Picked is the block that the keyboard is on, or nil.
func (v *View) Picked() *Block { return v.picked }

// Pick moves the keyboard to the next block, or with -1 the one before. With 0, or past the last, it is on none.
func (v *View) Pick(by int) {
	at := slices.Index(v.blocks, v.picked)
	if at < 0 && len(v.shown) > 0 {
		at = min(v.shown[len(v.shown)-1].Block+1, len(v.blocks))
	}
	v.picked.Change()
	at = max(at+by, 0)
	v.picked = nil
	if by != 0 && at < len(v.blocks) {
		v.picked = v.blocks[at]
		v.picked.Change()
		v.reveal(at)
	}
}

// Text is all of a block, as it would be copied.
func (b *Block) Text() string {
	if p, ok := b.content.(*prose); ok {
		return screen.ForTerminal(p.text)
	}
	return paint.Copy(b.content.Rows(1000, Whole), 0, paint.Unlimited)
}

func (v *View) placeAt(x, y int) Place {
	if len(v.shown) == 0 {
		return Place{}
	}
	p := v.shown[min(max(y, 0), len(v.shown)-1)]
	p.Cell = x
	if y >= len(v.shown) {
		p.Cell = paint.Unlimited - 1
	}
	return p
}

// BlockAt is the block on a row of the last frame, or nil.
func (v *View) BlockAt(y int) *Block {
	if y < 0 || y >= len(v.shown) || v.shown[y].Block >= len(v.blocks) {
		return nil
	}
	if p := v.shown[y]; p.Row > 0 || v.blocks[p.Block].tight {
		return v.blocks[p.Block]
	}
	return nil
}

// Press starts a selection at a cell of the last frame.
func (v *View) Press(x, y int) {
	v.from = v.placeAt(x, y)
	v.to = v.from
}

// Drag extends the selection, and scrolls if it has reached an edge.
func (v *View) Drag(x, y int) {
	v.to = v.placeAt(x, y)
	if y <= 0 && v.to.Compare(Place{v.from.Block, v.from.Row, 0}) < 0 {
		v.Scroll(-1)
	} else if y >= v.height {
		v.Scroll(1)
	}
}

// Deselect drops the selection.
func (v *View) Deselect() {
	v.from = Place{}
	v.to = Place{}
}

// selection includes the cells at both of its ends.
func (v *View) selection() (from, to Place) {
	from, to = v.from, v.to
	if from == to {
		return from, to
	} else if from.Compare(to) > 0 {
		from, to = to, from
	}
	to.Cell++
	return from, to
}

// Selected is the selection's text, without the rail.
func (v *View) Selected() string {
	from, to := v.selection()
	var rows []paint.Row
	for p := v.walk(Place{Block: from.Block, Row: from.Row}, 0); from != to && p.Compare(to) <= 0 && p.Block < len(v.blocks); p = v.walk(p, 1) {
		rows = append(rows, v.rows(p.Block)[p.Row])
	}
	return paint.Copy(rows, from.Cell, to.Cell)
}
