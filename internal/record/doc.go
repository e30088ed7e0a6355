// Package record keeps a session as one append-only, hash-chained file of JSON lines.
//
// Every event takes the same way:
//
//	typed event → Gate → Log → folds → the model, the screen, JSON, the audit
//
// The [Gate] redacts it, the [Log] writes it, and each [Reader] then takes it at its own pace.
// A fold, such as [Conversation] or [event.Tally], is a pure function of the events.
//
// docs/record.md describes the format. Adding a field or a type of event keeps the
// format's version, unless an older reader would rebuild the wrong conversation.
package record

const (
	// Format is the version that this package writes, and the newest that it reads.
	Format = 1
	// Revision counts the times that fields were added which readers rely on. See upgrade.go.
	Revision = 1
	// FileName is the record's name in its session's directory.
	FileName = "record.jsonl"
)
