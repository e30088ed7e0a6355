package scripted

import (
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/exarch-go/exarch/event"
)

func (r *Request) addMessage(role event.Role, parts ...event.Part) {
	r.Messages = append(r.Messages, &event.Message{Role: role, Parts: parts})
}

func textPart(text string) event.Part { return event.Part{Kind: event.TextPart, Text: text} }

func callPart(id, name, arguments string) event.Part {
	return event.Part{Kind: event.CallPart, ID: id, Name: name, Arguments: arguments}
}

// imagePart decodes an image from base64, and checks that it is of its media type.
func imagePart(mediaType, encoded string) (event.Part, error) {
	image, err := base64.StdEncoding.DecodeString(encoded)
	if err != nil || http.DetectContentType(image) != mediaType {
		return event.Part{}, errors.New("the image is not of its media type")
	}
	return event.Part{Kind: event.ImagePart, MediaType: mediaType, Data: image}, nil
}

// sign makes a signature that only the same inputs give again.
func sign(inputs ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(inputs, "\x00")))
	return base64.StdEncoding.EncodeToString(sum[:])
}

func isPlainName(name string) bool {
	const allowed = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-"
	const longest = 64
	return name != "" && len(name) <= longest && strings.Trim(name, allowed) == ""
}

// checkConversation holds a request to what every protocol demands.
func checkConversation(req Request) error {
	if req.Model == "" || len(req.Messages) == 0 || req.Messages[0].Role != event.User {
		return errors.New("a request needs a model, and a conversation that the user starts")
	}
	for _, name := range req.Tools {
		if !isPlainName(name) {
			return fmt.Errorf("%q is not a tool's name", name)
		}
	}
	if err := checkCalls(req.Messages); err != nil {
		return err
	}
	if req.Messages[len(req.Messages)-1].Role != event.User {
		return errors.New("the conversation must end with the user's turn")
	}
	return nil
}

// checkCalls demands that each call is answered, before anything else is said.
func checkCalls(messages []*event.Message) error {
	var unanswered []string
	for _, m := range messages {
		for i, p := range m.Parts {
			if p.Kind == event.ResultPart {
				at := slices.Index(unanswered, p.ID)
				if at < 0 {
					return fmt.Errorf("the result %q answers no call", p.ID)
				}
				unanswered = slices.Delete(unanswered, at, at+1)
				continue
			}

			continuesReply := m.Role != event.User && i > 0
			if len(unanswered) > 0 && !continuesReply {
				return fmt.Errorf("the call %q must be followed by its result", unanswered[0])
			}
			if p.Kind == event.CallPart {
				if !p.Complete() {
					return fmt.Errorf("the arguments of %q are not a JSON object", p.ID)
				}
				unanswered = append(unanswered, p.ID)
			}
		}
	}
	if len(unanswered) > 0 {
		return fmt.Errorf("the call %q has no result", unanswered[0])
	}
	return nil
}
