package cli

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/exarch-go/exarch/internal/textfile"
)

const (
	mebibyte  = 1 << 20
	maxPrompt = 4 * mebibyte
	maxInput  = 64 * mebibyte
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

// pipedInput reads standard input. It returns nil if that is a terminal or has nothing.
func pipedInput(stderr io.Writer) ([]byte, error) {
	if info, err := os.Stdin.Stat(); err != nil || info.Mode()&os.ModeCharDevice != 0 {
		return nil, nil
	}
	reminder := time.AfterFunc(time.Second, func() {
		fmt.Fprintln(stderr, "exarch: waiting for standard input to end; if there is none to attach, add </dev/null")
	})
	defer reminder.Stop()

	data, err := io.ReadAll(io.LimitReader(os.Stdin, maxInput+1))
	switch {
	case err != nil:
		return nil, fmt.Errorf("cannot read standard input: %w", err)
	case len(data) > maxInput:
		return nil, fmt.Errorf("standard input is over %d MiB; save it in the project and name the file in the prompt",
			maxInput/mebibyte)
	case len(bytes.TrimSpace(data)) == 0:
		return nil, nil
	}
	return data, nil
}
