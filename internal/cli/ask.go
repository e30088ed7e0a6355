package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/exarch-go/exarch"
	"github.com/exarch-go/exarch/internal/report"
	"github.com/exarch-go/exarch/internal/screen"
)

// A lineAsker puts a grant's questions to a terminal that has no screen drawn on it.
type lineAsker struct{}

// A lineChoice is how an answer that outlasts one effect is offered, and the letter that gives it.
type lineChoice struct {
	letter string
	label  string
}

func choiceFor(answer exarch.Answer) (choice lineChoice, ok bool) {
	switch answer {
	case exarch.AllowInSession:
		return lineChoice{letter: "s", label: "for this [s]ession"}, true
	case exarch.AllowInProject:
		return lineChoice{letter: "p", label: "in this [p]roject"}, true
	case exarch.AllowEverywhere:
		return lineChoice{letter: "a", label: "in [a]ll projects"}, true
	}
	return choice, false
}

// Ask takes anything but one of the offered answers for no.
func (lineAsker) Ask(ctx context.Context, question exarch.Question) exarch.Answer {
	var prompt strings.Builder
	for _, item := range question.Items {
		prompt.WriteString(report.Asked(item) + "\n" + item.Diff)
	}

	prompt.WriteString("Allow it? [y]es, [N]o")
	answers := map[string]exarch.Answer{"y": exarch.AllowOnce, "yes": exarch.AllowOnce}
	for _, answer := range exarch.Allowances(question) {
		if choice, ok := choiceFor(answer); ok {
			answers[choice.letter] = answer
			prompt.WriteString(", " + choice.label)
		}
	}

	line, _ := askOnTerminal(ctx, prompt.String()+": ")
	if answer, ok := answers[strings.ToLower(strings.TrimSpace(line))]; ok {
		return answer
	}
	return exarch.Deny
}

// saysYes asks a question on the terminal, and takes anything but yes for no.
func saysYes(ctx context.Context, question string) bool {
	line, _ := askOnTerminal(ctx, question+" [y]es, [N]o: ")
	answer := strings.ToLower(strings.TrimSpace(line))
	return answer == "y" || answer == "yes"
}

// askOnTerminal reads a line from the user, wherever the standard streams go.
func askOnTerminal(ctx context.Context, prompt string) (string, error) {
	terminal, err := os.OpenFile("/dev/tty", os.O_RDWR, 0)
	if err != nil {
		return "", errors.New("there is no terminal to ask on")
	}
	defer terminal.Close()
	stopWatching := context.AfterFunc(ctx, func() { terminal.Close() })
	defer stopWatching()

	fmt.Fprint(terminal, screen.ForTerminal(prompt))
	line, err := bufio.NewReader(terminal).ReadString('\n')
	if answer, isWhole := strings.CutSuffix(line, "\n"); isWhole {
		return strings.TrimSuffix(answer, "\r"), nil
	}
	return line, err
}
