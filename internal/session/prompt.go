package session

import (
	"context"
	"strings"
	"time"

	"github.com/exarch-go/exarch/internal/agent"
)

// setting is what the model is told about where it works.
func (b *base) setting() agent.Setting {
	return agent.Setting{
		Project:    b.Place.Project,
		Dir:        b.Place.Dir,
		Date:       time.Now(),
		Authority:  b.Authority.Describe(),
		Verify:     b.settings.Verify,
		Lacks:      b.copyLacks,
		EditByHash: b.setup.Edit == "hash",
	}
}

// systemPrompt puts together exarch's own prompt, what the user adds, and what comes from outside.
func (s *Session) systemPrompt(ctx context.Context) string {
	prompt := agent.SystemPrompt(s.setting())
	if s.setup.System != "" {
		prompt += "\n" + s.setup.System
	}
	prompt += s.setup.functionsPrompt()
	prompt += s.Log.Sanitize(s.extensions.prompt())

	instructions, warnings := s.Files.workspace.Instructions(ctx, s.Place.Dir, s.Models.Current().Window)
	for _, warning := range warnings {
		s.reporter().warnf("%s", warning)
	}
	if instructions != "" {
		prompt += "\n# Instructions from the user and the project\n" + s.Log.Sanitize(instructions)
	}
	if titles := s.Files.workspace.NoteTitles(); len(titles) > 0 {
		prompt += "\n# Your notes on this project (read with recall)\n" + s.Log.Sanitize(strings.Join(titles, "\n"))
	}
	return prompt
}
