package agent

import (
	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/ral"
	"github.com/exarch-go/exarch/ral/value"
)

// giveAnswer makes the value that the root replied with its task's result.
func (a *Agent) giveAnswer(end *event.End) error {
	v, err := a.answerValue()
	if err != nil {
		return err
	}
	if _, err := value.Format(v); err != nil { // too large or too deep to walk
		return err
	}
	v = redactValue(v, a.opts.Redact)
	end.Value, err = ral.AppendJSON(nil, v)
	if err != nil {
		return err
	}
	end.Result = string(end.Value)
	if v.TypeName() == value.String("").TypeName() {
		end.Result = value.Text(v)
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
