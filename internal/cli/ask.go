package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/exarch-go/exarch/internal/screen"
	"github.com/exarch-go/exarch/ral/value"
	"github.com/exarch-go/exarch/sandbox/world"
)

// A lineAsker puts a grant's questions to a terminal that has no screen drawn on it.
type lineAsker struct{}

func (lineAsker) Ask(ctx context.Context, q world.Question) world.Answer {
	var text strings.Builder
	for _, item := range q.Items {
		fmt.Fprintf(&text, "%s %s", item.Effect.Kind, item.Effect.Target)
		if item.By != "" {
			text.WriteString(", by " + item.By)
		}
		text.WriteString("\n" + item.Diff)
	}
	answers, choices := map[string]world.Answer{"y": world.Once, "yes": world.Once}, "[y]es, [N]o"
	if !q.EachTime {
		answers["s"] = world.Session
		answers["p"] = world.Project
		choices = choices + ", for this [s]ession, in this [p]roject"
	}
	line, _ := askOnTerminal(ctx, text.String()+"Allow it? "+choices+": ")
	return answers[strings.ToLower(strings.TrimSpace(line))]
}

func askOnTerminal(ctx context.Context, prompt string) (string, error) {
	terminal, err := os.OpenFile("/dev/tty", os.O_RDWR, 0)
	if err != nil {
		return "", errors.New("there is no terminal to ask on")
	}
	defer terminal.Close()
	defer context.AfterFunc(ctx, func() { terminal.Close() })()
	fmt.Fprint(terminal, screen.ForTerminal(prompt))
	answer, err := bufio.NewReader(terminal).ReadString('\n')
	return value.TrimLineEnd(answer), err
}
