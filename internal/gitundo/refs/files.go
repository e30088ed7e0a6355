package refs

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/exarch-go/exarch/internal/gitundo/gitdir"
)

// packedFile lists refs, a line each. A ref's own file, which is called loose, overrides it.
const packedFile = "packed-refs"

func (f Format) readFiles(source Source) (State, error) {
	// Git packs a ref before it removes the loose file, so reading in this order misses none.
	loose := map[string]string{}
	for _, name := range source.Names {
		if name != Head && !(strings.HasPrefix(name, "refs/") && IsName(name)) {
			continue
		}
		value, err := f.readLoose(source.Read, name)
		if err != nil {
			return State{}, err
		}
		loose[name] = value
	}
	packed, err := orEmpty(source.Read(packedFile))
	if err != nil {
		return State{}, err
	}
	values := f.parsePacked(packed)
	for name, value := range loose {
		if value != "" {
			values[name] = value
		}
	}
	log := func(name string) ([]LogEntry, error) { return f.readLog(source.Read, name) }
	return State{Values: values, Log: log}, nil
}

func (f Format) readLoose(read func(string) ([]byte, error), name string) (string, error) {
	content, err := read(name)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	if err != nil {
		return "", err
	}
	return f.ParseLoose(string(content)), nil
}

// ParseLoose returns the value of a ref from the text of its own file.
func (f Format) ParseLoose(text string) string {
	text = strings.TrimSpace(text)
	if target, ok := strings.CutPrefix(text, "ref:"); ok && IsName(strings.TrimSpace(target)) {
		return Symbolic + strings.TrimSpace(target)
	}
	// Git passes over whatever follows an id and a space.
	if words := strings.Fields(text); len(words) > 0 && f.IsID(words[0]) {
		return strings.ToLower(words[0])
	}
	return Broken
}

// parsePackedLine gives the ref on a line. The name is "" for the heading, and for a line that says what the tag
// above leads to.
func (f Format) parsePackedLine(line string) (name, value string) {
	line, isWhole := strings.CutSuffix(line, "\n")
	id, name, _ := strings.Cut(line, " ")
	peeled, isPeeled := strings.CutPrefix(line, "^")
	switch {
	case isWhole && f.IsID(id) && strings.HasPrefix(name, "refs/") && IsName(name):
		return name, strings.ToLower(id)
	case isWhole && (strings.HasPrefix(line, "# pack-refs with:") || (isPeeled && f.IsID(peeled))):
		return "", ""
	}
	return Damage, Broken
}

func (f Format) parsePacked(content []byte) map[string]string {
	values := map[string]string{}
	for line := range strings.Lines(string(content)) {
		if name, value := f.parsePackedLine(line); name != "" {
			values[name] = value
		}
	}
	return values
}

// withoutPacked returns the content of the packed file, less some refs.
func (f Format) withoutPacked(content []byte, dropped map[string]bool) []byte {
	var rest []byte
	dropping := false
	for line := range strings.Lines(string(content)) {
		if name, _ := f.parsePackedLine(line); name != "" {
			dropping = dropped[name]
		}
		if !dropping {
			rest = append(rest, line...)
		}
	}
	return rest
}

func (f Format) readLog(read func(string) ([]byte, error), name string) ([]LogEntry, error) {
	content, err := orEmpty(read("logs/" + name))
	var log []LogEntry
	for line := range strings.Lines(string(content)) {
		if entry, ok := f.parseLogLine(line); ok {
			log = append(log, entry)
		}
	}
	return log, err
}

// parseLogLine reads "OLD NEW Name <email> TIME ZONE", and after a tab the message.
func (f Format) parseLogLine(line string) (LogEntry, bool) {
	_, rest, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
	id, rest, _ := strings.Cut(rest, " ")
	name, rest, _ := strings.Cut(rest, "<")
	email, rest, _ := strings.Cut(rest, "> ")
	rest, message, _ := strings.Cut(rest, "\t")
	timeText, zoneText, _ := strings.Cut(rest, " ")
	seconds, timeErr := strconv.ParseInt(timeText, 10, 64)
	zone, zoneErr := strconv.Atoi(zoneText)
	entry := LogEntry{
		ID:      id,
		Name:    Bytes(strings.TrimSuffix(name, " ")),
		Email:   Bytes(email),
		Time:    seconds,
		Zone:    zone,
		Message: Bytes(message),
	}
	return entry, f.IsID(id) && timeErr == nil && zoneErr == nil
}

// A fileWriter changes loose and packed refs while it holds the lock on the packed ones.
type fileWriter struct {
	Format
	dir    gitdir.Dir
	packed map[string]string
}

