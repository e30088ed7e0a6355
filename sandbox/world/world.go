// Package world declares the one interface through which ral, and every
// function offered in it, reaches files and programs.
package world

import (
	"context"
	"io"
	"io/fs"
	"net/http"
	"os"

	"github.com/exarch-go/exarch/grant"
)

// A World is files and programs as one grant shows them. Paths are absolute.
// A refusal is a *Denial. A World is safe for concurrent use.
type World interface {
	// Open opens a file or a directory for reading.
	Open(ctx context.Context, path string) (*os.File, error)
	// Create opens a file for writing, following symbolic links.
	Create(ctx context.Context, path string, mode WriteMode) (Draft, error)
	Stat(path string) (fs.FileInfo, error)
	Lstat(path string) (fs.FileInfo, error)
	Readlink(path string) (string, error)
	// RealPath resolves every symbolic link in a path that exists.
	RealPath(path string) (string, error)
	// Mkdir makes one directory.
	Mkdir(ctx context.Context, path string, perm fs.FileMode) error
	// RemoveAll removes a file or a tree, without following symbolic links.
	RemoveAll(ctx context.Context, path string) error
	// TempDir is a directory for temporary files.
	TempDir() string

	// Permits reports why an effect would be refused, without having it or asking anyone.
	Permits(effect Effect) error
	// Use gets permission for an effect that the caller has itself, such as a call to an MCP tool.
	Use(ctx context.Context, effect Effect) error
	// Announce tells of the effects that a program is known to have before it
	// starts, so that the user is asked about them together. A refusal
	// surfaces when the effect is tried, not here.
	Announce(ctx context.Context, effects []Effect)

	// Run starts a program and waits for it. When ctx ends, the program and
	// its descendants are killed. The error is for a program that did not start:
	// ErrNotFound, a *Denial, or what the system said.
	Run(ctx context.Context, cmd Command) (Exit, error)
	// Detach starts a program that outlives the session, and returns its process id.
	Detach(ctx context.Context, cmd Command) (int, error)

	// Transport makes HTTP requests under the grant. Questions about hosts are asked with ctx.
	Transport(ctx context.Context) http.RoundTripper

	// Narrow returns this world under one more layer, whose `cwd is dir.
	Narrow(layer grant.Spec, dir string) (World, error)
}

// WriteMode says what becomes of a file's present content.
type WriteMode int

// The ways to write a file.
const (
	// Replace leaves the file untouched until Commit, and keeps its mode, group
	// and links. Anything but a regular file is streamed to.
	Replace WriteMode = iota
	// Truncate empties the file and writes to it directly.
	Truncate
	// Append writes after the file's present content.
	Append
)

// A Draft is a file being written. Exactly one of Commit and Abort ends it.
type Draft interface {
	// File is where to write. Programs are handed its descriptor.
	File() *os.File
	Commit(ctx context.Context) error
	// Abort reports whether what was written was discarded.
	Abort() (discarded bool)
}

// The statuses that sh and ral give a program that does not start.
const (
	StatusCannotRun = 126
	StatusNotFound  = 127
)

// DidNotStart reports whether a status is one of those.
func DidNotStart(status int) bool { return status == StatusCannotRun || status == StatusNotFound }

// A TextDraft is a Draft of a file that has line endings or an encoding to keep to. A World need not make any.
type TextDraft interface {
	Draft
	// WriteText writes whole characters of UTF-8 in the file's form, or refuses to. File takes bytes as they are.
	WriteText(ctx context.Context, text string) error
	// Remark is for after Commit. It is "", or words for the writer that follow the file's name.
	Remark() string
}

// An InputNoter is a World that wants to hear of each file that `<` has opened. A World need not be one.
type InputNoter interface {
	NoteInput(path string)
}

// An Excluder is a World that can tell quickly which of a directory's entries may not be read. A World need not be one.
type Excluder interface {
	// Excludes returns the denial that reading an entry of dir would meet, or nil.
	Excludes(dir string, entry fs.DirEntry) error
}

// Excludes asks a world about an entry, if it is an [Excluder]. Listings leave out such entries.
func Excludes(w World, dir string, entry fs.DirEntry) error {
	if excluder, ok := w.(Excluder); ok {
		return excluder.Excludes(dir, entry)
	}
	return nil
}

// An Effect is one use of authority.
type Effect struct {
	Kind EffectKind `json:"kind"`
	// Target is an absolute path, a program as it was written, host:port, an MCP server/tool,
	// a remote's address, a ref or a command line.
	Target string `json:"target"`
}

// EffectKind sorts effects by the part of a grant that judges them.
type EffectKind = grant.Kind

// The kinds of effect, so that callers need not import package grant.
const (
	Read    = grant.Read
	Write   = grant.Write
	Exec    = grant.Exec
	Chdir   = grant.Chdir
	Connect = grant.Connect
	Call    = grant.Call
	Fetch   = grant.Fetch
	Push    = grant.Push
	Outside = grant.Outside
	Tool    = grant.Tool
)

// A Command is a program to start.
type Command struct {
	// Argv[0] is a path, relative to Dir, if it has a slash. Otherwise it is
	// looked up in the PATH of Env.
	Argv []string
	Dir  string
	Env  []string // KEY=value, complete

	// A nil stream is the null device. An *os.File is handed over as it is.
	// Anything else is copied, until shortly after the program exits, and
	// through one pipe when Stdout and Stderr are the same writer.
	Stdin          io.Reader
	Stdout, Stderr io.Writer

	// NoSurvivors ends what the program leaves running, where no sandbox would at the session's end.
	NoSurvivors bool
	// ByShell says that a ral program wrote the command. Only then do rules about arguments bind it.
	ByShell bool
	// Pipe is set if the command is in a pipeline, for the rules about those.
	Pipe grant.Pipe
}

// Exit is how a program ended.
type Exit struct {
	Code   int // 128 plus the signal, if one ended it
	Signal int
	// Notes explain, for the model, what the kernel or the proxy refused the program.
	Notes []string
}
