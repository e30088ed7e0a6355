package config

import (
	"strconv"
	"time"

	"github.com/exarch-go/exarch/internal/hook"
	"github.com/exarch-go/exarch/ral/value"
)

const hookSchema = `[event: String, command: String, args?: [String], matcher?: String, if?: String,
	timeout?: Float, outside?: Bool, async?: Bool, on-failure?: 'block' | 'continue']`

func (d *document) hooks() (hooks []hook.Hook) {
	list := value.Field[*value.List](d.top.Map, "hooks")
	if list == nil {
		return nil
	}
	for i, item := range list.Items() {
		path := []string{"hooks", strconv.Itoa(i)}
		h := readHook(d.conform(path, hookSchema, item))
		if err := h.Check(); err != nil {
			d.mistake(path, "%s", err)
		}
		hooks = append(hooks, h)
	}
	return hooks
}

func readHook(t table) hook.Hook {
	const day = 24 * time.Hour
	seconds := min(float64(value.Field[value.Float](t.Map, "timeout")), day.Seconds())
	h := hook.Hook{
		Event:    hook.Event(t.text("event")),
		Matcher:  t.text("matcher"),
		If:       t.text("if"),
		Command:  t.text("command"),
		Timeout:  time.Duration(seconds * float64(time.Second)),
		Outside:  bool(value.Field[value.Bool](t.Map, "outside")),
		Async:    bool(value.Field[value.Bool](t.Map, "async")),
		FailOpen: t.text("on-failure") == "continue",
	}
	if _, given := t.Get("args"); given {
		h.Args = append([]string{}, t.strings("args")...)
	}
	return h
}
