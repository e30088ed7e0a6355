package session

import (
	"context"
	"fmt"

	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/internal/mcp"
)

// ServerCommands lists the prompts of the MCP servers, as far as they are known without starting one.
func (s *Session) ServerCommands() []mcp.Command { return s.extensions.servers.Commands() }

// attachServerPrompt attaches the prompt that a command names, as a skill's instructions are.
func (c *composer) attachServerPrompt(ctx context.Context, server *mcp.Server, name, arguments string) error {
	prompt, err := server.Prompt(ctx, c.world, name, arguments)
	if err != nil {
		return err
	}
	c.attach(event.AttachedSkill, name, fmt.Sprintf(" name=%q", name), c.log.Sanitize(prompt.Text))
	for _, image := range prompt.Images {
		if err := c.attachImage(image); err != nil {
			return fmt.Errorf("cannot attach an image of /%s: %w", name, err)
		}
	}
	return nil
}
