package report

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/exarch-go/exarch"
	"github.com/exarch-go/exarch/event"
)

// These are the words of /workers, which the terminal and editors share.
const (
	WorkersArguments = "[stop N|all]"
	NoWorkers        = "nothing is running in the background"
	WorkersHint      = "/workers stop N stops one, and /workers stop all stops them all"
)

// Worker is one line about something that runs in the background, without its ID.
func Worker(w exarch.Worker) string {
	const longestTitle = 120
	title := strings.Join(strings.Fields(w.Title), " ")
	if runes := []rune(title); len(runes) > longestTitle {
		title = string(runes[:longestTitle]) + "…"
	}
	parts := []string{title, time.Since(w.Started).Round(time.Second).String()}
	if len(w.PIDs) == 0 {
		parts = append(parts, "worker")
	} else {
		parts = append(parts, "left "+Count(len(w.PIDs), "program")+" running", fmt.Sprintf("%d MiB", w.Memory>>20))
	}
	if w.Agent != event.Root {
		parts = append(parts, "agent "+w.Agent)
	}
	return strings.Join(parts, " · ")
}

// WorkersToStop reads what follows /workers, such as "stop 1 3", and returns the IDs that it names.
func WorkersToStop(arguments string, running []exarch.Worker) (ids []int, err error) {
	usage := errors.New("usage: /workers " + WorkersArguments)
	words := strings.Fields(arguments)
	if len(words) < 2 || words[0] != "stop" {
		return nil, usage
	}
	if len(words) == 2 && words[1] == "all" {
		for _, worker := range running {
			ids = append(ids, worker.ID)
		}
		if len(ids) == 0 {
			return nil, errors.New(NoWorkers)
		}
		return ids, nil
	}
	for _, word := range words[1:] {
		id, err := strconv.Atoi(word)
		if err != nil {
			return nil, usage
		}
		ids = append(ids, id)
	}
	return ids, nil
}
