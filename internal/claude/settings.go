// Package claude reads Claude Code's settings files and permission rules. It says what they mean, and applies none.
package claude

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/internal/textfile"
)

const (
	maxSettings = 4 << 20
	localName   = "settings.local.json"
)

// Settings is one settings file.
type Settings struct {
	Path string
	// Root is the directory whose .claude folder holds the file. It is empty for the user's own.
	Root string
	// Allow, Ask and Deny are the permission rules as written. See [ParseRule].
	Allow, Ask, Deny []string
	// Sandboxed are the paths that its sandbox denies, written as deny rules.
	Sandboxed []string
	// Keys has every top-level key, such as "hooks", as plain JSON.
	Keys map[string]json.RawMessage
}

// ProjectFiles lists the settings files that count in dir, from the project's root down. None need exist.
func ProjectFiles(project, dir string) (files []string) {
	if project == "" {
		return nil
	}
	if dir != project && grant.Within(dir, project) {
		files = ProjectFiles(project, filepath.Dir(dir))
	} else {
		dir = project
	}
	folder := filepath.Join(dir, ".claude")
	return append(files, filepath.Join(folder, "settings.json"), filepath.Join(folder, localName))
}

// Load reads those that exist of the user's settings, in userDir, and of the [ProjectFiles].
func Load(userDir, project, dir string) (all []Settings, err error) {
	files := ProjectFiles(project, dir)
	var own []string
	if userDir != "" {
		own = []string{filepath.Join(userDir, "settings.json"), filepath.Join(userDir, localName)}
	}
	for _, path := range slices.Concat(own, files) {
		settings, err := Read(path)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			return nil, err
		}
		if !slices.Contains(own, path) {
			settings.Root = filepath.Dir(filepath.Dir(path))
		}
		all = append(all, settings)
	}
	local, err := localOfMain(project, files)
	return append(all, local...), err
}

// localOfMain reads for a linked work tree the local settings of its main one, which git does not check out.
// They apply as if they were in the linked one.
func localOfMain(project string, files []string) (all []Settings, err error) {
	if project == "" {
		return nil, nil
	}
	main := grant.MainWorkTree(project, "")
	for _, path := range files {
		if main == "" || filepath.Base(path) != localName {
			continue
		}
		settings, err := Read(main + path[len(project):])
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			return nil, err
		}
		settings.Root = filepath.Dir(filepath.Dir(path))
		all = append(all, settings)
	}
	return all, nil
}

// Read reads one settings file. If there is none, the error is [fs.ErrNotExist].
func Read(path string) (Settings, error) {
	settings := Settings{Path: path}
	if err := ReadJSON(path, &settings.Keys); err != nil {
		return settings, err
	}
	return withRules(settings)
}

// Parse is [Read] for a file's content.
func Parse(path string, data []byte) (Settings, error) {
	settings := Settings{Path: path}
	if err := DecodeJSON(textfile.DecodeLossy(data), &settings.Keys); err != nil {
		return settings, err
	}
	return withRules(settings)
}

// IsSettings reports whether a path is named as a settings file is.
func IsSettings(path string) bool {
	return slices.Contains([]string{"settings.json", localName}, filepath.Base(path))
}

// withRules fills in the rules from the keys.
func withRules(settings Settings) (Settings, error) {
	path := settings.Path
	var permissions struct{ Allow, Ask, Deny ruleList }
	if raw := settings.Keys["permissions"]; raw != nil && json.Unmarshal(raw, &permissions) != nil {
		return settings, fmt.Errorf(`%s: "permissions" must hold lists of rules, as in {"deny": ["Read(.env)"]}`, path)
	}
	settings.Allow = permissions.Allow
	settings.Ask = permissions.Ask
	settings.Deny = permissions.Deny
	var err error
	settings.Sandboxed, err = sandboxDenials(settings)
	return settings, err
}

// A ruleList may also be written as one rule with no brackets.
type ruleList []string

func (l *ruleList) UnmarshalJSON(data []byte) error {
	var one string
	if json.Unmarshal(data, &one) == nil {
		*l = SplitRules(one)
		return nil
	}
	return json.Unmarshal(data, (*[]string)(l))
}

// ReadJSON decodes a JSON object that a person may have edited: in any encoding with a byte order mark, with comments
// and with trailing commas. A blank file is an empty object. Its errors quote nothing from the file.
func ReadJSON(path string, into any) error {
	info, err := os.Stat(path)
	if errors.Is(err, syscall.ENOTDIR) {
		return fs.ErrNotExist
	}
	if err != nil {
		return err
	}
	if !info.Mode().IsRegular() || info.Size() > maxSettings {
		return fmt.Errorf("%s must be a regular file of at most 4 MiB", path)
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	text, err := textfile.Decode(data)
	if err != nil {
		return fmt.Errorf("%s %w", path, err)
	}
	if err := DecodeJSON(text, into); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

// DecodeJSON is [ReadJSON] for a text.
func DecodeJSON(text string, into any) error {
	plain := plainJSON(strings.ReplaceAll(text, "\r", "\n"))
	if strings.TrimSpace(plain) == "" {
		return nil
	}
	err := json.Unmarshal([]byte(plain), into)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		at := max(0, int(syntax.Offset)-1)
		line := 1 + strings.Count(plain[:at], "\n")
		if strings.IndexAny(plain[at:], "“”„‘’") == 0 {
			return fmt.Errorf(`line %d has a curly quote; JSON needs the straight one, "`, line)
		}
		return fmt.Errorf("line %d is not JSON; look for a missing comma, quote or bracket there or just before", line)
	}
	if clash, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		line := 1 + strings.Count(plain[:clash.Offset], "\n")
		kind, _, _ := strings.Cut(clash.Value, " ")
		return fmt.Errorf("line %d has a JSON %s where none belongs", line, kind)
	}
	return err
}

// plainJSON blanks out comments, trailing commas and pasted no-break spaces. Every byte keeps its offset.
func plainJSON(text string) string {
	out := []byte(text)
	comma := -1 // the last one, while nothing but blanks has followed it
	for i := 0; i < len(text); {
		rest := text[i:]
		if size := ignorable(rest); size > 0 {
			for j := i; j < i+size; j++ {
				if out[j] != '\n' {
					out[j] = ' '
				}
			}
			i += size
			continue
		}
		if comma >= 0 && (rest[0] == ']' || rest[0] == '}') {
			out[comma] = ' '
		}
		comma = -1
		if rest[0] == ',' {
			comma = i
		}
		i += tokenSize(rest)
	}
	return string(out)
}

// ignorable returns the size of the blank or the comment that a text starts with, or 0.
func ignorable(text string) int {
	const noBreakSpace = "\u00a0"
	switch {
	case strings.HasPrefix(text, "//"):
		comment, _, _ := strings.Cut(text, "\n")
		return len(comment)
	case strings.HasPrefix(text, "/*"):
		comment, _, _ := strings.Cut(text[len("/*"):], "*/")
		return min(len(text), len("/*")+len(comment)+len("*/"))
	case strings.HasPrefix(text, noBreakSpace):
		return len(noBreakSpace)
	case strings.ContainsRune(" \t\r\n", rune(text[0])):
		return 1
	}
	return 0
}

// tokenSize returns the size of the string that a text starts with, or else 1.
func tokenSize(text string) int {
	if text[0] != '"' {
		return 1
	}
	for i := 1; i < len(text); i++ {
		if text[i] == '\\' {
			i++
		} else if text[i] == '"' {
			return i + 1
		}
	}
	return len(text)
}
