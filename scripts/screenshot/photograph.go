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

// A scheme is a terminal's own colours.
type scheme struct {
	page, text color.Color
	basic      [8]uint32
}

func rgb(hex uint32) color.Color {
	return color.RGBA{uint8(hex >> 16), uint8(hex >> 8), uint8(hex), 0xff}
}

var (
	dark  = scheme{rgb(0x16181d), rgb(0xdadde3), [8]uint32{0, 0xe06c75, 0x98c379, 0xe5c07b, 0x61afef, 0xc678dd, 0x56b6c2, 0xdadde3}}
	light = scheme{rgb(0xffffff), rgb(0x1f2328), [8]uint32{0, 0xcd3131, 0x107c10, 0x949800, 0x0451a5, 0xbc05bc, 0x0598bc, 0x555555}}
)

func (s scheme) resolve(c, otherwise color.Color) color.Color {
	if basic, ok := c.(ansi.BasicColor); ok {
		return rgb(s.basic[basic%8])
	} else if c == nil {
		return otherwise
	}
	return c
}

// photograph draws each cell of a screen.
func photograph(screen *vt.Emulator, colours scheme, fonts string) (image.Image, error) {
	const size, width, height, baseline, margin = 20, 12, 24, 19, 18
	faces := map[uint8]font.Face{}
	for attrs, name := range map[uint8]string{
		0:                           "",
		uv.AttrBold:                 "-Bold",
		uv.AttrItalic:               "-Oblique",
		uv.AttrBold | uv.AttrItalic: "-BoldOblique",
	} {
		data, err := os.ReadFile(filepath.Join(fonts, "DejaVuSansMono"+name+".ttf"))
		if err != nil {
			return nil, err
		}
		parsed, err := opentype.Parse(data)
		if err != nil {
			return nil, err
		}
		faces[attrs], err = opentype.NewFace(parsed, &opentype.FaceOptions{Size: size, DPI: 72})
		if err != nil {
			return nil, err
		}
	}
	picture := image.NewRGBA(image.Rect(0, 0, screen.Width()*width+2*margin, screen.Height()*height+2*margin))
	fill := func(x, y, w, h int, c color.Color) {
		draw.Draw(picture, image.Rect(x, y, x+w, y+h), image.NewUniform(c), image.Point{}, draw.Over)
	}
	fill(0, 0, picture.Rect.Dx(), picture.Rect.Dy(), colours.page)
	for row := range screen.Height() {
		for column := range screen.Width() {
			cell := screen.CellAt(column, row)
			x := margin + column*width
			y := margin + row*height
			if cell == nil || cell.Width == 0 {
				continue
			}
			style := cell.Style
			ink := colours.resolve(style.Fg, colours.text)
			ground := colours.resolve(style.Bg, colours.page)
			if style.Attrs&uv.AttrReverse != 0 {
				ink, ground = ground, ink
			}
			if style.Attrs&uv.AttrFaint != 0 {
				faint := color.NRGBAModel.Convert(ink).(color.NRGBA)
				faint.A = 0x99
				ink = &faint
			}
			fill(x, y, cell.Width*width, height, ground)
			pen := font.Drawer{
				Dst:  picture,
				Src:  image.NewUniform(ink),
				Face: faces[style.Attrs&(uv.AttrBold|uv.AttrItalic)],
				Dot:  fixed.P(x, y+baseline),
			}
			pen.DrawString(cell.Content)
			if style.Underline != 0 {
				fill(x, y+baseline+2, width, 1, ink)
			}
		}
	}
	if at := screen.CursorPosition(); !screen.CursorHidden() {
		fill(margin+at.X*width, margin+at.Y*height, 2, height, colours.text)
	}
	return picture, nil
}
