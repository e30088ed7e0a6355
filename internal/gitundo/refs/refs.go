// Package refs reads and changes git's refs and their logs, whether they are kept in files or in reftables.
package refs

import (
	"crypto/sha1"
	"crypto/sha256"
	"errors"
	"io/fs"
	"slices"
	"strconv"
	"strings"

	"github.com/exarch-go/exarch/internal/gitfile"
	"github.com/exarch-go/exarch/internal/gitundo/gitdir"
)

// A ref's value is an object's id in hexadecimal, "" if there is no such ref, or one of these.
const (
	// Symbolic starts the value of a ref that names another.
	Symbolic = "ref: "
	// Broken is the value of a ref whose file makes no sense.
	Broken = "broken"
)

// Names with a meaning of their own.
const (
	Head  = "HEAD"
	Stash = "refs/stash"
	// Damage is Broken while part of a file of many refs cannot be read. Deleting it drops that part.
	Damage = "the damaged list of refs"
)

// ErrMoved says that a ref did not have the value that an Update expected.
var ErrMoved = errors.New("it has been changed since")

// Bytes is a string that git allows any bytes in. JSON would replace those that are not UTF-8, so they are escaped.
type Bytes string

// MarshalText escapes b as Go does.
func (b Bytes) MarshalText() ([]byte, error) {
	quoted := strconv.Quote(string(b))
	return []byte(quoted[1 : len(quoted)-1]), nil
}

// UnmarshalText reads what MarshalText wrote.
func (b *Bytes) UnmarshalText(text []byte) error {
	plain, err := strconv.Unquote(`"` + string(text) + `"`)
	*b = Bytes(plain)
	return err
}

// A LogEntry records that a ref took a value.
type LogEntry struct {
	ID      string `json:"id"`
	Name    Bytes  `json:"name"`
	Email   Bytes  `json:"email"`
	Time    int64  `json:"time"` // seconds since 1970
	Zone    int    `json:"zone"` // as git writes it: -130 is an hour and a half west
	Message Bytes  `json:"message"`
}

// A Format says how a repository keeps its refs.
type Format struct {
	Reftable bool
	IDSize   int // in bytes
}

// FormatOf returns the format that a repository's config declares.
func FormatOf(config []gitfile.Entry) Format {
	format := Format{IDSize: sha1.Size}
	for _, entry := range config {
		if entry.Key() == "extensions.objectformat" && entry.Value == "sha256" {
			format.IDSize = sha256.Size
		}
		if entry.Key() == "extensions.refstorage" && entry.Value == "reftable" {
			format.Reftable = true
		}
	}
	return format
}

// IsID reports whether a value names an object.
func (f Format) IsID(value string) bool {
	isHex := strings.Trim(value, "0123456789abcdefABCDEF") == ""
	return len(value) == 2*f.IDSize && isHex && strings.Trim(value, "0") != ""
}

// IsValue reports whether a ref can be given a value.
func (f Format) IsValue(value string) bool {
	target, isSymbolic := strings.CutPrefix(value, Symbolic)
	return value == "" || f.IsID(value) || (isSymbolic && IsName(target))
}

// OnlyIDs returns the values that name objects, sorted and each once.
func (f Format) OnlyIDs(values []string) []string {
	ids := slices.DeleteFunc(slices.Clone(values), func(value string) bool { return !f.IsID(value) })
	slices.Sort(ids)
	return slices.Compact(ids)
}

// noID is what a log has in place of an id when the ref did not exist.
func (f Format) noID() string { return strings.Repeat("00", f.IDSize) }

// A Source gives the files of a git directory, now or as they once were.
type Source struct {
	Names []string
	// Read returns fs.ErrNotExist for a file that is not there.
	Read func(name string) ([]byte, error)
}

// orEmpty makes a missing file an empty one.
func orEmpty(content []byte, err error) ([]byte, error) {
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return content, err
}

// Detect returns the format of the refs in source. Its IDSize is 0 if they do not show it.
func Detect(source Source) Format {
	format := Format{Reftable: slices.Contains(source.Names, TableList)}
	if head, _ := source.Read(Head); string(head) != tableHead {
		format.Reftable = false
	}
	for _, size := range []int{sha1.Size, sha256.Size} {
		format.IDSize = size
		state, _ := format.Read(source)
		for _, value := range state.Values {
			if format.IsID(value) || (format.Reftable && state.Values[Damage] == "") {
				return format
			}
		}
	}
	format.IDSize = 0
	return format
}

// A State is the refs of one git directory at one moment.
type State struct {
	Values map[string]string
	// Log returns a ref's log, oldest first.
	Log func(name string) ([]LogEntry, error)
}

// Read returns the refs in source. Those whose names git would refuse are passed over.
func (f Format) Read(source Source) (State, error) {
	if f.Reftable {
		stack, err := f.readStack(source.Read)
		return State{Values: stack.values, Log: stack.log}, err
	}
	return f.readFiles(source)
}

// An Update moves a ref, provided that it still has the value Old.
type Update struct {
	Name, Old, New string
	// Peeled is what New leads to, if it is an annotated tag.
	Peeled string
	// Log is added to the ref's log. A deleted ref loses its log.
	Log []LogEntry
	// LogFrom is the id that the first of Log starts from, if any.
	LogFrom string
	// ReplaceLog makes Log the whole of the log, provided that it is still OldLog.
	ReplaceLog bool
	OldLog     []LogEntry
}

// check says whether an update may go ahead, given the ref's value under its lock.
func (u Update) check(value string, readLog func(name string) ([]LogEntry, error)) error {
	if value != u.Old {
		return ErrMoved
	}
	if !u.ReplaceLog {
		return nil
	}
	log, err := readLog(u.Name)
	if err == nil && !slices.Equal(log, u.OldLog) {
		return ErrMoved
	}
	return err
}

// Write makes the updates that it can, and returns the reason for each of the others by its name.
// After an interruption every ref has its old value or its new one.
func (f Format) Write(dir gitdir.Dir, updates []Update) map[string]error {
	failures := map[string]error{}
	if len(updates) == 0 {
		return failures
	}
	write := f.writeFiles
	if f.Reftable {
		write = f.writeTable
	}
	if err := write(dir, updates, failures); err != nil {
		for _, update := range updates {
			failures[update.Name] = err
		}
	}
	return failures
}

// IsName reports whether git allows a ref's name. No such name leads out of the directory of refs.
func IsName(name string) bool {
	if !strings.HasPrefix(name, "refs/") {
		return name != "" && strings.Trim(name, "ABCDEFGHIJKLMNOPQRSTUVWXYZ_") == ""
	}
	for piece := range strings.SplitSeq(name, "/") {
		if piece == "" || piece[0] == '.' || strings.HasSuffix(piece, ".lock") {
			return false
		}
	}
	isForbidden := func(r rune) bool { return r <= ' ' || strings.ContainsRune("~^:?*[\\\x7f", r) }
	if strings.ContainsFunc(name, isForbidden) || strings.HasSuffix(name, ".") {
		return false
	}
	return !strings.Contains(name, "..") && !strings.Contains(name, "@{")
}
