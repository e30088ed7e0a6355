package session

import (
	"fmt"
	"strings"

	"github.com/exarch-go/exarch/internal/policy"
	"github.com/exarch-go/exarch/internal/runner"
	"github.com/exarch-go/exarch/internal/workspace"
	"github.com/exarch-go/exarch/ral"
)

// library returns the functions that every shell of this setup has. extras may be nil.
func (s *Setup) library(ws *workspace.Workspace, extras *extensions) runner.Library {
	return func(shell *ral.Shell) {
		ws.Define(shell)
		shell.Define(policy.FetchFunction())
		if extras != nil {
			extras.define(shell)
		}
		if len(s.Functions) > 0 {
			shell.DefineSection("This program", s.Functions...)
		}
	}
}

// functionsPrompt tells the model of the functions that the embedding program has added.
func (s *Setup) functionsPrompt() string {
	if len(s.Functions) == 0 {
		return ""
	}
	var text strings.Builder
	text.WriteString("\n# More ral functions\n")
	for _, function := range s.Functions {
		fmt.Fprintf(&text, "- `%s : %s` %s\n", function.Name, ral.ShowType(function.Type), function.Doc)
	}
	return text.String()
}
