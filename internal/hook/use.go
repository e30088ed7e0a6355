package hook

import (
	"crypto/rand"
	"encoding/json"
	"io"
	"maps"
	"strings"

	"github.com/exarch-go/exarch/sandbox/world"
)

// The tools of Claude Code's that hooks are shown. A tool of an MCP server has the name of its function.
const (
	toolBash  = "Bash"
	toolRead  = "Read"
	toolEdit  = "Edit"
	toolWrite = "Write"
	toolFetch = "WebFetch"
)

// Tools lists the names under which hooks see effects, but for those of MCP servers.
func Tools() []string { return []string{toolBash, toolRead, toolEdit, toolWrite, toolFetch} }

// maxContent is how much of a file's content, or of a program's input, a hook is shown.
const maxContent = 4 << 20

// A Use is one effect of a ral program, as the call of one of Claude Code's tools.
type Use struct {
	Tool  string
	Input map[string]any
	// Effect is the same thing as the user is told of it.
	Effect world.Effect
	Dir    string // a program's working directory

	id   string
	argv []string // of a program
}

func newUse(tool string, effect world.Effect, input map[string]any) Use {
	return Use{Tool: tool, Input: input, Effect: effect, id: "use_" + rand.Text()}
}

// Fetch is the use of getting a web page.
func Fetch(address string) Use {
	effect := world.Effect{Kind: world.Connect, Target: address}
	return newUse(toolFetch, effect, map[string]any{"url": address, "prompt": ""})
}

// Call is the use of an MCP server's tool, by its function's name.
func Call(function string, effect world.Effect, arguments json.RawMessage) Use {
	input := map[string]any{}
	decoder := json.NewDecoder(strings.NewReader(string(arguments)))
	decoder.UseNumber() // so that a long id keeps its digits
	decoder.Decode(&input)
	return newUse(function, effect, input)
}

func programUse(argv []string, cmd world.Command) Use {
	line := commandLine(argv)
	effect := world.Effect{Kind: world.Exec, Target: line}
	use := newUse(toolBash, effect, bashInput(line+hereDocument(cmd.Stdin)))
	use.Dir = cmd.Dir
	use.argv = argv
	return use
}

func bashInput(command string) map[string]any {
	return map[string]any{"command": command, "description": ""}
}

// hereDocument shows the input that the program's own text gives a command, as bash would have it. It consumes none.
func hereDocument(stdin io.Reader) string {
	literal, ok := stdin.(*strings.Reader)
	if !ok || literal.Len() == 0 {
		return ""
	}
	unread := io.NewSectionReader(literal, literal.Size()-int64(literal.Len()), maxContent)
	text, _ := io.ReadAll(unread)
	return " <<'EOF'\n" + strings.TrimSuffix(string(text), "\n") + "\nEOF"
}

func fileUse(tool, path string, input map[string]any) Use {
	effect := world.Effect{Kind: world.Write, Target: path}
	if tool == toolRead {
		effect.Kind = world.Read
	}
	input["file_path"] = path
	return newUse(tool, effect, input)
}

func writeUse(path, content string) Use {
	return fileUse(toolWrite, path, map[string]any{"content": content})
}

func editUse(path, old, new string) Use {
	return fileUse(toolEdit, path, map[string]any{"old_string": old, "new_string": new, "replace_all": false})
}

// file is the path that the use is about, or "".
func (u Use) file() string {
	if u.Effect.Kind == world.Read || u.Effect.Kind == world.Write {
		return u.Effect.Target
	}
	return ""
}

// at returns the same use of a file, under another path.
func (u Use) at(path string) Use {
	u.Effect.Target = path
	u.Input = maps.Clone(u.Input)
	u.Input["file_path"] = path
	return u
}

// changedLines returns the whole lines in which two texts differ, such that
// replacing the first occurrence of old in before gives after.
func changedLines(before, after string) (old, new string) {
	shorter := min(len(before), len(after))
	start := 0
	for start < shorter && before[start] == after[start] {
		start++
	}
	start = strings.LastIndexByte(before[:start], '\n') + 1

	common := 0
	for common < shorter-start && before[len(before)-1-common] == after[len(after)-1-common] {
		common++
	}
	_, rest, _ := strings.Cut(before[len(before)-common:], "\n")
	oldEnd := len(before) - len(rest)
	newEnd := len(after) - len(rest)

	// Earlier lines are taken in, twice as much each time, until the place is the first of its kind.
	for step := 1; start > 0 && strings.Index(before, before[start:oldEnd]) != start; step *= 2 {
		start = strings.LastIndexByte(before[:max(0, start-step)], '\n') + 1
	}
	return before[start:oldEnd], after[start:newEnd]
}

// sidesOf returns the lines of a unified diff as they were, and as they are.
func sidesOf(diff string) (old, new string) {
	var before, after strings.Builder
	for line := range strings.Lines(diff) {
		if line[0] == '-' || line[0] == ' ' {
			before.WriteString(line[1:])
		}
		if line[0] == '+' || line[0] == ' ' {
			after.WriteString(line[1:])
		}
	}
	return before.String(), after.String()
}
