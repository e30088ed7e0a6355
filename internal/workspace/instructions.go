package workspace

import (
	"context"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// maxInstructions bounds the AGENTS.md files of a prompt, together, and those of each deeper directory.
const maxInstructions = 32 << 10

// typedText reads text however an editor saved it. A stray byte is no reason to lose the rest.
func typedText(r io.Reader) string {
	text, _ := io.ReadAll(transform.NewReader(io.LimitReader(r, 1<<20), unicode.BOMOverride(transform.Nop)))
	return strings.TrimSpace(strings.ReplaceAll(strings.ToValidUTF8(string(text), "\uFFFD"), "\r\n", "\n"))
}

// readOwnText reads one of the user's files in exarch's own directories, which no grant covers.
func readOwnText(name string) (text string, ok bool) {
	if info, err := os.Stat(name); err != nil || !info.Mode().IsRegular() {
		return "", false
	}
	f, err := os.Open(name)
	if err != nil {
		return "", false
	}
	defer f.Close()
	return typedText(f), true
}

// A briefing gathers instruction files.
type briefing struct {
	ws       *Workspace
	text     strings.Builder
	room     int
	seen     map[string]bool // by content, since one file is often a link to another
	warnings []string
}

func (ws *Workspace) newBriefing() *briefing {
	return &briefing{ws: ws, room: maxInstructions, seen: map[string]bool{"": true}}
}

func (b *briefing) add(name, text string) {
	if b.seen[text] {
		return
	}
	b.seen[text] = true
	text = b.ws.opts.Redact(text)
	if len(text) > b.room {
		cut := fmt.Sprintf("%s is cut short, since instruction files may have %d KiB in all", name, maxInstructions>>10)
		b.warnings = append(b.warnings, cut)
		text = strings.ToValidUTF8(text[:b.room], "") + "\n(" + cut + "; view it for the rest)"
	}
	b.room = max(0, b.room-len(text))
	fmt.Fprintf(&b.text, "\n## %s\n%s\n", name, text)
}

// addDir reads through the grant: a repository's AGENTS.md can be a link to anything.
func (b *briefing) addDir(ctx context.Context, dir string) {
	w, found := b.ws.opts.World, false
	for _, name := range []string{"AGENTS.md", ".exarch/AGENTS.md", ".larb/AGENTS.md", "CLAUDE.md"} {
		rel := path.Join(dir, name)
		file := filepath.Join(b.ws.opts.Project, rel)
		if name == "CLAUDE.md" && found || !exists(file) {
			continue
		}
		found = true
		if !readable(w, file) {
			b.warnings = append(b.warnings, rel+" is not loaded, since the grant does not allow reading it")
			continue
		}
		content, err := readFile(ctx, w, file, rel)
		if err != nil {
			b.warnings = append(b.warnings, "not loaded: "+err.Error())
		}
		b.add(rel, typedText(strings.NewReader(string(content))))
	}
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
	b := ws.newBriefing()
	if own, ok := readOwnText(filepath.Join(ws.opts.Config, "AGENTS.md")); ok && ws.opts.Config != "" {
		b.add("The user's own AGENTS.md", own)
	}
	if ws.opts.Project != "" {
		rel, ok := ws.inProject(dir)
		if !ok {
			rel = "."
		}
		for _, dir := range dirsDownTo(rel) {
			ws.briefed.Store(dir, true)
			b.addDir(ctx, dir)
		}
	}
	return b.text.String(), b.warnings
}

// visited picks up the instructions of the directories above a file that the agent has not had yet.
func (d *Desk) visited(ctx context.Context, file string) {
	if d.ws == nil || d == d.ws.alone {
		return
	}
	rel, ok := d.ws.inProject(filepath.Clean(file))
	if !ok {
		return
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	b := d.ws.newBriefing()
	ignored := sync.OnceValue(d.ws.ignored)
	for _, dir := range dirsDownTo(path.Dir(rel)) {
		if _, inPrompt := d.ws.briefed.Load(dir); inPrompt || d.instructed[dir] {
			continue
		}
		// Those of a dependency are addressed to its own authors.
		d.instructed[dir] = true
		if dir == "." || !ignored()(dir, true) {
			b.addDir(ctx, dir)
		}
	}
	if b.text.Len() > 0 {
		d.instructions = append(d.instructions, b.text.String())
	}
}

// TakeInstructions returns the instruction files that calls have come upon since it was last called.
func (d *Desk) TakeInstructions() string {
	d.mu.Lock()
	defer d.mu.Unlock()
	text := strings.Join(d.instructions, "")
	d.instructions = nil
	return text
}

// ForgetInstructions has deeper directories' instructions given again, as when they have been summarised away.
func (d *Desk) ForgetInstructions() {
	d.mu.Lock()
	defer d.mu.Unlock()
	clear(d.instructed)
}
