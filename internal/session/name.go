package session

import (
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/exarch-go/exarch/internal/record"
)

// Newest stands for the project's newest session, and so cannot be a name.
const Newest = "newest"

// NameOf makes one word of what the user typed as a session's name, so that it needs no quotes after --resume.
func NameOf(typed string) (string, error) {
	const maxLength = 64
	name := strings.Join(strings.Fields(typed), "-")
	isOdd := func(r rune) bool {
		return !unicode.In(r, unicode.Letter, unicode.Mark, unicode.Digit) && !strings.ContainsRune("._-/", r)
	}
	switch {
	case name == "" || name[0] == '-' || strings.ContainsFunc(name, isOdd):
		return "", fmt.Errorf("%q cannot name a session; use letters, digits and . _ - /, and no - at the start", typed)
	case utf8.RuneCountInString(name) > maxLength:
		return "", fmt.Errorf("a session's name may have at most %d characters", maxLength)
	case strings.EqualFold(name, Newest):
		return "", fmt.Errorf("%q stands for the newest session; choose another name", Newest)
	}
	return name, nil
}

// Rename gives the session a name by which it can be resumed.
func (s *Session) Rename(typed string) error {
	name, err := NameOf(typed)
	if err != nil {
		return err
	}
	if s.setup.Gate.Text(name) != name {
		return errors.New("that name holds a secret; choose another")
	}
	if err := record.SetName(s.recordDir(), name); err != nil {
		return fmt.Errorf("cannot save the session's name: %w", err)
	}
	s.reporter().notef("this session is named %s", name)
	return nil
}
