// Package event has a type for everything that happens in a session.
//
// A session is a list of events, and nothing else: what the model is sent, what
// the screen shows and what an audit prints are all computed from that list. To
// read one, switch on the type of [Event.Data]:
//
//	switch data := e.Data.(type) {
//	case *event.Call:
//		fmt.Println("running", data.Command)
//	case *event.End:
//		fmt.Println(data.Result)
//	}
//
// Later versions may add types and fields, so pass over those that you do not know.
// Events are shared between readers, and must not be changed.
//
// Secrets are redacted from every string before an event is recorded. The tag
// `redact:"no"` marks the identifiers and paths that resuming needs exactly.
package event

import (
	"bytes"
	"encoding/json"
	"errors"
	"reflect"
	"strings"
	"time"
)

// Root names the agent that talks to the user. It also stands for the session as a whole.
const Root = ""

// Parent returns the name of the agent that started a child.
func Parent(agent string) string {
	end := strings.LastIndexByte(agent, '/')
	if end < 0 {
		return Root
	}
	return agent[:end]
}

// An Event is one line of a session's record. Its JSON form is that line.
type Event struct {
	// Seq counts the session's events from 1. It is 0 for a Draft, which is not recorded.
	Seq int `json:"seq"`
	// Type names the type of Data.
	Type string    `json:"type"`
	Time time.Time `json:"time"`
	// Agent is Root, or the path of names from the root to a child, such as "audit/tests".
	Agent string `json:"agent,omitempty"`
	Data  Body   `json:"data"`
	// Hash vouches for this line as it is stored, and for all before it.
	Hash string `json:"hash,omitempty"`
}

// A Body is a pointer to one of this package's types of event, such as *Call or *End.
type Body interface{ typeName() string }

// New returns an event that happens now. The record gives it its Seq and Hash.
func New(agent string, body Body) Event {
	now := time.Now().UTC().Truncate(time.Microsecond)
	return Event{Type: body.typeName(), Time: now, Agent: agent, Data: body}
}

// recordedTypes lists every type that a record may hold. A new type goes here.
var recordedTypes = [...]Body{
	(*Session)(nil),
	(*Run)(nil),
	(*Sandbox)(nil),
	(*Spawn)(nil),
	(*Answer)(nil),
	(*Plan)(nil),
	(*Rewind)(nil),
	(*Epoch)(nil),
	(*Task)(nil),
	(*Prompt)(nil),
	(*Request)(nil),
	(*Charge)(nil),
	(*Reply)(nil),
	(*Call)(nil),
	(*Result)(nil),
	(*Change)(nil),
	(*Todo)(nil),
	(*Decision)(nil),
	(*Verify)(nil),
	(*Verdict)(nil),
	(*Verification)(nil),
	(*Finding)(nil),
	(*Landing)(nil),
	(*Notice)(nil),
	(*End)(nil),
}

// Unknown is the data of an event whose type a later version added.
type Unknown map[string]any

func (*Unknown) typeName() string { return "unknown" }

// emptyBody returns a new body of the type that has this name.
func emptyBody(typeName string) Body {
	for _, body := range recordedTypes {
		if body.typeName() == typeName {
			return reflect.New(reflect.TypeOf(body).Elem()).Interface().(Body)
		}
	}
	return new(Unknown)
}

// UnmarshalJSON reads a line of a record, or of stream-json output, and gives Data its proper type.
func (e *Event) UnmarshalJSON(line []byte) error {
	// In the lines that exarch writes, the type comes before the data. Peeking at it saves a second pass.
	_, afterKey, _ := bytes.Cut(line, []byte(`"type":"`))
	guess, _, _ := bytes.Cut(afterKey, []byte(`"`))
	err := e.decodeAs(string(guess), line)
	if e.Type != string(guess) {
		err = e.decodeAs(e.Type, line)
	}
	if err != nil {
		return err
	}

	if e.Data == nil {
		return errors.New("it has no data")
	}
	if reply, ok := e.Data.(*Reply); ok && reply.Message == nil {
		return errors.New("its reply has no message")
	}
	return nil
}

func (e *Event) decodeAs(typeName string, line []byte) error {
	type withoutMethods Event
	*e = Event{Data: emptyBody(typeName)}
	return json.Unmarshal(line, (*withoutMethods)(e))
}
