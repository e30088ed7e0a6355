package session

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/internal/mcp"
	"github.com/exarch-go/exarch/internal/provider"
	"github.com/exarch-go/exarch/internal/record"
	"github.com/exarch-go/exarch/internal/skill"
	"github.com/exarch-go/exarch/internal/textfile"
	"github.com/exarch-go/exarch/internal/workspace"
	"github.com/exarch-go/exarch/sandbox/world"
)

// A Message is what the user says, with what they attach. exarch.Message explains the fields.
type Message struct {
	Text      string
	Files     []string
	Skill     string
	Documents []Document
	Images    [][]byte
	Input     io.Reader
}

// A Document is a file's text as the caller has it.
type Document struct {
	Name string
	Text string
}

// A MessageError says that something could not be attached, so nothing was sent.
type MessageError struct{ error }

// Unwrap returns the cause.
func (e MessageError) Unwrap() error { return e.error }

const (
	maxAttachedText  = 60_000
	maxAttachedImage = 64 << 20
	maxImages        = 10
)

// A composer turns one message into a prompt.
type composer struct {
	place   Place
	world   world.World
	log     *record.Log
	model   provider.Model
	skills  *skill.Library
	servers *mcp.Servers
	// excerpt shortens long input, and says where the whole of it has been saved.
	excerpt func(io.Reader) string
	env     []string
	report  reporter

	prompt event.Prompt
	// complete is set if the prompt still lacks the text of a command, whose snippets must run first.
	complete func(context.Context, world.World)
}

func (s *Session) composer() *composer {
	return &composer{
		place:   s.Place,
		world:   s.Authority.World,
		log:     s.Log,
		model:   s.Models.Current(),
		skills:  s.extensions.skills,
		servers: s.extensions.servers,
		excerpt: s.Tasks.Agent().Excerpt,
		env:     s.Authority.Env,
		report:  s.reporter(),
	}
}

// compose returns nil for an empty message.
func (c *composer) compose(ctx context.Context, message Message) (*event.Prompt, error) {
	c.log.Gate().Refresh()
	words := strings.ToValidUTF8(message.Text, "\uFFFD")
	c.prompt = event.Prompt{From: event.FromUser, Text: words}
	if err := c.attachAll(ctx, message); err != nil {
		return nil, MessageError{err}
	}
	if len(c.prompt.Attachments) > 0 {
		c.prompt.Words = words
	}
	if c.prompt.Text != "" || c.complete != nil {
		return &c.prompt, nil
	}
	if len(c.prompt.Images) > 0 {
		return nil, MessageError{errors.New("the prompt has no text; say what to do")}
	}
	return nil, nil
}

func (c *composer) attachAll(ctx context.Context, message Message) error {
	for _, name := range message.Files {
		if err := c.attachFile(ctx, name); err != nil {
			return fmt.Errorf("cannot attach %s: %w", name, err)
		}
	}
	if err := c.attachCommand(ctx, message); err != nil {
		return err
	}
	for _, document := range message.Documents {
		c.attachText(document.Name, document.Text)
	}
	for _, image := range message.Images {
		if err := c.attachImage(image); err != nil {
			return err
		}
	}
	if message.Input == nil {
		return nil
	}
	if text := c.excerpt(message.Input); text != "" {
		c.attach(event.AttachedInput, "stdin", "", text)
	}
	return nil
}

// attach adds sanitized text to the prompt, in a tag that is named after its kind.
func (c *composer) attach(kind, name, attributes, text string) {
	c.enclose(kind, attributes, text)
	c.prompt.Attachments = append(c.prompt.Attachments, event.Attachment{Kind: kind, Name: name})
}

func (c *composer) enclose(tag, attributes, text string) {
	c.prompt.Text += fmt.Sprintf("\n\n<%s%s>\n%s\n</%[1]s>", tag, attributes, text)
}

func (c *composer) attachText(name, text string) {
	text = c.log.Sanitize(strings.TrimSuffix(text, "\n"))
	c.attach(event.AttachedFile, name, fmt.Sprintf(" path=%q", name), text)
}

// attachFile takes a path that names no file for a word like any other. It leaves a
// file that is long or binary for the model to look at.
func (c *composer) attachFile(ctx context.Context, name string) error {
	path := c.place.Resolve(name)
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() {
		return nil
	}
	if !IsImage(name) && info.Size() > maxAttachedText {
		return nil
	}

	file, err := c.open(ctx, path)
	if err != nil {
		return err
	}
	defer file.Close()
	content, err := io.ReadAll(io.LimitReader(file, maxAttachedImage))
	if err != nil {
		return err
	}
	if IsImage(name) {
		return c.attachImage(content)
	}
	if text, err := textfile.Decode(content); err == nil {
		c.attachText(name, text)
	}
	return nil
}

// open reads under the grant, except for an image outside the project, such as a screenshot.
func (c *composer) open(ctx context.Context, path string) (*os.File, error) {
	inProject := c.place.Project != "" && grant.Within(path, c.place.Project)
	if IsImage(path) && !inProject {
		return os.Open(path)
	}
	return c.openUnderGrant(ctx, path)
}

func (c *composer) openUnderGrant(ctx context.Context, path string) (*os.File, error) {
	if err := c.world.Permits(world.Effect{Kind: world.Read, Target: path}); err != nil {
		return nil, err
	}
	return c.world.Open(ctx, path)
}

func (c *composer) attachImage(content []byte) error {
	if c.model.Listed && !c.model.Images {
		return fmt.Errorf("%s cannot see images; choose another model", c.model.Name())
	}
	if len(c.prompt.Images) == maxImages {
		return fmt.Errorf("a message may have %d images", maxImages)
	}
	image, _, err := workspace.FitImage(content)
	if err != nil {
		return err
	}
	c.prompt.Images = append(c.prompt.Images, image)
	return nil
}

// IsImage judges a file by its name.
func IsImage(name string) bool {
	return slices.Contains([]string{".png", ".jpg", ".jpeg", ".gif", ".webp"}, strings.ToLower(filepath.Ext(name)))
}
