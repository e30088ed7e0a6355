package tui

import (
	"slices"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/exarch-go/exarch/internal/tui/editor"
)

// reactionTime is how long after an unrequested dialog appears a key cannot have been meant for it.
const reactionTime = 350 * time.Millisecond

// wordPause is how long a key must stand alone before it is known not to be the start of a word.
const wordPause = 500 * time.Millisecond

// dialogStack has the open dialogs. Only the top one is shown, and it gets the keys.
type dialogStack struct {
	background *background
	// draft is the prompt's editor, which keeps the keys if a dialog interrupts the user's typing.
	draft   *editor.Editor
	dialogs []*dialog
	// putOff has the questions that still wait, but that the user has set aside.
	putOff []*dialog
	// topSince is when the top dialog appeared.
	topSince time.Time
	// held is the key of a lasting choice, until wordPause has passed. It is nil otherwise.
	held *tea.KeyPressMsg
}

func (s *dialogStack) isEmpty() bool { return len(s.dialogs) == 0 }

// top returns nil if no dialog is open.
func (s *dialogStack) top() *dialog {
	if s.isEmpty() {
		return nil
	}
	return s.dialogs[len(s.dialogs)-1]
}

func (s *dialogStack) push(d *dialog) {
	d.updateMatches()
	s.held = nil
	s.dialogs = append(s.dialogs, d)
	s.topSince = time.Now()
}

// remove closes a dialog, if it is still open. One that it covered appears anew.
func (s *dialogStack) remove(d *dialog) {
	s.held = nil
	isIt := func(other *dialog) bool { return other == d }
	s.dialogs = slices.DeleteFunc(s.dialogs, isIt)
	s.putOff = slices.DeleteFunc(s.putOff, isIt)
	s.topSince = time.Now()
}

// bringBack shows the questions that were put off.
func (s *dialogStack) bringBack() {
	for _, d := range s.putOff {
		s.push(d)
	}
	s.putOff = nil
}

// finish closes the top dialog, and then does what the user chose, which may be nil.
func (s *dialogStack) finish(action func()) {
	s.remove(s.top())
	if action != nil {
		action()
	}
}

// draftHasKeys reports whether the top dialog came over a draft, which keeps the keys until an arrow is pressed.
func (s *dialogStack) draftHasKeys() bool { return s.top().unrequested && s.draft.Draft() != "" }

func (s *dialogStack) handleKey(key tea.KeyPressMsg, windowHeight int) {
	d := s.top()
	if held := s.held; held != nil {
		s.held = nil
		if key.Text != "" {
			// It was the start of a word.
			s.draft.Insert(held.Text)
			d.current = 0
		}
	}

	pageRows := max(windowHeight/2, 1)
	isTooSoon := d.unrequested && time.Since(s.topSince) < reactionTime

	switch name := key.String(); {
	case name == "ctrl+c" && d.onLeave != nil:
		s.finish(d.onLeave)
	case name == "esc", name == "ctrl+c":
		s.finish(d.onCancel)
	case isTooSoon && !s.draftHasKeys():
		// The key is dropped.
	case name == "pgup":
		d.scroll -= pageRows
	case name == "pgdown":
		d.scroll += pageRows
	case !s.draftHasKeys():
		s.handleAnswerKey(d, key)
	case name == "up", name == "down":
		d.unrequested = false
	default:
		s.draft.Type(name, key.Text)
	}
}

// handleAnswerKey handles a key that is meant for the dialog.
func (s *dialogStack) handleAnswerKey(d *dialog, key tea.KeyPressMsg) {
	switch name := key.String(); name {
	case "up", "ctrl+p", "shift+tab":
		d.moveCurrent(-1)
	case "down", "ctrl+n", "tab", "ctrl+r":
		d.moveCurrent(1)
	case "enter":
		s.handleEnter(d)
	default:
		if d.takesText() {
			d.input.Type(name, key.Text)
			d.updateMatches()
		} else {
			s.handleLetter(d, key)
		}
	}
}

// handleLetter answers a dialog that takes no text. If the dialog came unrequested,
// the user may be typing a prompt instead, and then that goes to the draft.
func (s *dialogStack) handleLetter(d *dialog, key tea.KeyPressMsg) {
	index := d.indexOfKey(strings.ToLower(key.String()))
	switch {
	case index < 0 && d.unrequested:
		s.draft.Insert(key.Text)
	case index < 0:
		// The key means nothing here.
	case d.choices[index].lasting && d.unrequested:
		d.current = index
		s.hold(&key, d.choices[index].onChoose)
	default:
		s.finish(d.choices[index].onChoose)
	}
}

// hold answers the top dialog after wordPause, unless another key or dialog comes first.
func (s *dialogStack) hold(key *tea.KeyPressMsg, answer func()) {
	s.held = key
	finishIfStillHeld := func() {
		if s.held == key {
			s.finish(answer)
		}
	}
	time.AfterFunc(wordPause, func() { s.background.post(finishIfStillHeld) })
}

func (s *dialogStack) handleEnter(d *dialog) {
	if len(d.matches) > 0 {
		s.finish(d.matches[d.current].onChoose)
		return
	}
	text := strings.TrimSpace(d.input.Text())
	if d.onText != nil && (text != "" || d.takesEmpty) {
		s.finish(func() { d.onText(text) })
	}
}