func (f Format) writeFiles(dir gitdir.Dir, updates []Update, failures map[string]error) error {
	unlock, err := dir.Lock(packedFile)
	if err != nil {
		return err
	}
	defer unlock()
	content, err := orEmpty(dir.Read(packedFile))
	if err != nil {
		return err
	}
	writer := fileWriter{Format: f, dir: dir, packed: f.parsePacked(content)}

	// Deletions go first, since one may clear the way for a directory of refs.
	writer.deleteAll(content, updates, failures)
	for _, update := range updates {
		if update.New == "" {
			continue
		}
		if err := writer.set(update); err != nil {
			failures[update.Name] = err
		}
	}
	// Git does not recognise a repository without this directory.
	return dir.MakeDir("refs")
}

// lock locks a ref that is as the update expects.
func (w fileWriter) lock(update Update) (unlock func(), err error) {
	if update.Name == Damage {
		return func() {}, nil
	}
	unlock, err = w.dir.Lock(update.Name)
	if err != nil {
		return nil, err
	}
	value, err := w.readLoose(w.dir.Read, update.Name)
	if value == "" {
		value = w.packed[update.Name]
	}
	if err == nil {
		err = update.check(value, func(name string) ([]LogEntry, error) { return w.readLog(w.dir.Read, name) })
	}
	if err != nil {
		unlock()
		return nil, err
	}
	return unlock, nil
}

func (w fileWriter) deleteAll(packed []byte, updates []Update, failures map[string]error) {
	unlocks := map[string]func(){}
	dropped := map[string]bool{}
	for _, update := range updates {
		if update.New != "" {
			continue
		}
		unlock, err := w.lock(update)
		if err != nil {
			failures[update.Name] = err
			continue
		}
		unlocks[update.Name] = unlock
		dropped[update.Name] = true
	}

	// The packed value goes first, or it would show when the loose one had gone.
	var packedErr error
	if rest := w.withoutPacked(packed, dropped); len(rest) != len(packed) {
		packedErr = w.dir.Write(packedFile, rest)
	}
	for name, unlock := range unlocks {
		err := packedErr
		if err == nil && name != Damage {
			err = w.removeLoose(name)
		}
		if err != nil {
			failures[name] = err
		}
		unlock()
	}
	for name := range unlocks {
		w.pruneAbove("", name)
		w.pruneAbove("logs/", name)
	}
}

func (w fileWriter) removeLoose(name string) error {
	for _, file := range []string{"logs/" + name, name} {
		if info, err := w.dir.Stat(file); err != nil || info.IsDir() {
			continue
		}
		if err := w.dir.Remove(file); err != nil {
			return err
		}
	}
	return nil
}

// pruneAbove removes the directories that a ref has left empty, but not those such as refs/heads.
func (w fileWriter) pruneAbove(prefix, name string) {
	for dir := path.Dir(name); strings.Count(dir, "/") > 1; dir = path.Dir(dir) {
		if info, err := w.dir.Stat(prefix + dir); err != nil || !info.IsDir() || w.dir.Remove(prefix+dir) != nil {
			return
		}
	}
}

// DropStrayLogs removes what it can of the logs of branches that do not exist.
func (f Format) DropStrayLogs(dir gitdir.Dir, now State) {
	if f.Reftable {
		return
	}
	writer := fileWriter{Format: f, dir: dir}
	dir.Walk("logs/refs/heads", func(file string, _ fs.FileMode) {
		name := strings.TrimPrefix(file, "logs/")
		if !IsName(name) || now.Values[name] != "" {
			return
		}
		// Git may be making the branch, or have just made it, or the branch may be a link.
		_, lockErr := dir.Stat(name + ".lock")
		info, err := dir.Stat(name)
		isAbsent := gitdir.IsAbsent(err) || (err == nil && info.IsDir())
		if lockErr != nil && isAbsent {
			dir.Remove(file)
			writer.pruneAbove("logs/", name)
		}
	})
}

func (w fileWriter) set(update Update) error {
	unlock, err := w.lock(update)
	if err != nil {
		return err
	}
	defer unlock()
	// Only the stash needs its log. Any other ref is worth having without.
	if err := w.writeLog(update); err != nil && update.ReplaceLog {
		return err
	}
	if update.New == update.Old {
		return nil
	}
	return w.dir.Write(update.Name, []byte(update.New+"\n"))
}

func (w fileWriter) writeLog(update Update) error {
	if len(update.Log) == 0 && !update.ReplaceLog {
		return nil
	}
	file := "logs/" + update.Name
	var content []byte
	if !update.ReplaceLog {
		old, err := orEmpty(w.dir.Read(file))
		if err != nil {
			return err
		}
		content = slices.Clip(old[:bytes.LastIndexByte(old, '\n')+1])
	}
	previous := cmp.Or(update.LogFrom, w.noID())
	for _, entry := range update.Log {
		content = fmt.Appendf(content, "%s %s %s <%s> ", previous, entry.ID, entry.Name, entry.Email)
		content = fmt.Appendf(content, "%d %+05d\t%s\n", entry.Time, entry.Zone, entry.Message)
		previous = entry.ID
	}
	return w.dir.Write(file, content)
}
