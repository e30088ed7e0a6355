package record

import (
	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/internal/secret"
)

// A Draft shows the log's readers a reply while the model writes it. It is for one goroutine.
type Draft struct {
	log       *Log
	agent     string
	stream    *secret.Stream // holds back what may be the start of a secret
	reasoning bool           // whether the stream holds reasoning
	callBytes int            // that readers have not been told of
}

// Draft starts showing one reply of an agent's.
func (l *Log) Draft(agent string) *Draft {
	return &Draft{log: l, agent: agent, stream: l.gate.Stream()}
}

// Add shows the next piece of the reply, or of the reasoning before it.
func (d *Draft) Add(text string, reasoning bool) {
	if reasoning != d.reasoning {
		d.Flush()
		d.reasoning = reasoning
	}
	d.show(d.stream.Add(text))
}

// AddToCall tells readers, now and then, that a call is growing. Its text is shown only when it is whole.
func (d *Draft) AddToCall(size int) {
	const step = 400
	d.callBytes += size
	if d.callBytes >= step {
		d.log.feed.publish(event.New(d.agent, &event.Draft{CallBytes: d.callBytes}))
		d.callBytes = 0
	}
}

// Flush shows what was held back. Call it when the reply is whole.
func (d *Draft) Flush() { d.show(d.stream.Flush()) }

// Restart tells readers that the pieces so far are void.
func (d *Draft) Restart() {
	d.stream.Flush()
	d.log.feed.publish(event.New(d.agent, &event.Draft{Restart: true}))
}

func (d *Draft) show(text string) {
	if text != "" {
		d.log.feed.publish(event.New(d.agent, &event.Draft{Text: text, Reasoning: d.reasoning}))
	}
}
