package session

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/internal/policy"
	"github.com/exarch-go/exarch/internal/provider/route"
	"github.com/exarch-go/exarch/internal/record"
)

// past is what a resumed session brings with it.
type past struct {
	events []event.Event
	run    *event.Run // the last one; nil in a new session
	spent  float64
	// modelFlags are the user's, or else name the model that the session last used.
	modelFlags route.Flags
}

// termsBefore returns the grant of the last run, which stays in force unless the user names another profile.
// A new session may have one from the session that started it.
func (s *Session) termsBefore(p past) (terms policy.Terms) {
	if p.run == nil {
		return s.setup.Before
	}
	terms.Base = p.run.Profile
	for _, layer := range p.run.Layers {
		terms.Layers = append(terms.Layers, policy.Layer{Name: layer.Name, Spec: layer.Spec, Base: layer.Base})
	}
	return terms
}

// openPast opens a stored session, and takes over the choices of its last run that the flags do not make again.
func (s *Session) openPast(gate *record.Gate, p *past) error {
	entry, err := s.setup.chooseSession()
	if err != nil {
		return err
	}
	if err := s.openStoredRecord(entry, gate); err != nil {
		return err
	}
	p.events = s.Log.Events()
	s.Earlier = len(p.events)

	var tally event.Tally
	var model string
	for _, e := range p.events {
		tally.Apply(e)
		switch body := e.Data.(type) {
		case *event.Run:
			p.run = body
			model = body.Model
		case *event.Request:
			if e.Agent == event.Root && body.Purpose == "" {
				model = body.Model
			}
		}
	}
	p.spent = tally.Cost
	if p.run == nil {
		return nil
	}

	flags := &p.modelFlags
	if flags.Model == "" && flags.Provider == "" && !flags.Offline {
		flags.Model = model
		flags.Offline = p.run.Offline && s.setup.Authority.Base == ""
	}
	if s.setup.Task != nil {
		return nil // it finds its own way to its copy
	}
	run, err := afterMoves(*p.run, entry.Moves)
	if err != nil {
		return err
	}
	p.run = &run
	return s.returnTo(run.Dir, entry.Moves.Apply(run.Project))
}

func (s *Session) openStoredRecord(entry record.Entry, gate *record.Gate) (err error) {
	if s.setup.Branch {
		s.Log, err = record.Branch(s.recordDir(), s.head(), entry.Dir, gate)
		return err
	}

	s.ID = entry.ID
	log, damage, err := record.Open(entry.Dir, gate)
	if errors.Is(err, record.ErrRunning) {
		return fmt.Errorf("%w; wait for it, or add --branch to go on in a copy", err)
	}
	if err != nil {
		return err
	}
	s.Log = log
	if damage != nil {
		s.reporter().warnf("%v. It goes on from the part before, and the rest is kept in %s", damage, damage.SavedAs)
	}
	return nil
}

// returnTo goes back to where a run started, which its grant's `cwd depends on.
func (s *Session) returnTo(dir, project string) error {
	place, err := PlaceAt(s.Place.Dirs, dir)
	if err == nil && place.Project != project {
		err = errors.New("it belongs to another project now")
	}
	if err != nil {
		return fmt.Errorf("the session started in %s, and cannot go on there: %w; "+
			"put it back, or choose another session from 'exarch runs'", dir, err)
	}
	s.Place = place
	return nil
}

// chooseSession finds the session that the user named, or else the project's newest that can be resumed.
func (s *Setup) chooseSession() (record.Entry, error) {
	sessions := s.Place.Sessions()
	if s.ResumeID != "" {
		entry, err := sessions.FindIn(s.Place.Project, s.ResumeID)
		if err == nil && isGone(entry.Project) {
			err = fmt.Errorf("the session %s belongs to %s, which is gone; if that has moved, run this in its new "+
				"folder: %s", entry.ID, entry.Project, followCommand(entry.Project))
		}
		if err == nil && entry.Project != s.Place.Project {
			owner := cmp.Or(entry.Project, "no project")
			err = fmt.Errorf("the session %s belongs to %s; resume it from there", entry.ID, owner)
		}
		if err == nil && entry.Purpose == event.PurposeTask && s.Task == nil {
			err = fmt.Errorf("%s is a background task; go on with 'exarch attach' or 'exarch send'", entry.ID)
		}
		return entry, err
	}

	entries, err := sessions.List()
	if err != nil {
		return record.Entry{}, err
	}
	for _, entry := range entries {
		// A record in a newer format is chosen too, so that the user learns why it cannot be opened.
		isRecord := entry.Err == nil || entry.Format > 0
		isOwnWork := entry.Project == s.Place.Project && entry.Purpose == ""
		if isRecord && isOwnWork && (s.Branch || !entry.Running()) {
			return entry, entry.Err
		}
	}
	return record.Entry{}, errors.New(
		"this project has no session to resume that is not running; 'exarch runs' lists them")
}
