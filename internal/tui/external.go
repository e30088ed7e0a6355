package tui

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"

	"github.com/exarch-go/exarch/internal/textfile"
)

// editExternally opens the draft in the user's own editor.
func (p *promptEditor) editExternally() {
	text := p.editor.Text()
	edit := func(ctx context.Context) (err error) {
		text, err = editInFile(ctx, p.terminal, text)
		return err
	}
	p.terminal.handOver(edit, func(err error) {
		if err != nil {
			p.viewport.addError(err)
			return
		}
		p.editor.Set(strings.TrimRight(text, "\n"))
	})
}

// editInFile lets the user edit text in a temporary file, and returns what they saved.
func editInFile(ctx context.Context, t *terminal, text string) (string, error) {
	file, err := os.CreateTemp("", "exarch-prompt-*.md")
	if err != nil {
		return "", err
	}
	defer os.Remove(file.Name())
	_, writeErr := file.WriteString(text)
	if errors.Join(writeErr, file.Close()) != nil {
		return "", fmt.Errorf("cannot write %s", file.Name())
	}

	setting := cmp.Or(t.getenv("VISUAL"), t.getenv("EDITOR"))
	cmd := editorCommand(ctx, setting, file.Name())
	cmd.Stdin = t.in
	cmd.Stdout = t.out
	cmd.Stderr = t.out
	if err := cmd.Run(); err != nil {
		return "", fmt.Errorf("your editor failed, so the prompt is as it was; $VISUAL or $EDITOR chooses it: %w", err)
	}

	saved, err := os.ReadFile(file.Name())
	if err != nil {
		return "", err
	}
	return textfile.Decode(saved)
}

// editorCommand takes the setting for a command line, as git does.
func editorCommand(ctx context.Context, setting, path string) *exec.Cmd {
	if runtime.GOOS == "windows" {
		words := strings.Fields(cmp.Or(strings.TrimSpace(setting), "notepad"))
		return exec.CommandContext(ctx, words[0], append(words[1:], path)...)
	}
	script := cmp.Or(setting, "vi") + ` "$1"`
	return exec.CommandContext(ctx, "sh", "-c", script, "sh", path)
}
