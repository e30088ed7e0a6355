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
	"github.com/exarch-go/exarch/sandbox/world"
)

// These limits are what every provider takes. An image stays in the conversation, so one that is
// refused would fail every later request too.
const (
	maxImageSide  = 2000
	maxImageBytes = 1 << 20
)

const (
	maxImageMegapixels = 64 // decoding takes up to eight bytes a pixel
	maxImagesPerCall   = 10
	jpegQuality        = 85
)

// viewImage attaches an image file to the call's result.
func viewImage(c call, name string) error {
	content, err := readFile(world.WithIntent(c.Context(), world.Viewing), c.World(), c.Path(name), name)
	if err != nil {
		return err
	}
	part, description, err := FitImage(content)
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	if c.caller.isAnonymous() {
		c.Note(name + ": " + description + "; there is no model here to show it to")
		return nil
	}

	caller := c.caller
	caller.mu.Lock()
	defer caller.mu.Unlock()
	if len(caller.images) >= maxImagesPerCall {
		return fmt.Errorf("one call may show %d images; view the rest in another", maxImagesPerCall)
	}
	caller.images = append(caller.images, part)
	c.Note(fmt.Sprintf("image %d is %s: %s", len(caller.images), name, description))
	return nil
}

// TakeImages returns the images that have been viewed since it was last called.
func (s *CallState) TakeImages() []event.Part {
	s.mu.Lock()
	defer s.mu.Unlock()
	images := s.images
	s.images = nil
	return images
}

// FitImage checks an image by decoding it, and makes it small enough to send. The description gives its size.
func FitImage(content []byte) (part event.Part, description string, err error) {
	size, format, err := image.DecodeConfig(bytes.NewReader(content))
	if err != nil {
		return part, "", errors.New("it is not a PNG, JPEG, GIF or WebP image; convert it with a program first")
	}
	description = fmt.Sprintf("%dx%d", size.Width, size.Height)
	if size.Width < 1 || size.Height < 1 || size.Width > maxImageMegapixels*1_000_000/size.Height {
		return part, "", fmt.Errorf("it is %s, and at most %d megapixels can be read; shrink it with a program first",
			description, maxImageMegapixels)
	}
	picture, _, err := image.Decode(bytes.NewReader(content))
	if err != nil {
		return part, "", fmt.Errorf("the image is damaged: %w", err)
	}

	longest := max(size.Width, size.Height)
	commonFormat := format == "png" || format == "jpeg"
	if commonFormat && longest <= maxImageSide && len(content) <= maxImageBytes {
		return imagePart(format, content), description, nil
	}
	side := min(longest, maxImageSide)
	for {
		width := max(1, size.Width*side/longest)
		height := max(1, size.Height*side/longest)
		part = encodeImage(scaleImage(picture, width, height), format)
		if len(part.Data) > maxImageBytes {
			side = side * 3 / 4
			continue
		}
		if side < longest {
			description += fmt.Sprintf(", shown at %dx%d", width, height)
		}
		return part, description, nil
	}
}

// scaleImage draws a picture at a new size, on white.
func scaleImage(picture image.Image, width, height int) image.Image {
	scaled := image.NewRGBA(image.Rect(0, 0, width, height))
	draw.Draw(scaled, scaled.Rect, image.White, image.Point{}, draw.Src)
	draw.BiLinear.Scale(scaled, scaled.Rect, picture, picture.Bounds(), draw.Over, nil)
	return scaled
}

// encodeImage prefers PNG, which keeps the text of a screenshot sharp, unless that is too large or the
// original was a JPEG anyway.
func encodeImage(picture image.Image, originalFormat string) event.Part {
	var out bytes.Buffer
	if originalFormat != "jpeg" {
		if err := png.Encode(&out, picture); err == nil && out.Len() <= maxImageBytes {
			return imagePart("png", out.Bytes())
		}
		out.Reset()
	}
	jpeg.Encode(&out, picture, &jpeg.Options{Quality: jpegQuality})
	return imagePart("jpeg", out.Bytes())
}

func imagePart(format string, data []byte) event.Part {
	return event.Part{Kind: event.ImagePart, MediaType: "image/" + format, Data: data}
}
