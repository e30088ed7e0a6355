package importer

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/exarch-go/exarch/internal/claude"
	"github.com/exarch-go/exarch/internal/textfile"
	"github.com/exarch-go/exarch/internal/trust"
)

// maxOwnFile is generous because Claude Code has kept every prompt in the file that has its servers.
const maxOwnFile = 256 << 20

// An object is a JSON object whose values are read one by one, so that a mistake in one costs only that one.
type object map[string]json.RawMessage

// text returns a file's text. It follows no link out of a repository.
func (s *survey) text(from source) (string, error) {
	var data []byte
	info, err := os.Stat(from.path)
	switch {
	case err != nil:
	case from.isRepository:
		rel, _ := filepath.Rel(s.Project, from.path)
		data, err = trust.ReadFile(s.Project, rel)
	case !info.Mode().IsRegular() || info.Size() > maxOwnFile:
		err = fmt.Errorf("it must be a regular file of at most %d MiB", maxOwnFile>>20)
	default:
		data, err = os.ReadFile(from.path)
	}
	if err != nil {
		return "", err
	}
	text, err := textfile.Decode(data)
	if err != nil {
		return "", fmt.Errorf("it %w", err)
	}
	return text, nil
}

func (s *survey) readJSON(from source, into any) error {
	text, err := s.text(from)
	if err != nil {
		return err
	}
	return claude.DecodeJSON(text, into)
}

// decode reads one value, and reports whether it could. If there is one that it cannot read, that is an omission.
func (s *survey) decode(from source, what string, raw json.RawMessage, into any) bool {
	if raw == nil {
		return false
	}
	err := json.Unmarshal(raw, into)
	if err == nil {
		return true
	}
	why := "it does not have the documented form"
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && wrong.Field != "" {
		why = fmt.Sprintf("its `%s` does not have the documented form", wrong.Field)
	}
	s.omit(from, what, why)
	return false
}

// A scalar is text that may have been written as a number or a truth value.
type scalar string

func (s *scalar) UnmarshalJSON(data []byte) error {
	isText := data[0] == '"' || data[0] == '{' || data[0] == '[' || data[0] == 'n'
	if isText {
		return json.Unmarshal(data, (*string)(s))
	}
	*s = scalar(data)
	return nil
}

// seconds is a number that may have been written in quotes.
type seconds float64

func (s *seconds) UnmarshalJSON(data []byte) error {
	var number json.Number
	err := json.Unmarshal(data, &number)
	value, _ := number.Float64()
	*s = seconds(value)
	return err
}
