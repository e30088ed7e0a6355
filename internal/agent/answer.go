package agent

import (
	"fmt"
	"strings"

	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/ral"
	"github.com/exarch-go/exarch/ral/value"
)

// An agent's answer is a ral value. The session's store has it exactly, and the record has a preview.

// recordAnswer makes a value the agent's reply to what it was last asked.
func recordAnswer(j *journal, answer value.Value) error {
	const previewBytes = 200
	encoded, err := ral.Encode(answer)
	if err != nil {
		return err
	}
	id, err := j.log.Store().Put(encoded)
	if err != nil {
		return err
	}
	// It is redacted with room to spare, so that the cut leaves no half of a secret.
	preview := j.log.Gate().Text(value.Source(answer, 50*previewBytes))
	if len(preview) > previewBytes {
		preview = strings.ToValidUTF8(preview[:previewBytes], "") + "…"
	}
	return j.Record(&event.Answer{Value: id, Preview: preview})
}

func loadAnswer(j *journal) (value.Value, error) {
	encoded, err := j.log.Store().Get(j.now().answer.Value)
	if err != nil {
		return nil, fmt.Errorf("cannot read the reply: %w", err)
	}
	return ral.Decode(encoded)
}

// putAnswer makes the value that the root replied with its task's result.
func putAnswer(j *journal, end *event.End) error {
	answer, err := loadAnswer(j)
	if err != nil {
		return err
	}
	// This refuses a value that is too large or too deep to walk.
	if _, err := value.Format(answer); err != nil {
		return err
	}
	// Once it is JSON, escapes could hide a secret from the gate.
	answer = redactValue(answer, j.log.Gate().Text)
	end.Value, err = ral.AppendJSON(nil, answer)
	if err != nil {
		return err
	}
	end.Result = string(end.Value)
	if text, isText := answer.(value.String); isText {
		end.Result = string(text)
	}
	return nil
}

func redactValue(v value.Value, redact func(string) string) value.Value {
	inner := func(v value.Value) value.Value { return redactValue(v, redact) }
	switch v := v.(type) {
	case value.String:
		return value.String(redact(string(v)))
	case value.Bytes:
		return value.Bytes(redact(string(v)))
	case *value.List:
		return value.ListOf(v.Items(), inner)
	case *value.Variant:
		return &value.Variant{Tag: v.Tag, Payload: inner(v.Payload)}
	case *value.Map:
		fields := map[string]value.Value{}
		for key, field := range v.All() {
			fields[redact(key)] = inner(field)
		}
		return value.NewRecord(fields)
	}
	return v
}
