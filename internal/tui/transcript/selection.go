package transcript

import (
	"slices"

	"github.com/exarch-go/exarch/internal/paint"
)

// This file has the two ways to point at a part of a view: picking a block with the keys, and selecting text.

// Picked returns the block that the keyboard is on, or nil.
func (v *View) Picked() *Block { return v.picked }

// Pick moves the keyboard to the next block, or with a step of -1 to the one before.
// It starts from just below the window. Past the last block, it is on none.
func (v *View) Pick(step int) {
	current := slices.Index(v.blocks, v.picked)
	if current < 0 && len(v.shown) > 0 {
		lastShown := v.shown[len(v.shown)-1].block
		current = min(lastShown+1, len(v.blocks))
	}
	v.Unpick()

	next := max(current+step, 0)
	if next < len(v.blocks) {
		v.picked = v.blocks[next]
		v.picked.invalidate()
		v.reveal(next)
	}
}

// Unpick takes the keyboard off the block that it is on, if any.
func (v *View) Unpick() {
	if v.picked != nil {
		v.picked.invalidate()
		v.picked = nil
	}
}

// BlockAt returns the block on a row of the last frame, or nil.
func (v *View) BlockAt(y int) *Block {
	if y < 0 || y >= len(v.shown) || v.isEnd(v.shown[y]) {
		return nil
	}
	p := v.shown[y]
	block := v.blocks[p.block]
	if block.spaced && p.row == 0 {
		return nil // that is the blank row above it
	}
	return block
}

// positionAt returns the position of a cell of the last frame. Below the text, that is the end of its last row.
func (v *View) positionAt(x, y int) position {
	if len(v.shown) == 0 {
		return position{}
	}
	if y >= len(v.shown) {
		return v.shown[len(v.shown)-1].atCell(paint.Unlimited - 1)
	}
	return v.shown[max(y, 0)].atCell(x)
}

// StartSelection starts a selection at a cell of the last frame.
func (v *View) StartSelection(x, y int) {
	v.selectionAnchor = v.positionAt(x, y)
	v.selectionEnd = v.selectionAnchor
}

// ExtendSelection moves the selection's end to a cell of the last frame, and scrolls if that is at an edge.
func (v *View) ExtendSelection(x, y int) {
	v.selectionEnd = v.positionAt(x, y)
	goesUp := v.selectionEnd.isBefore(v.selectionAnchor.atCell(0))
	switch {
	case y <= 0 && goesUp:
		v.Scroll(-1)
	case y >= v.height:
		v.Scroll(1)
	}
}

// Deselect drops the selection.
func (v *View) Deselect() {
	v.selectionAnchor = position{}
	v.selectionEnd = position{}
}

// selection returns the first cell that is selected, and the one after the last.
func (v *View) selection() (from, to position, exists bool) {
	from = earlier(v.selectionAnchor, v.selectionEnd)
	last := later(v.selectionAnchor, v.selectionEnd)
	return from, last.atCell(last.cell + 1), from != last
}

// rowWithSelection returns the row that starts at a position, with any part of it that is selected highlighted.
func (v *View) rowWithSelection(start position) paint.Row {
	row := v.rowAt(start)
	from, to, exists := v.selection()
	end := start.atCell(paint.Unlimited)
	if !exists || end.isBefore(from) || to.isBefore(start) {
		return row
	}
	return row.Select(later(start, from).cell, earlier(end, to).cell)
}

// Selected returns the selection's text, without the rail.
func (v *View) Selected() string {
	from, to, exists := v.selection()
	if !exists {
		return ""
	}
	var rows []paint.Row
	for p := v.nearestRow(from.atCell(0)); !to.isBefore(p) && !v.isEnd(p); p = v.move(p, 1) {
		rows = append(rows, v.rowAt(p))
	}
	return paint.Copy(rows, from.cell, to.cell)
}
