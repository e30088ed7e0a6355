package exarch

import (
	"io"

	"github.com/exarch-go/exarch/internal/session"
)

// A Message is what the user says to the agent, with what they attach.
// Whatever is attached is redacted, and marked so that the model takes it for data.
type Message struct {
	Text string
	// Files are paths, of text or of images, that are read under the grant. One that names no file
	// is ignored, and one that is long or binary is left for the model to look at.
	Files []string
	// Skill names a skill whose instructions go with the message.
	Skill string
	// Documents are texts that the caller already has, such as an editor's unsaved buffer.
	Documents []Document
	// Images are the contents of PNG, JPEG, GIF or WebP files.
	Images [][]byte
	// Input is data such as a program's piped input. Of a long one, the model is
	// shown both ends and told where the rest is saved. It may be nil.
	Input io.Reader
}

// A Document is a named text to attach.
type Document struct {
	Name string
	Text string
}

// A MessageError says that something could not be attached, so nothing was sent.
type MessageError = session.MessageError

// IsImage reports whether a file of this name would be attached as an image.
func IsImage(name string) bool { return session.IsImage(name) }

func (m Message) forSession() session.Message {
	converted := session.Message{Text: m.Text, Files: m.Files, Skill: m.Skill, Images: m.Images, Input: m.Input}
	for _, document := range m.Documents {
		converted.Documents = append(converted.Documents, session.Document(document))
	}
	return converted
}
