package workspace

import (
	"context"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/exarch-go/exarch/internal/state"
	"github.com/exarch-go/exarch/internal/textfile"
)

const (
	// maxInstructions bounds the AGENTS.md files of a prompt, together, and those of each deeper directory.
	maxInstructions = 32 << 10
	// maxProse is how much of an instruction file or a note is decoded.
	maxProse = 1 << 20
)

// decodeProse returns the text of a file that a person wrote, however their editor saved it.
func decodeProse(content []byte) string {
	content = content[:min(len(content), maxProse)]
	return strings.TrimSpace(textfile.DecodeLossy(content))
}

// readOwnText reads one of the user's files in exarch's own directories, which no grant covers.
func readOwnText(path string) (text string, ok bool) {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return "", false
	}
	f, err := os.Open(path)
	if err != nil {
		return "", false
	}
	defer f.Close()
	content, _ := io.ReadAll(io.LimitReader(f, maxProse))
	return decodeProse(content), true
}

// An instructionText joins instruction files into one text, each under a heading.
type instructionText struct {
	ws       *Workspace
	text     strings.Builder
	room     int             // bytes that may still be added
	seen     map[string]bool // by content, since one file is often a link to another
	warnings []string
}

func (ws *Workspace) newInstructionText() *instructionText {
	return &instructionText{ws: ws, room: maxInstructions, seen: map[string]bool{}}
}

func (t *instructionText) add(name, text string) {
	if text == "" || t.seen[text] {
		return
	}
	t.seen[text] = true
	text = t.ws.opts.Redact(text)
	if len(text) > t.room {
		cut := fmt.Sprintf("%s is cut short, since instruction files may have %d KiB in all", name, maxInstructions>>10)
		t.warnings = append(t.warnings, cut)
		text = strings.ToValidUTF8(text[:t.room], "") + "\n(" + cut + "; view it for the rest)"
	}
	t.room = max(0, t.room-len(text))
	fmt.Fprintf(&t.text, "\n## %s\n%s\n", name, text)
}

// addDir adds the instruction files of a directory in the project. CLAUDE.md counts only where there is no other.
func (t *instructionText) addDir(ctx context.Context, dir string) {
	found := false
	for _, name := range []string{"AGENTS.md", ".exarch/AGENTS.md", ".larb/AGENTS.md"} {
		if t.addFile(ctx, path.Join(dir, name)) {
			found = true
		}
	}
	if !found {
		t.addFile(ctx, path.Join(dir, "CLAUDE.md"))
	}
}

// addFile reads through the grant, because a repository's AGENTS.md can be a link to anything.
func (t *instructionText) addFile(ctx context.Context, rel string) (exists bool) {
	w := t.ws.opts.World
	file := t.ws.absolute(rel)
	if !state.Exists(file) {
		return false
	}
	if !readable(w, file) {
		t.warnings = append(t.warnings, rel+" is not loaded, since the grant does not allow reading it")
		return true
	}
	content, err := readFile(ctx, w, file, rel)
	if err != nil {
		t.warnings = append(t.warnings, "not loaded: "+err.Error())
		return true
	}
	t.add(rel, decodeProse(content))
	return true
}

// dirsDownTo lists the directories from the project's root, which is ".", down to one in it.
func dirsDownTo(dir string) []string {
	if dir == "." {
		return []string{dir}
	}
	return append(dirsDownTo(path.Dir(dir)), dir)
}

// Instructions gathers the user's AGENTS.md, and the project's from its root down
// to dir. The warnings are for the user.
func (ws *Workspace) Instructions(ctx context.Context, dir string) (text string, warnings []string) {
	all := ws.newInstructionText()
	if ws.opts.Config != "" {
		own, _ := readOwnText(filepath.Join(ws.opts.Config, "AGENTS.md"))
		all.add("The user's own AGENTS.md", own)
	}
	if ws.opts.Project != "" {
		rel, inProject := ws.relative(dir)
		if !inProject {
			rel = "."
		}
		for _, dir := range dirsDownTo(rel) {
			ws.promptDirs.Store(dir, true)
			all.addDir(ctx, dir)
		}
	}
	return all.text.String(), all.warnings
}

// findInstructions queues the instructions of the directories above a file that the agent has not had yet.
func (s *CallState) findInstructions(ctx context.Context, file string) {
	rel, inProject := s.ws.relative(filepath.Clean(file))
	if !inProject {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	found := s.ws.newInstructionText()
	rules := s.ws.ignoreRules()
	for _, dir := range dirsDownTo(path.Dir(rel)) {
		if _, inPrompt := s.ws.promptDirs.Load(dir); inPrompt || s.instructedDirs[dir] {
			continue
		}
		s.instructedDirs[dir] = true
		// An ignored directory is a dependency, whose instructions are addressed to its own authors.
		if dir == "." || !rules.Ignores(dir, true) {
			found.addDir(ctx, dir)
		}
	}
	if found.text.Len() > 0 {
		s.instructions = append(s.instructions, found.text.String())
	}
}

// TakeInstructions returns the instruction files that calls have come upon since it was last called.
func (s *CallState) TakeInstructions() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	text := strings.Join(s.instructions, "")
	s.instructions = nil
	return text
}

// ForgetInstructions has deeper directories' instructions given again, as when they have been summarised away.
func (s *CallState) ForgetInstructions() {
	s.mu.Lock()
	defer s.mu.Unlock()
	clear(s.instructedDirs)
}
