package session

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/internal/macro"
	"github.com/exarch-go/exarch/internal/markdown"
	"github.com/exarch-go/exarch/internal/skill"
	"github.com/exarch-go/exarch/internal/state"
	"github.com/exarch-go/exarch/sandbox/world"
)

// maxMentions is how many files one command may attach.
const maxMentions = 20

// splitCommand returns the name after the slash that a text starts with, and its arguments.
// The name is "" for any other text, and for one that starts with a path.
func splitCommand(text string) (name, arguments string) {
	if !strings.HasPrefix(text, "/") {
		return "", text
	}
	word := strings.Fields(text)[0]
	if strings.Contains(word[1:], "/") {
		return "", text
	}
	return word[1:], strings.TrimSpace(text[len(word):])
}

// attachCommand attaches the skill or the command that a message names.
// If that has snippets, it leaves that to complete.
func (c *composer) attachCommand(ctx context.Context, message Message) error {
	name, arguments := splitCommand(message.Text)
	if message.Skill != "" {
		name = message.Skill
	}
	if name == "" {
		return nil
	}
	if server := c.servers.ServerOf(name); server != nil {
		return c.attachServerPrompt(ctx, server, name, arguments)
	}
	use, err := c.skills.Use(c.world, name)
	if missing, ok := errors.AsType[*skill.NotFoundError](err); ok && message.Skill == "" {
		return c.noSuchCommand(missing)
	}
	if err != nil {
		return err
	}

	c.prompt.Tools = use.Tools()
	c.prompt.Attachments = append(c.prompt.Attachments, event.Attachment{Kind: event.AttachedSkill, Name: use.Name})
	c.complete = func(ctx context.Context, w world.World) {
		text, prose := use.Text(ctx, arguments, c.snippetShell(w, use.Name))
		c.log.Gate().Refresh()
		c.enclose(event.AttachedSkill, fmt.Sprintf(" name=%q", use.Name), c.log.Sanitize(text))
		c.attachMentions(ctx, use, prose, arguments)
	}
	if !use.HasSnippets() {
		c.complete(ctx, c.world)
		c.complete = nil
	}
	return nil
}

// noSuchCommand refuses a likely slip, and lets any other text go as it is: "/health is down" is a fair task.
func (c *composer) noSuchCommand(missing *skill.NotFoundError) error {
	switch {
	case state.Exists("/" + missing.Name):
	case missing.Nearest != "":
		return fmt.Errorf("there is no command /%s; did you mean /%s? To send it as text, put a word before it",
			missing.Name, missing.Nearest)
	default:
		c.report.warnf("there is no command /%.80s here, so it is sent as text", missing.Name)
	}
	return nil
}

func (c *composer) snippetShell(w world.World, name string) macro.Shell {
	return macro.Shell{
		World:     w,
		Dir:       c.place.Dir,
		Env:       c.env,
		Shorten:   func(output string) string { return c.excerpt(strings.NewReader(output)) },
		OnFailure: func(script, why string) { c.report.warnf("in /%s, `%.200s` failed: %s", name, script, why) },
	}
}

// attachMentions attaches the text files that a command names after an @. They are read under the grant,
// but for those outside the project that the user's own command names.
func (c *composer) attachMentions(ctx context.Context, use *skill.Use, prose, arguments string) {
	var seen []string
	for _, readings := range markdown.Mentions(prose) {
		name, path := c.locate(readings)
		isAttached := slices.Contains(c.prompt.Attachments, event.Attachment{Kind: event.AttachedFile, Name: name})
		if path == "" || isAttached || slices.Contains(seen, path) || len(seen) == maxMentions {
			continue
		}
		seen = append(seen, path)
		open := func(path string) (*os.File, error) { return c.openUnderGrant(ctx, path) }
		isInProject := grant.Within(path, c.place.Root()) || grant.Within(grant.RealPath(path), c.place.Root())
		if use.Own && !isInProject && !strings.Contains(arguments, name) {
			open = os.Open
		}
		text, err := markdown.Read(path, open)
		if err != nil {
			c.report.warnf("in /%s, @%s is not attached: %v", use.Name, name, err)
			continue
		}
		c.attachText(name, text)
	}
}

// locate finds the file that a mention means, from the working directory or the project's root.
// One that is long, or an image, is left for the model to look at.
func (c *composer) locate(readings []string) (name, path string) {
	for _, name := range readings {
		for _, path := range []string{c.place.Resolve(name), filepath.Join(c.place.Root(), name)} {
			info, err := os.Stat(path)
			if err == nil && info.Mode().IsRegular() && info.Size() <= maxAttachedText && !IsImage(name) {
				return name, path
			}
		}
	}
	return "", ""
}
