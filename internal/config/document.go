package config

import (
	"context"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/exarch-go/exarch/ral"
	"github.com/exarch-go/exarch/ral/value"
)

const evaluationTimeout = 5 * time.Second

// A document is a config that has passed its schema. It keeps the first mistake found after that.
type document struct {
	source *ral.Document
	top    table
	path   []string // the keys that lead to top
	err    error
}

// evaluate runs a config with no authority. A file of only comments sets nothing.
func evaluate(ctx context.Context, name, text, schema string) (*document, error) {
	ctx, cancel := context.WithTimeout(ctx, evaluationTimeout)
	defer cancel()
	source, err := ral.Load(ctx, name, text, schema+" | Unit")
	if err != nil {
		return nil, err
	}
	_, isRecord := source.Value.(*value.Map)
	if !isRecord && slices.ContainsFunc(strings.Split(text, "\n"), isCode) {
		return nil, fmt.Errorf("%s returns no settings; "+
			"end it with a record, such as: return [model: 'provider/model']", name)
	}
	return &document{source: source, top: tableOf(source.Value)}, nil
}

func isCode(line string) bool {
	line = strings.TrimSpace(line)
	return line != "" && line[0] != '#'
}

// mistake notes an error in the setting at a path of keys, unless there is an earlier one.
func (d *document) mistake(path []string, format string, args ...any) {
	if d.err == nil {
		d.err = d.source.Errorf(slices.Concat(d.path, path), format, args...)
	}
}

// conform returns the record at a path of keys as a schema has it. If it does not fit, that is noted, and it is empty.
func (d *document) conform(path []string, schema string, v value.Value) table {
	conformed, mismatch := ral.MustSchema(schema).Conform(v)
	if mismatch == nil {
		return tableOf(conformed)
	}
	problem := mismatch.Problem
	if mismatch.Help != "" {
		problem += "; " + mismatch.Help
	}
	d.mistake(slices.Concat(path, mismatch.Path), "%s", problem)
	return tableOf(nil)
}

// commands reads the verify, check or setup commands.
func (d *document) commands(key string) []string {
	commands := d.top.strings(key)
	if slices.ContainsFunc(commands, func(command string) bool { return strings.TrimSpace(command) == "" }) {
		d.mistake([]string{key}, "a %s command is empty", key)
	}
	return Distinct(commands)
}

// A table is a record or a map in a config. Reading a key that is missing gives a zero value.
type table struct{ *value.Map }

// tableOf gives an empty table for a value that is not one.
func tableOf(v value.Value) table {
	if m, ok := v.(*value.Map); ok {
		return table{m}
	}
	return table{value.NewRecord(nil)}
}

func (t table) table(key string) table {
	v, _ := t.Get(key)
	return tableOf(v)
}

func (t table) text(key string) string { return string(value.Field[value.String](t.Map, key)) }

func (t table) integer(key string) int { return int(value.Field[value.Int](t.Map, key)) }

func (t table) strings(key string) []string {
	if list := value.Field[*value.List](t.Map, key); list != nil {
		return list.Strings()
	}
	return nil
}

// texts returns the whole table, with each value as text.
func (t table) texts() map[string]string {
	texts := map[string]string{}
	for key, v := range t.All() {
		texts[key] = value.Text(v)
	}
	return texts
}

// optional returns nil unless the table has a value of type T under key.
func optional[T value.Value](t table, key string) *T {
	v, _ := t.Get(key)
	if typed, ok := v.(T); ok {
		return &typed
	}
	return nil
}

// parseWebAddress returns nil unless address is an http or https URL with a host.
func parseWebAddress(address string) *url.URL {
	parsed, err := url.Parse(address)
	if err != nil || parsed.Host == "" || (parsed.Scheme != "http" && parsed.Scheme != "https") {
		return nil
	}
	return parsed
}
