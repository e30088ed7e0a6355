package workspace

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/ral/value"
)

const (
	tasksType = "`add String -> Int; `status [id: Int, status: `open | `doing | `blocked | `done | 'open' | 'doing' | 'blocked' | 'done'] -> Unit; " +
		"`remove Int -> Unit; `list -> [[id: Int, status: String, text: String]]"

	maxTasks    = 200
	maxTaskText = 500
)

// Tasks returns the to-do list, with the items that were removed, so that no id is used twice.
func (d *Desk) Tasks() []event.Item {
	d.mu.Lock()
	defer d.mu.Unlock()
	return slices.Clone(d.tasks)
}

// SetTasks replaces the to-do list.
func (d *Desk) SetTasks(items []event.Item) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.tasks = slices.Clone(items)
}

func (d *Desk) changeTasks(verb *value.Variant) (value.Value, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	set := func(id value.Int, status string) error {
		i := slices.IndexFunc(d.tasks, func(item event.Item) bool { return item.ID == int(id) && item.Status != event.ItemRemoved })
		if i < 0 {
			return fmt.Errorf("there is no task %d; `list shows them", id)
		}
		d.tasks[i].Status = status
		return nil
	}
	switch verb.Tag {
	case "add":
		item := event.Item{ID: 1, Text: strings.Join(strings.Fields(text(verb.Payload)), " "), Status: event.ItemOpen}
		if item.Text == "" || len(item.Text) > maxTaskText {
			return nil, fmt.Errorf("a task is a line of at most %d bytes", maxTaskText)
		}
		if n := len(d.tasks); n > 0 {
			item.ID = d.tasks[n-1].ID + 1
		}
		if len(event.Listed(d.tasks)) >= maxTasks {
			return nil, errors.New("the list is full; `remove what is done")
		}
		if d.ws != nil {
			item.Text = d.ws.opts.Redact(item.Text)
		}
		d.tasks = append(event.Listed(d.tasks), item)
		return value.Int(item.ID), nil
	case "status":
		fields := verb.Payload.(*value.Map)
		status := string(value.Field[value.String](fields, "status"))
		if tag := value.Field[*value.Variant](fields, "status"); tag != nil {
			status = tag.Tag
		}
		return nil, set(value.Field[value.Int](fields, "id"), status)
	case "remove":
		return nil, set(verb.Payload.(value.Int), event.ItemRemoved)
	}
	var items []value.Value
	for _, item := range event.Listed(d.tasks) {
		items = append(items, value.NewSorted([]string{"id", "status", "text"}, []value.Value{value.Int(item.ID), value.String(item.Status), value.String(item.Text)}))
	}
	return value.NewList(items), nil
}
