//go:build unix

package main

import (
	"image"
	"image/color"
	"image/draw"
	"os"
	"path/filepath"

	uv "github.com/charmbracelet/ultraviolet"
	"github.com/charmbracelet/x/ansi"
	"github.com/charmbracelet/x/vt"
	"golang.org/x/image/font"
	"golang.org/x/image/font/opentype"
	"golang.org/x/image/math/fixed"
)

// These are in pixels.
const (
	fontSize    = 20
	cellWidth   = 12
	cellHeight  = 24
	baseline    = 19
	underline   = 21
	cursorWidth = 2
	margin      = 18
)

const (
	// dotsPerInch makes a point one pixel.
	dotsPerInch  = 72
	faintOpacity = 0x99
)

// A scheme is a terminal's own colours.
type scheme struct {
	page  color.Color
	text  color.Color
	basic [8]uint32
}

var (
	darkScheme = scheme{
		page:  rgb(0x16181d),
		text:  rgb(0xdadde3),
		basic: [8]uint32{0, 0xe06c75, 0x98c379, 0xe5c07b, 0x61afef, 0xc678dd, 0x56b6c2, 0xdadde3},
	}
	lightScheme = scheme{
		page:  rgb(0xffffff),
		text:  rgb(0x1f2328),
		basic: [8]uint32{0, 0xcd3131, 0x107c10, 0x949800, 0x0451a5, 0xbc05bc, 0x0598bc, 0x555555},
	}
)

func rgb(hex uint32) color.Color {
	return color.RGBA{R: uint8(hex >> 16), G: uint8(hex >> 8), B: uint8(hex), A: 0xff}
}

// resolve returns the colour that a cell's colour stands for. That may be nil, or one of the terminal's own.
func (s scheme) resolve(c, byDefault color.Color) color.Color {
	switch c := c.(type) {
	case nil:
		return byDefault
	case ansi.BasicColor:
		return rgb(s.basic[int(c)%len(s.basic)])
	}
	return c
}

func (s scheme) coloursOf(style uv.Style) (ink, background color.Color) {
	ink = s.resolve(style.Fg, s.text)
	background = s.resolve(style.Bg, s.page)
	if style.Attrs&uv.AttrReverse != 0 {
		ink, background = background, ink
	}
	if style.Attrs&uv.AttrFaint != 0 {
		faint := color.NRGBAModel.Convert(ink).(color.NRGBA)
		faint.A = faintOpacity
		ink = faint
	}
	return ink, background
}

// faces has a font for each combination of uv.AttrBold and uv.AttrItalic.
type faces map[uint8]font.Face

func loadFaces(dir string) (faces, error) {
	files := map[uint8]string{
		0:                           "DejaVuSansMono.ttf",
		uv.AttrBold:                 "DejaVuSansMono-Bold.ttf",
		uv.AttrItalic:               "DejaVuSansMono-Oblique.ttf",
		uv.AttrBold | uv.AttrItalic: "DejaVuSansMono-BoldOblique.ttf",
	}
	loaded := faces{}
	for attrs, name := range files {
		data, err := os.ReadFile(filepath.Join(dir, name))
		if err != nil {
			return nil, err
		}
		parsed, err := opentype.Parse(data)
		if err != nil {
			return nil, err
		}
		loaded[attrs], err = opentype.NewFace(parsed, &opentype.FaceOptions{Size: fontSize, DPI: dotsPerInch})
		if err != nil {
			return nil, err
		}
	}
	return loaded, nil
}

// A canvas is a picture of a screen that is being drawn.
type canvas struct {
	picture *image.RGBA
	colours scheme
	faces   faces
}

// photograph draws each cell of a screen, and its cursor.
func photograph(screen *vt.Emulator, colours scheme, faces faces) image.Image {
	width := screen.Width()*cellWidth + 2*margin
	height := screen.Height()*cellHeight + 2*margin
	c := canvas{picture: image.NewRGBA(image.Rect(0, 0, width, height)), colours: colours, faces: faces}
	c.fill(image.Point{}, width, height, colours.page)

	for row := range screen.Height() {
		for column := range screen.Width() {
			// The second half of a wide character has no width of its own.
			if cell := screen.CellAt(column, row); cell != nil && cell.Width > 0 {
				c.drawCell(cellCorner(column, row), cell)
			}
		}
	}
	if !screen.CursorHidden() {
		cursor := screen.CursorPosition()
		c.fill(cellCorner(cursor.X, cursor.Y), cursorWidth, cellHeight, colours.text)
	}
	return c.picture
}

func cellCorner(column, row int) image.Point {
	return image.Pt(margin+column*cellWidth, margin+row*cellHeight)
}

func (c canvas) fill(corner image.Point, width, height int, colour color.Color) {
	area := image.Rect(0, 0, width, height).Add(corner)
	draw.Draw(c.picture, area, image.NewUniform(colour), image.Point{}, draw.Over)
}

func (c canvas) drawCell(corner image.Point, cell *uv.Cell) {
	ink, background := c.colours.coloursOf(cell.Style)
	c.fill(corner, cell.Width*cellWidth, cellHeight, background)
	pen := font.Drawer{
		Dst:  c.picture,
		Src:  image.NewUniform(ink),
		Face: c.faces[cell.Style.Attrs&(uv.AttrBold|uv.AttrItalic)],
		Dot:  fixed.P(corner.X, corner.Y+baseline),
	}
	pen.DrawString(cell.Content)
	if cell.Style.Underline != 0 {
		c.fill(corner.Add(image.Pt(0, underline)), cellWidth, 1, ink)
	}
}
