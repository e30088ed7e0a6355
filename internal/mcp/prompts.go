package mcp

// This file offers servers' prompts as commands, each named mcp__SERVER__PROMPT.

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/exarch-go/exarch/ral/diag"
	"github.com/exarch-go/exarch/sandbox/world"
)

const (
	maxPrompts    = 1000
	maxPromptText = 1 << 20
)

// A Command is a prompt as a front end lists it.
type Command struct{ Name, Hint, Description string }

// A Prompt is what a command stands for.
type Prompt struct {
	Text   string
	Images [][]byte
}

func (s *Server) prefix() string { return "mcp__" + s.Name }

func (s *Server) commandFor(prompt *sdk.Prompt) Command {
	var hints []string
	for _, argument := range prompt.Arguments {
		if argument.Required {
			hints = append(hints, argument.Name)
		} else {
			hints = append(hints, "["+argument.Name+"]")
		}
	}
	return Command{
		Name:        s.prefix() + "__" + strings.Join(strings.Fields(strings.ReplaceAll(prompt.Name, "/", " ")), "_"),
		Hint:        strings.Join(hints, " "),
		Description: diag.Clip(cmp.Or(prompt.Description, prompt.Title), longestQuote),
	}
}

// Commands starts no server. It lists the prompts that are known, and for any other server a command that names them.
func (all *Servers) Commands() (commands []Command) {
	for _, s := range all.list {
		prompts := s.prompts.Load()
		if prompts == nil {
			commands = append(commands, Command{Name: s.prefix(), Description: "list this MCP server's prompts"})
			continue
		}
		for _, prompt := range *prompts {
			commands = append(commands, s.commandFor(prompt))
		}
	}
	return commands
}

// listPrompts asks the server for its prompts, and keeps them for Commands.
func (s *Server) listPrompts(ctx context.Context, c *connection) (prompts []*sdk.Prompt, err error) {
	ctx, cancel := s.withTimeout(ctx)
	defer cancel()
	if capabilities := c.InitializeResult().Capabilities; capabilities == nil || capabilities.Prompts == nil {
		s.prompts.Store(&prompts)
		return nil, nil
	}
	for prompt, err := range c.Prompts(ctx, nil) {
		if err != nil {
			return nil, cmp.Or(context.Cause(ctx), err)
		}
		if len(prompts) == maxPrompts {
			break
		}
		if prompt != nil && !slices.Contains(prompt.Arguments, nil) {
			prompts = append(prompts, prompt)
		}
	}
	s.prompts.Store(&prompts)
	return prompts, nil
}

// ServerOf returns the server whose command a name would be, or nil.
func (all *Servers) ServerOf(command string) (found *Server) {
	for _, s := range all.list {
		isIts := command == s.prefix() || strings.HasPrefix(command, s.prefix()+"__")
		if isIts && (found == nil || len(s.Name) > len(found.Name)) {
			found = s
		}
	}
	return found
}

// Prompt gets what a command stands for. The user has typed it, so they are not asked, but a grant may still deny it.
func (s *Server) Prompt(ctx context.Context, w world.World, command, arguments string) (*Prompt, error) {
	if err := w.Permits(callEffect(s, "prompts/get")); err != nil {
		return nil, err
	}
	return s.getPrompt(ctx, command, arguments)
}

func (s *Server) getPrompt(ctx context.Context, command, arguments string) (*Prompt, error) {
	c, err := s.connect(ctx)
	if err != nil {
		return nil, err
	}
	prompts, err := s.listPrompts(ctx, c)
	if err != nil {
		return nil, fmt.Errorf("the server '%s' did not list its prompts: %w", s.Name, err)
	}
	i := slices.IndexFunc(prompts, func(prompt *sdk.Prompt) bool { return s.commandFor(prompt).Name == command })
	if i < 0 {
		return nil, s.choosePromptError(prompts)
	}
	values, err := promptArguments(prompts[i].Arguments, arguments)
	if err != nil {
		return nil, fmt.Errorf("%w; type /%s %s", err, command, s.commandFor(prompts[i]).Hint)
	}
	result, err := c.GetPrompt(ctx, &sdk.GetPromptParams{Name: prompts[i].Name, Arguments: values})
	if err != nil {
		return nil, fmt.Errorf("/%s: %w", command, s.explain(ctx, c, err))
	}
	prompt := promptOf(result.Messages)
	if len(prompt.Text) > maxPromptText {
		return nil, fmt.Errorf("/%s gives more than %d MiB of text", command, maxPromptText>>20)
	}
	return prompt, nil
}

func (s *Server) choosePromptError(prompts []*sdk.Prompt) error {
	if len(prompts) == 0 {
		return fmt.Errorf("the server '%s' has no prompts", s.Name)
	}
	var lines []string
	for _, prompt := range prompts {
		command := s.commandFor(prompt)
		lines = append(lines, strings.TrimSpace("/"+command.Name+" "+command.Hint))
	}
	return fmt.Errorf("choose one of the prompts of '%s':\n%s", s.Name, strings.Join(lines, "\n"))
}

// promptArguments gives a prompt's arguments their values. Those at the start may be given as NAME=VALUE. The others
// take a word each, in order, and the last takes all that is left.
func promptArguments(declared []*sdk.PromptArgument, typed string) (map[string]string, error) {
	values := map[string]string{}
	open := slices.Clone(declared)
	for typed = strings.TrimSpace(typed); typed != ""; {
		name, afterName, isNamed := strings.Cut(typed, "=")
		i := slices.IndexFunc(open, func(a *sdk.PromptArgument) bool { return isNamed && a.Name == name })
		switch {
		case len(open) == 0:
			return nil, fmt.Errorf("%.40q is left over", typed)
		case i >= 0:
			typed = afterName
		default:
			i = 0
		}
		value, rest := cutWord(typed)
		if len(open) == 1 && rest != "" {
			value = typed
			rest = ""
		}
		values[open[i].Name] = value
		open = slices.Delete(open, i, i+1)
		typed = rest
	}
	for _, argument := range open {
		if argument.Required {
			return nil, fmt.Errorf("the prompt needs its argument %q", argument.Name)
		}
	}
	return values, nil
}

// cutWord takes the first word off a text. Quotes around it let it have spaces.
func cutWord(text string) (word, rest string) {
	for _, quote := range []string{`"`, "'"} {
		if opened, isQuoted := strings.CutPrefix(text, quote); isQuoted && strings.Contains(opened, quote) {
			word, rest, _ = strings.Cut(opened, quote)
			return word, strings.TrimSpace(rest)
		}
	}
	end := strings.IndexAny(text+" ", " \t\n")
	return text[:end], strings.TrimSpace(text[end:])
}

// promptOf joins a prompt's messages, since it is sent as one of the user's.
func promptOf(messages []*sdk.PromptMessage) *Prompt {
	prompt := &Prompt{}
	var parts []string
	for _, message := range messages {
		if message == nil {
			continue
		}
		text := "(Something that is neither text nor an image is left out.)"
		switch content := message.Content.(type) {
		case *sdk.TextContent:
			text = content.Text
		case *sdk.ImageContent:
			prompt.Images = append(prompt.Images, content.Data)
			continue
		case *sdk.ResourceLink:
			text = "See the resource " + content.URI
		case *sdk.EmbeddedResource:
			if resource := content.Resource; resource != nil && resource.Blob == nil {
				text = resource.URI + ":\n" + resource.Text
			}
		}
		if message.Role == "assistant" {
			text = "An assistant's turn:\n" + text
		}
		parts = append(parts, text)
	}
	prompt.Text = strings.Join(parts, "\n\n")
	return prompt
}
