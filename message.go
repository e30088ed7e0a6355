package exarch

import (
	"github.com/exarch-go/exarch/internal/session"
)

// A Message is what the user says to the agent, with what they attach.
// Whatever is attached is redacted, and marked so that the model takes it for data.
//
//	Text      string     // the user's words
//	Files     []string   // paths, of text or of images, that are read under the grant
//	Skill     string     // names a skill or a command whose instructions go with the message
//	Documents []Document // texts that the caller already has, such as an editor's unsaved buffer
//	Images    [][]byte   // the contents of PNG, JPEG, GIF or WebP files
//	Input     io.Reader  // data such as a program's piped input; it may be nil
//
// A Text that starts with /NAME names one too, and the rest of it is the arguments.
// A path that names no file is ignored, and a file that is long or binary is left for the model to look at.
// Of a long Input, the model is shown both ends and told where the rest is saved.
type Message = session.Message

// A Document is a text to attach. It has two strings, Name and Text.
type Document = session.Document

// A MessageError says that something could not be attached, so nothing was sent.
type MessageError = session.MessageError

// IsImage reports whether a file of this name would be attached as an image.
func IsImage(name string) bool { return session.IsImage(name) }
