package cli

import (
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/exarch-go/exarch/internal/textfile"
)

const (
	mebibyte  = 1 << 20
	maxPrompt = 4 * mebibyte
)

// readTextFile reads the text for the model that a flag names.
func readTextFile(flag, name string) (string, error) {
	file, err := os.Open(name)
	if err != nil {
		return "", fmt.Errorf("%s: %w", flag, err)
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxPrompt+1))
	if err != nil {
		return "", fmt.Errorf("%s: %w", flag, err)
	}
	return promptText(flag+" "+name, data)
}

// promptText decodes text for the model. what names its source in errors.
func promptText(what string, data []byte) (string, error) {
	if len(data) > maxPrompt {
		return "", fmt.Errorf("%s is over %d MiB; name the file in a short prompt, "+
			"and the agent will read what it needs", what, maxPrompt/mebibyte)
	}
	text, err := textfile.Decode(data)
	if err != nil {
		return "", fmt.Errorf("%s %w", what, err)
	}
	text = strings.TrimSpace(text)
	if text == "" {
		return "", fmt.Errorf("%s is empty", what)
	}
	return text, nil
}
