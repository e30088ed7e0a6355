package event

import (
	"fmt"
	"slices"
)

// Todo is an agent's whole to-do list, after a change to it.
type Todo struct {
	Items []Item `json:"items"`
}

func (*Todo) typeName() string { return "todo" }

// An Item is one thing to do.
type Item struct {
	ID     int    `json:"id"`
	Text   string `json:"text"`
	Status string `json:"status"`
}

// Statuses of an Item. One that was removed may stay in the list, to keep its id from being used again.
const (
	ItemOpen    = "open"
	ItemDoing   = "doing"
	ItemBlocked = "blocked"
	ItemDone    = "done"
	ItemRemoved = "removed"
)

// String writes the item as the model is shown it.
func (i Item) String() string { return fmt.Sprintf("%d [%s] %s", i.ID, i.Status, i.Text) }

// Listed returns the items that have not been removed.
func Listed(items []Item) []Item {
	return slices.DeleteFunc(slices.Clone(items), func(i Item) bool { return i.Status == ItemRemoved })
}
