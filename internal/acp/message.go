package acp

import (
	"encoding/base64"
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"strings"

	sdk "github.com/coder/acp-go-sdk"

	"github.com/exarch-go/exarch"
)

// compose joins a prompt's blocks into one message.
func (t *thread) compose(blocks []sdk.ContentBlock) (exarch.Message, error) {
	var message exarch.Message
	for _, block := range blocks {
		if err := t.addBlock(&message, block); err != nil {
			return message, err
		}
	}
	message.Text = strings.TrimSpace(message.Text)
	if message.Text == "" && len(message.Documents) == 0 {
		return message, errors.New("the prompt has no text; say what to do")
	}
	return message, nil
}

// addBlock leaves a linked file to be read under the grant. An embedded one is taken as the editor has it.
func (t *thread) addBlock(message *exarch.Message, block sdk.ContentBlock) error {
	switch {
	case block.Text != nil:
		message.Text += block.Text.Text
	case block.ResourceLink != nil:
		name, isWholeFile := t.nameOf(block.ResourceLink.Uri)
		message.Text += " @" + name + " "
		if isWholeFile {
			message.Files = append(message.Files, name)
		}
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
func (t *thread) nameOf(uri string) (name string, isWholeFile bool) {
	address, err := url.Parse(uri)
	if err != nil || address.Scheme != "file" {
		return uri, false
	}
	name = filepath.FromSlash(address.Path)
	if short, err := filepath.Rel(t.setup.Place().Dir, name); err == nil && filepath.IsLocal(short) {
		name = short
	}
	if lines := address.Fragment; lines != "" {
		return name + "#" + lines, false
	}
	return name, true
}
