package workspace

import (
	"errors"
	"fmt"
	"slices"

	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/ral/value"
)

const (
	taskStatusType = "`open | `doing | `blocked | `done | 'open' | 'doing' | 'blocked' | 'done'"
	tasksType      = "`add String -> Int; `status [id: Int, status: " + taskStatusType + "] -> Unit; " +
		"`remove Int -> Unit; `list -> [[id: Int, status: String, text: String]]"

	maxTasks    = 200
	maxTaskText = 500
)

// Tasks returns the to-do list, with the items that were removed, so that no id is used twice.
func (s *CallState) Tasks() []event.Item {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.tasks)
}

// SetTasks replaces the to-do list.
func (s *CallState) SetTasks(items []event.Item) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.tasks = slices.Clone(items)
}

// runTaskVerb carries out one call of exarch-tasks.
func (s *CallState) runTaskVerb(verb *value.Variant) (value.Value, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch verb.Tag {
	case "add":
		return s.addTask(oneLine(text(verb.Payload)))
	case "status":
		fields := verb.Payload.(*value.Map)
		status := stringField(fields, "status")
		if tag := value.Field[*value.Variant](fields, "status"); tag != nil {
			status = tag.Tag
		}
		return nil, s.setTaskStatus(value.Field[value.Int](fields, "id"), status)
	case "remove":
		return nil, s.setTaskStatus(verb.Payload.(value.Int), event.ItemRemoved)
	}
	return s.listTasks(), nil
}

func (s *CallState) addTask(line string) (id value.Value, err error) {
	if line == "" || len(line) > maxTaskText {
		return nil, fmt.Errorf("a task is a line of at most %d bytes", maxTaskText)
	}
	listed := event.Listed(s.tasks)
	if len(listed) >= maxTasks {
		return nil, errors.New("the list is full; `remove what is done")
	}
	item := event.Item{ID: 1, Text: s.ws.opts.Redact(line), Status: event.ItemOpen}
	if len(s.tasks) > 0 {
		item.ID = s.tasks[len(s.tasks)-1].ID + 1
	}
	// The removed items can go now, since the new one has the highest id.
	s.tasks = append(listed, item)
	return value.Int(item.ID), nil
}

func (s *CallState) setTaskStatus(id value.Int, status string) error {
	for i, item := range s.tasks {
		if item.ID == int(id) && item.Status != event.ItemRemoved {
			s.tasks[i].Status = status
			return nil
		}
	}
	return fmt.Errorf("there is no task %d; `list shows them", id)
}

func (s *CallState) listTasks() value.Value {
	keys := []string{"id", "status", "text"}
	var items []value.Value
	for _, item := range event.Listed(s.tasks) {
		fields := []value.Value{value.Int(item.ID), value.String(item.Status), value.String(item.Text)}
		items = append(items, value.NewSorted(keys, fields))
	}
	return value.NewList(items)
}
