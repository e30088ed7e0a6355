package workspace

import (
	"bytes"
	"errors"
	"fmt"
	"image"
	_ "image/gif"
	"image/jpeg"
	"image/png"

	"golang.org/x/image/draw"
	_ "golang.org/x/image/webp"

	"github.com/exarch-go/exarch/event"
)

// What every provider takes. An image stays in the conversation, so one that is
// refused would fail every later request too.
const (
	maxImageSide  = 2000
	maxImageBytes = 1 << 20
	// Decoding takes up to eight bytes a pixel.
	maxImagePixels = 64_000_000
	maxImages      = 10 // of one call
)

func (ws *Workspace) viewImage(c call, name string) error {
	d := ws.deskOf(c)
	content, err := readFile(c.Context(), c.World(), c.Path(name), name)
	if err != nil {
		return err
	}
	part, description, err := FitImage(content)
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	if d == ws.alone {
		c.Note(name + ": " + description + "; there is no model here to show it to")
		return nil
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if len(d.images) >= maxImages {
		return fmt.Errorf("one call may show %d images; view the rest in another", maxImages)
	}
	d.images = append(d.images, part)
	c.Note(fmt.Sprintf("image %d is %s: %s", len(d.images), name, description))
	return nil
}

// TakeImages returns the images that have been viewed since it was last called.
func (d *Desk) TakeImages() (images []event.Part) {
	d.mu.Lock()
	defer d.mu.Unlock()
	images = d.images
	d.images = nil
	return images
}

// FitImage checks an image by decoding it, and makes it small enough to send.
func FitImage(content []byte) (part event.Part, description string, err error) {
	size, format, err := image.DecodeConfig(bytes.NewReader(content))
	switch {
	case err != nil:
		return part, "", errors.New("it is not a PNG, JPEG, GIF or WebP image; convert it with a program first")
	case size.Width < 1 || size.Height < 1 || size.Width > maxImagePixels/size.Height:
		return part, "", fmt.Errorf("it is %dx%d, and at most %d megapixels can be read; shrink it with a program first", size.Width, size.Height, maxImagePixels/1_000_000)
	}
	picture, _, err := image.Decode(bytes.NewReader(content))
	if err != nil {
		return part, "", fmt.Errorf("the image is damaged: %w", err)
	}
	description = fmt.Sprintf("%dx%d", size.Width, size.Height)
	longest := max(size.Width, size.Height)
	if longest <= maxImageSide && len(content) <= maxImageBytes && (format == "png" || format == "jpeg") {
		return event.Part{Kind: event.ImagePart, MediaType: "image/" + format, Data: content}, description, nil
	}
	for side := min(longest, maxImageSide); ; side = side * 3 / 4 {
		small := image.NewRGBA(image.Rect(0, 0, max(1, size.Width*side/longest), max(1, size.Height*side/longest)))
		draw.Draw(small, small.Rect, image.White, image.Point{}, draw.Src)
		draw.BiLinear.Scale(small, small.Rect, picture, picture.Bounds(), draw.Over, nil)
		var out bytes.Buffer
		part = event.Part{Kind: event.ImagePart, MediaType: "image/png"}
		if format != "jpeg" { // keeps the text of a screenshot sharp
			png.Encode(&out, small)
		}
		if out.Len() == 0 || out.Len() > maxImageBytes {
			out.Reset()
			jpeg.Encode(&out, small, &jpeg.Options{Quality: 85})
			part.MediaType = "image/jpeg"
		}
		part.Data = out.Bytes()
		if len(part.Data) > maxImageBytes {
			continue
		}
		if side < longest {
			description += fmt.Sprintf(", shown at %dx%d", small.Rect.Dx(), small.Rect.Dy())
		}
		return part, description, nil
	}
}
