package exarch

import (
	"context"
	"slices"
	"time"

	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/internal/record"
)

// A StoredSession is one session's record, before it is read.
type StoredSession struct {
	ID string
	// Name is the user's name for it, or is empty.
	Name string
	// Project is the root of the project that the session belongs to.
	Project string
	// Purpose is event.PurposeReview or event.PurposeTask, or is empty for an ordinary session.
	Purpose string
	// Changed is when the record was last written.
	Changed time.Time
	// Err says why the record's first line could not be read, if it could not.
	Err error

	entry record.Entry
	gate  *record.Gate
}

// A Record is a session's events, as far as they are whole.
type Record struct {
	Session event.Session
	Events  []event.Event // Events[i].Seq is i+1
	// Damage says which line is torn or altered, if one is. Nothing after it is in Events.
	Damage error
	// Hash is that of the last whole line, and vouches for all before it.
	Hash string
}

// StoredSessions lists the user's sessions in every project, the one last written first.
func (s *Setup) StoredSessions(ctx context.Context) ([]StoredSession, error) {
	entries, err := s.inner.Place.Sessions().List()
	gate := s.recordGate(ctx)
	stored := make([]StoredSession, len(entries))
	for i, entry := range entries {
		stored[i] = storedSession(entry, gate)
	}
	return stored, s.redacted(err)
}

// ProjectSessions is StoredSessions for this project alone.
func (s *Setup) ProjectSessions(ctx context.Context) ([]StoredSession, error) {
	all, err := s.StoredSessions(ctx)
	isElsewhere := func(stored StoredSession) bool { return stored.Project != s.inner.Place.Project }
	return slices.DeleteFunc(all, isElsewhere), err
}

// FindSession returns the project's session of that name, or the one whose id starts or ends with part,
// or else that of the project's background task which has that name.
func (s *Setup) FindSession(ctx context.Context, part string) (StoredSession, error) {
	sessions := s.inner.Place.Sessions()
	entry, err := sessions.FindIn(s.inner.Place.Project, part)
	if err != nil {
		if task, taskErr := s.Tasks().find(part); taskErr == nil {
			entry, err = sessions.Find(task.ID)
		}
	}
	return storedSession(entry, s.recordGate(ctx)), s.redacted(err)
}

// recordGate returns the gate for stored replies. Its search for secrets must not end with ctx.
func (s *Setup) recordGate(ctx context.Context) *record.Gate {
	return s.inner.ProjectGate(context.WithoutCancel(ctx), s.inner.Place)
}

func storedSession(entry record.Entry, gate *record.Gate) StoredSession {
	return StoredSession{
		ID:      entry.ID,
		Name:    entry.Name,
		Project: entry.Project,
		Purpose: entry.Purpose,
		Changed: entry.Changed,
		Err:     entry.Err,
		entry:   entry,
		gate:    gate,
	}
}

// Running reports whether a process has the session open.
func (s StoredSession) Running() bool { return s.entry.Running() }

// Read reads the record, and checks its hash chain.
func (s StoredSession) Read() (*Record, error) {
	stored, err := record.Read(s.entry.Dir)
	if err != nil {
		return nil, err
	}
	read := &Record{Session: stored.Session, Events: s.gate.ShownAll(stored.Events), Hash: stored.Hash()}
	if stored.Damage != nil {
		read.Damage = stored.Damage
	}
	return read, nil
}

// Record returns the session's events so far, in the form that StoredSession.Read gives.
func (s *Session) Record() *Record { return recordOf(s.History()) }

func recordOf(events []event.Event) *Record {
	if len(events) == 0 {
		return &Record{}
	}
	head := events[0].Data.(*event.Session)
	return &Record{Session: *head, Events: events, Hash: events[len(events)-1].Hash}
}
