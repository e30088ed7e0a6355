package guard

import (
	"context"
	"net/http"
)

// A Service answers, in exarch's own process, what confined programs ask of the proxy for one name.
// It gets requests of every method. [proxy.Accept] turns a CONNECT into a stream.
type Service func(caller Caller, w http.ResponseWriter, r *http.Request)

// A Caller is the command on whose behalf a [Service] acts.
type Caller struct {
	// World is the one that the command runs in. It judges and asks.
	World *World
	// Context sends questions to whoever started the command.
	Context context.Context
	// Note adds a line to what the model is told when the command ends.
	Note func(text string)
	// Once calls decide for the first use of a key in the command, and gives every use its answer.
	// The model is told of an error.
	Once func(key string, decide func() error) error
}

// Service returns what answers the gate's command for a name, or nil.
func (g *gate) Service(host string) http.Handler {
	service := g.network.world.Services[host]
	if service == nil {
		return nil
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		service(Caller{World: g.network.world, Context: g.questionContext(), Note: g.note, Once: g.once}, w, r)
	})
}
