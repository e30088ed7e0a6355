package ollama

import (
	"context"
	"slices"

	"github.com/exarch-go/exarch/internal/provider"
	"github.com/exarch-go/exarch/internal/provider/wire"
)

// largestWindow is the context that a model is loaded with, if it was trained for that much. More costs memory.
const largestWindow = 65536

// Describe asks the server what the client's model can do, and whether that includes calling tools. With an error,
// it still returns its best guess.
func Describe(ctx context.Context, c *wire.Client) (model provider.Model, callsTools bool, err error) {
	model = c.Info
	model.Window = largestWindow
	var shown struct {
		Capabilities []string
		Info         map[string]any `json:"model_info"`
	}
	if err := c.Ask(ctx, "/api/show", wire.Object{"model": model.ID}, &shown); err != nil {
		return model, true, err
	}

	architecture, _ := shown.Info["general.architecture"].(string)
	trainedWindow, _ := shown.Info[architecture+".context_length"].(float64)
	if trainedWindow >= 1 {
		model.Window = min(int(trainedWindow), largestWindow)
	}
	model.Images = slices.Contains(shown.Capabilities, "vision")
	model.Reasons = slices.Contains(shown.Capabilities, "thinking")
	model.Efforts = 0
	if architecture == "gptoss" { // it ignores true and false
		model.Efforts = provider.EffortSet(provider.EffortLow, provider.EffortMedium, provider.EffortHigh)
	}

	// A server that lists no capabilities gets the benefit of the doubt.
	callsTools = shown.Capabilities == nil || slices.Contains(shown.Capabilities, "tools")
	return model, callsTools, nil
}
