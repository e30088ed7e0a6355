package session

import (
	"fmt"
	"slices"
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
		shell.Define(watchedFetch(policy.FetchFunction()))
		if extras != nil {
			extras.define(shell)
		}
		for _, function := range s.Functions {
			shell.DefineSection("This program", function.Checked())
		}
	}
}

// CheckFunctions reports the first mistake in the functions that an embedding program adds.
func CheckFunctions(functions []ral.Function) error {
	if len(functions) == 0 {
		return nil
	}
	// This shell only lists names, so its workspace need not be a real one.
	shell := new(Setup).library(new(workspace.Workspace), nil).NewShell(ral.Options{})
	defer shell.Close()
	taken := append(shell.Names(), guideName)

	for _, function := range functions {
		if err := function.Validate(); err != nil {
			return err
		}
		name := function.Name
		if slices.Contains(taken, name) || strings.HasPrefix(name, "exarch-") || isExtensionName(name) {
			return fmt.Errorf("the name %s is taken; give the function another", name)
		}
		taken = append(taken, name)
	}
	return nil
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
