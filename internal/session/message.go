package session

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/internal/textfile"
	"github.com/exarch-go/exarch/internal/workspace"
	"github.com/exarch-go/exarch/sandbox/world"
)

// A Message is what the user says, with what they attach.
type Message struct {
	Text   string
	Images []event.Part
}

const (
	maxAttachedText  = 60_000
	maxAttachedImage = 64 << 20
	maxImages        = 10
)

// Compose attaches files to text. A path that is no file is taken for a word like any other,
// and a file that is long or binary is left for the model to look at.
// Files are read under the grant, but for images outside the project, such as a screenshot.
func (s *Session) Compose(ctx context.Context, text string, paths []string) (Message, error) {
	message := Message{Text: text}
	if err := s.hidden(ctx); err != nil {
		return message, err
	}
	for _, name := range paths {
		path := s.place.Resolve(name)
		info, err := os.Stat(path)
		if err != nil || !info.Mode().IsRegular() || !IsImage(name) && info.Size() > maxAttachedText {
			continue
		}
		content, err := s.readAttachment(ctx, path)
		if err == nil && IsImage(name) {
			err = s.AttachImage(&message, content)
		} else if text, notText := textfile.Decode(content); err == nil && notText == nil && !strings.Contains(text, "\x00") {
			s.AttachText(&message, name, text)
		}
		if err != nil {
			return message, fmt.Errorf("cannot attach %s: %w", name, err)
		}
	}
	return message, nil
}

// WithSkill attaches a skill's text to a message.
func (s *Session) WithSkill(message Message, name string) (Message, error) {
	text, err := s.Skills().Text(name)
	message.Text += fmt.Sprintf("\n\n<skill name=%q>\n%s\n</skill>", name, s.screen(s.redact(text)))
	return message, err
}

func (s *Session) readAttachment(ctx context.Context, path string) ([]byte, error) {
	open := func() (*os.File, error) { return s.authority.World.Open(ctx, path) }
	if IsImage(path) && (s.place.Project == "" || !grant.Within(path, s.place.Project)) {
		open = func() (*os.File, error) { return os.Open(path) }
	} else if err := s.authority.World.Permits(world.Effect{Kind: world.Read, Target: path}); err != nil {
		return nil, err
	}
	file, err := open()
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, maxAttachedImage))
}

// AttachText adds a file's text to a message that Compose has made.
func (s *Session) AttachText(message *Message, name, text string) {
	message.Text += fmt.Sprintf("\n\n<file path=%q>\n%s\n</file>", name, s.screen(s.redact(strings.TrimSuffix(text, "\n"))))
}

// AttachImage adds an image to a message.
func (s *Session) AttachImage(message *Message, content []byte) error {
	if model := s.Model(); model.Listed && !model.Images {
		return fmt.Errorf("%s cannot see images; choose another model", model.Name())
	} else if len(message.Images) == maxImages {
		return fmt.Errorf("a message may have %d images", maxImages)
	}
	image, _, err := workspace.FitImage(content)
	message.Images = append(message.Images, image)
	return err
}

// IsImage judges a file by its name.
func IsImage(name string) bool {
	return slices.Contains([]string{".png", ".jpg", ".jpeg", ".gif", ".webp"}, strings.ToLower(filepath.Ext(name)))
}

// Resolve makes a path that the user typed absolute.
func (p Place) Resolve(name string) string {
	if rest, ok := strings.CutPrefix(name, "~/"); ok {
		return filepath.Join(p.Home, rest)
	} else if filepath.IsAbs(name) {
		return filepath.Clean(name)
	}
	return filepath.Join(p.Dir, name)
}

// Files lists what is below the working directory and not ignored, for completion.
func (s *Session) Files(ctx context.Context) []string { return s.workspace.Files(ctx, s.place.Dir) }
