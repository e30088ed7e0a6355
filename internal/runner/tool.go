package runner

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/exarch-go/exarch/event"
)

// ToolName is the name of the one tool that a model gets.
const ToolName = "ral"

const (
	defaultTimeout = 120 * time.Second
	maxTimeout     = 24 * time.Hour
)

// Tool describes the tool to a model.
func Tool() event.Tool {
	return event.Tool{
		Name:        ToolName,
		Description: "Run a ral program in your persistent shell.",
		Schema: json.RawMessage(`{"type":"object","properties":{"command":{"type":"string"},` +
			`"description":{"type":"string","description":"A few words for the user"},` +
			`"timeout_secs":{"type":"integer","description":"Default 120"}},"required":["command"]}`),
	}
}

// Arguments are those of one call of the tool.
type Arguments struct {
	Command     string      `json:"command"`
	Description string      `json:"description"`
	Timeout     json.Number `json:"timeout_secs"` // small models quote it
}

// ParseCall reads a call's arguments. The error is worded for the model.
func ParseCall(call event.Part) (args Arguments, err error) {
	if call.Name != ToolName {
		return args, fmt.Errorf("there is no tool %q. The only tool is ral, "+
			"and programs and functions are called in its command", call.Name)
	}
	if !call.Complete() {
		return args, errors.New(
			"the call's arguments were cut off or are not JSON. If it was long, send it in smaller calls")
	}
	err = json.Unmarshal([]byte(call.Arguments), &args)
	if err != nil || strings.TrimSpace(args.Command) == "" {
		return args, errors.New(`the arguments must be {"command": PROGRAM}, ` +
			`with optional "description" (a string) and "timeout_secs" (a number)`)
	}
	return args, nil
}

// Refusal is the result of a call that ParseCall rejected.
func Refusal(id string, reason error) *event.Result {
	return &event.Result{ID: id, Text: "Nothing ran: " + reason.Error() + ".", Status: 1, Refused: true}
}

func (args Arguments) timeout() time.Duration {
	seconds, _ := args.Timeout.Float64()
	if seconds <= 0 {
		return defaultTimeout
	}
	return time.Duration(min(seconds, maxTimeout.Seconds()) * float64(time.Second))
}
