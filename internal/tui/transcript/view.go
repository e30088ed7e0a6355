package transcript

import (
	"cmp"
	"slices"

	"github.com/exarch-go/exarch/internal/paint"
)

// A View is a list of blocks, and a window onto their rows. The zero View is empty, and follows its end.
type View struct {
	blocks []*Block
	// hue is that of the view's agent. Zero stands for the main agent's.
	hue paint.Ink
	// detail is how far new blocks are open.
	detail Detail
	// picked is the block that the keyboard is on, or nil.
	picked *Block

	width, height int
	top           position
	// scrolled says that the window stays at top, and does not follow the end.
	scrolled bool
	// shown has the position of each row of the last frame.
	shown []position

	// The mouse has selected the text between these two, if they differ.
	selectionAnchor position
	selectionEnd    position
}

// A position is a cell of a view's text. It stays the same while the view scrolls.
type position struct {
	block int
	row   int // within the block
	cell  int
}

// compare orders positions as they are read.
func (p position) compare(q position) int { return cmp.Or(p.block-q.block, p.row-q.row, p.cell-q.cell) }

func (p position) isBefore(q position) bool { return p.compare(q) < 0 }

func (p position) atCell(cell int) position {
	p.cell = cell
	return p
}

func earlier(p, q position) position {
	if q.isBefore(p) {
		return q
	}
	return p
}

func later(p, q position) position {
	if p.isBefore(q) {
		return q
	}
	return p
}

// Add puts a block at the end.
func (v *View) Add(content Content) *Block { return v.insert(len(v.blocks), content) }

func (v *View) insert(at int, content Content) *Block {
	block := &Block{content: content, detail: v.detail}
	if at > 0 {
		block.spaced = needsSpace(v.blocks[at-1].content, content)
	}
	if at < len(v.blocks) {
		next := v.blocks[at]
		next.spaced = needsSpace(content, next.content)
		next.invalidate()
	}
	v.blocks = slices.Insert(v.blocks, at, block)
	return block
}

// Remove takes a block away, if it is there. The block may be nil.
func (v *View) Remove(block *Block) {
	if block == nil {
		return
	}
	// It is nearly always one of the last.
	for i, other := range slices.Backward(v.blocks) {
		if other == block {
			v.blocks = slices.Delete(v.blocks, i, i+1)
			return
		}
	}
}

func (v *View) clear() { *v = View{hue: v.hue, detail: v.detail} }

// editLast returns the last block's content for the caller to change, if it is of type T.
func editLast[T Content](v *View) (content T, ok bool) {
	if len(v.blocks) == 0 {
		return content, false
	}
	return edit[T](v.blocks[len(v.blocks)-1])
}

// rowsOf returns the rows of the block at an index, and lays it out first if it has to.
func (v *View) rowsOf(index int) []paint.Row {
	block := v.blocks[index]
	if block.rows == nil || block.width != v.width {
		block.layOut(v.width, cmp.Or(v.hue, paint.Accent), block == v.picked)
	}
	return block.rows
}

func (v *View) rowAt(p position) paint.Row { return v.rowsOf(p.block)[p.row] }

// end is the position just after the last row.
func (v *View) end() position { return position{block: len(v.blocks)} }

func (v *View) isEnd(p position) bool { return p.block >= len(v.blocks) }

// move returns the position that is some rows below p, or above it if rows is negative.
// It stops at the view's first row, and at its end.
func (v *View) move(p position, rows int) position {
	// Blocks may have gone or shrunk since p was taken.
	if v.isEnd(p) {
		p = v.end()
	} else {
		p.row = min(p.row, len(v.rowsOf(p.block)))
	}

	p.row += rows
	for p.row < 0 && p.block > 0 {
		p.block--
		p.row += len(v.rowsOf(p.block))
	}
	for !v.isEnd(p) && p.row >= len(v.rowsOf(p.block)) {
		p.row -= len(v.rowsOf(p.block))
		p.block++
	}
	if p.row < 0 || v.isEnd(p) {
		p.row = 0
	}
	return p
}

// nearestRow returns p if that row still exists, and otherwise the one that follows.
func (v *View) nearestRow(p position) position { return v.move(p, 0) }

// Frame returns the rows that are on screen, which may be fewer than height.
func (v *View) Frame(width, height int) (rows []paint.Row) {
	if width != v.width {
		v.Deselect() // the text wraps anew
	}
	v.width = width
	v.height = height

	lastPage := v.move(v.end(), -height)
	if !v.scrolled || !v.nearestRow(v.top).isBefore(lastPage) {
		v.top = lastPage
		v.scrolled = false
	}

	v.shown = v.shown[:0]
	for p := v.nearestRow(v.top); len(rows) < height && !v.isEnd(p); p = v.move(p, 1) {
		rows = append(rows, v.rowWithSelection(p))
		v.shown = append(v.shown, p)
	}
	return rows
}

// Scroll moves the window down by some rows, or up if they are negative.
func (v *View) Scroll(rows int) { v.scrollTo(v.move(v.top, rows)) }

// ScrollToStart moves the window to the first row.
func (v *View) ScrollToStart() { v.scrollTo(position{}) }

func (v *View) scrollTo(top position) {
	v.top = top
	v.scrolled = true
}

// reveal scrolls as little as shows the block at an index, or its start if it is too long.
func (v *View) reveal(index int) {
	start := position{block: max(index, 0)}
	topThatShowsItsEnd := v.move(position{block: index + 1}, -v.height)
	v.scrollTo(earlier(start, later(v.top, topThatShowsItsEnd)))
}

// Follow moves the window to the end, and keeps it there as blocks are added.
func (v *View) Follow() { v.scrolled = false }

// Following reports whether the end is in view.
func (v *View) Following() bool { return !v.scrolled }

// Detail returns how far new blocks are open.
func (v *View) Detail() Detail { return v.detail }

// SetDetail opens or closes every block.
func (v *View) SetDetail(detail Detail) {
	v.Deselect()
	v.detail = detail
	for _, block := range v.blocks {
		block.detail = detail
		block.invalidate()
	}
}

// Open takes a block to the next detail that looks different, and from the last back to the first.
func (v *View) Open(block *Block) {
	draw := func() []paint.Row { return block.content.Rows(v.width-RailWidth, block.detail) }
	sameText := func(a, b paint.Row) bool { return a.String() == b.String() }

	before := draw()
	block.detail = block.detail.Next()
	if slices.EqualFunc(before, draw(), sameText) {
		block.detail = block.detail.Next()
	}
	block.invalidate()
	v.reveal(slices.Index(v.blocks, block))
}
