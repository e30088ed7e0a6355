package record

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/internal/secret"
)

const token = "Zx81kQ-77aaB-0011x"

// lateGate learns the token only when it is first used.
func lateGate() *Gate {
	redactor := new(secret.Redactor)
	return NewGate(redactor, func() { redactor.Add("TOKEN", token) })
}

func TestTheGateRedactsEveryTextAndAltersNothing(t *testing.T) {
	for _, body := range []event.Body{
		&event.Run{Verify: []string{token}},
		&event.Sandbox{Summary: token, Gaps: []string{token}},
		&event.Epoch{System: token, Summary: token, Words: token},
		&event.Prompt{Text: token, Words: token, Attachments: []event.Attachment{{Name: token}}},
		&event.Result{Text: token, Workers: []string{token}},
		&event.Change{Path: token, Diff: token},
		&event.Todo{Items: []event.Item{{Text: token}}},
		&event.Decision{Target: token, Rule: token, Flag: event.Flag{Value: token}},
		&event.Verdict{Verify: event.Verify{Command: token}, Output: token},
		&event.End{Result: token, Error: token, Verification: event.Verification{Commands: []string{token}}},
		&event.Unknown{"nested": map[string]any{token: []any{token}}},
	} {
		before, _ := json.Marshal(body)
		redacted, _ := json.Marshal(lateGate().Body(body))
		after, _ := json.Marshal(body)
		if want := strings.ReplaceAll(string(before), token, "[redacted:TOKEN]"); string(redacted) != want {
			t.Errorf("got %s, want %s", redacted, want)
		}
		if string(after) != string(before) {
			t.Errorf("the caller's %T became %s", body, after)
		}
	}

	err := lateGate().Error(fmt.Errorf("%s: %w", token, fs.ErrNotExist))
	if strings.Contains(err.Error(), token) || !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("got %v", err)
	}
}

func TestReadersFollowAtTheirOwnPace(t *testing.T) {
	log, err := Create(filepath.Join(t.TempDir(), "s"), event.Session{}, lateGate())
	if err != nil {
		t.Fatal(err)
	}
	log.Append(event.Root, &event.Task{})
	behind := log.Follow(1)
	ahead := log.Follow(3)
	draft := log.Draft(event.Root)
	draft.Add("it is "+token[:5], false)
	midway := log.Follow(2)
	draft.Add(token[5:], false)
	draft.Flush()
	message := &event.Message{Parts: []event.Part{{Kind: event.TextPart, Text: token, Native: token}}}
	log.Append(event.Root, &event.Reply{Message: message})
	log.Append(event.Root, &event.End{})
	log.Close()

	read := func(reader *Reader) (seen []string) {
		for {
			e, err := reader.Next(t.Context())
			if err == io.EOF {
				return seen
			}
			switch data := e.Data.(type) {
			case *event.Draft:
				seen = append(seen, data.Text)
			case *event.Reply:
				seen = append(seen, data.Message.Text()+data.Message.Parts[0].Native)
			default:
				seen = append(seen, e.Type)
			}
		}
	}
	want := []string{"task", "it is ", "[redacted:TOKEN]", "[redacted:TOKEN]", "end"}
	if got := read(behind); !reflect.DeepEqual(got, want) {
		t.Errorf("from the second event: %q", got)
	}
	if got := read(midway); !reflect.DeepEqual(got, want[1:]) {
		t.Errorf("from the middle of the reply: %q", got)
	}
	if got := read(log.Follow(2)); !reflect.DeepEqual(got, want[3:]) {
		t.Errorf("once the reply is whole: %q", got)
	}
	if got := read(ahead); !reflect.DeepEqual(got, []string{"end"}) {
		t.Errorf("from the fourth event: %q", got)
	}
	if stored := log.Events()[2].Data.(*event.Reply); stored.Message.Text() != token {
		t.Errorf("the stored reply became %q", stored.Message.Text())
	}
}
