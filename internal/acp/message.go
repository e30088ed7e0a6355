package acp

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	sdk "github.com/coder/acp-go-sdk"

	"github.com/exarch-go/exarch"
)

// compose joins a prompt's blocks. A linked file is read under the grant; an embedded one is as the editor has it.
func (t *thread) compose(blocks []sdk.ContentBlock) (exarch.Message, error) {
	var words strings.Builder
	var paths []string
	for _, block := range blocks {
		if block.Text != nil {
			words.WriteString(block.Text.Text)
		} else if link := block.ResourceLink; link != nil {
			name, isFile := t.nameOf(link.Uri)
			words.WriteString(" @" + name + " ")
			if isFile {
				paths = append(paths, name)
			}
		}
	}
	message := exarch.Message{Text: strings.TrimSpace(words.String()), Files: paths}
	if name, _ := slashCommand(message.Text); t.hasSkill(name) {
		message.Skill = name
	}
	for _, block := range blocks {
		if err := t.attach(&message, block); err != nil {
			return message, err
		}
	}
	if message.Text == "" && len(message.Documents) == 0 {
		return message, errors.New("the prompt has no text; say what to do")
	}
	return message, nil
}

func (t *thread) attach(message *exarch.Message, block sdk.ContentBlock) error {
	switch {
	case block.Image != nil:
		image, err := base64.StdEncoding.DecodeString(block.Image.Data)
		if err != nil {
			return fmt.Errorf("cannot attach an image: %w", err)
		}
		message.Images = append(message.Images, image)
	case block.Resource != nil && block.Resource.Resource.TextResourceContents != nil:
		resource := block.Resource.Resource.TextResourceContents
		name, _ := t.nameOf(resource.Uri)
		message.Documents = append(message.Documents, exarch.Document{Name: name, Text: resource.Text})
	case block.Resource != nil, block.Audio != nil:
		return errors.New("only text and images can be attached; put the file in the project, and name it")
	}
	return nil
}

// nameOf shortens a file's URI to its path, from the working directory if it is below that.
func (t *thread) nameOf(uri string) (name string, isFile bool) {
	address, err := url.Parse(uri)
	if err != nil || address.Scheme != "file" {
		return uri, false
	}
	name = filepath.FromSlash(address.Path)
	if short, err := filepath.Rel(t.setup.Place().Dir, name); err == nil && filepath.IsLocal(short) {
		name = short
	}
	if address.Fragment != "" { // some lines of it
		return name + "#" + address.Fragment, false
	}
	return name, true
}

func (t *thread) hasSkill(name string) bool {
	return slices.ContainsFunc(t.session.Skills(), func(s exarch.Skill) bool { return s.Name == name })
}

func slashCommand(text string) (name, rest string) {
	if text, ok := strings.CutPrefix(strings.TrimSpace(text), "/"); ok && text != "" {
		name = strings.Fields(text)[0]
		return name, strings.TrimSpace(strings.TrimPrefix(text, name))
	}
	return "", ""
}

// A command acts on the session, and gives text for the user.
type command struct {
	name, description, hint string
	run                     func(ctx context.Context, argument string) (string, error)
}

func (t *thread) commands() []command {
	travel := func(redo bool) func(context.Context, string) (string, error) {
		return func(ctx context.Context, _ string) (string, error) {
			_, err := t.session.Undo(ctx, exarch.UndoOptions{Redo: redo})
			return "", err
		}
	}
	return []command{
		{"undo", "Take back what the last task did to files", "", travel(false)},
		{"redo", "Take back the last undo", "", travel(true)},
		{"compact", "Summarise the conversation to make room", "", func(ctx context.Context, _ string) (string, error) {
			return "", t.session.Compact(ctx)
		}},
		{"model", "Show the model, or change it", "provider/model", func(ctx context.Context, name string) (string, error) {
			if name == "" {
				return t.session.Model().Name(), nil
			}
			return "", t.session.SwitchModel(ctx, name)
		}},
		{"policy", "Show what the agent may do, and what enforces that", "", func(context.Context, string) (string, error) {
			return t.session.Policy(), nil
		}},
	}
}

// obey runs a prompt that is a command.
func (t *thread) obey(ctx context.Context, blocks []sdk.ContentBlock) (handled bool, err error) {
	if len(blocks) == 0 || blocks[0].Text == nil {
		return false, nil
	}
	name, argument := slashCommand(blocks[0].Text.Text)
	for _, c := range t.commands() {
		if c.name != name {
			continue
		}
		if argument != "" && c.hint == "" {
			return true, fmt.Errorf("/%s takes nothing after it", name)
		}
		text, err := c.run(ctx, argument)
		t.catchUp(ctx)
		if text != "" {
			t.send(sdk.UpdateAgentMessageText(fenced("", text)))
		}
		return true, err
	}
	return false, nil
}

// offer tells the editor what it can complete after a slash.
func (t *thread) offer(skills []exarch.Skill) {
	var offered []sdk.AvailableCommand
	add := func(name, description, hint string) {
		offered = append(offered, sdk.AvailableCommand{Name: name, Description: description})
		if hint != "" {
			offered[len(offered)-1].Input = &sdk.AvailableCommandInput{Unstructured: &sdk.UnstructuredCommandInput{Hint: hint}}
		}
	}
	for _, c := range t.commands() {
		add(c.name, c.description, c.hint)
	}
	for _, s := range skills {
		add(s.Name, title(s.Description), "what to do")
	}
	t.send(sdk.SessionUpdate{AvailableCommandsUpdate: &sdk.SessionAvailableCommandsUpdate{AvailableCommands: offered}})
}
