package session

import (
	"context"
	"slices"

	"github.com/exarch-go/exarch/internal/mcp"
	"github.com/exarch-go/exarch/internal/record"
)

// An Inquiry is a question from an MCP server. exarch.Inquiry explains the fields.
type Inquiry = mcp.Inquiry

// inquirer returns what puts a server's questions to the user, redacted and with the call's timeout stopped.
// It is nil if nobody can be asked. The answers are not recorded, since only the server is meant to have them.
func (s *Session) inquirer(gate *record.Gate) mcp.Inquirer {
	if s.setup.Inquire == nil {
		return nil
	}
	return func(ctx context.Context, asked Inquiry) (answer string, ok bool) {
		resume := s.Tasks.pauseClocks()
		defer resume()
		shown := Inquiry{Server: asked.Server, Text: gate.Text(asked.Text)}
		for _, choice := range asked.Choices {
			shown.Choices = append(shown.Choices, gate.Text(choice))
		}
		answer, ok = s.setup.Inquire(ctx, shown)
		if !ok || len(asked.Choices) == 0 {
			return answer, ok
		}
		if i := slices.Index(shown.Choices, answer); i >= 0 {
			return asked.Choices[i], true
		}
		return "", false
	}
}
