package importer

// This file deals with ${NAME} and ${NAME:-default} in a server's definition.
// A variable's value is never written into the config, unless it is a harmless part of an address.

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/exarch-go/exarch/internal/lazy"
	"github.com/exarch-go/exarch/internal/secret"
)

var variable = lazy.Regexp(`\$\{(?:env:)?([A-Za-z_][A-Za-z0-9_]*)(?::-([^}]*))?\}`)

func isVariableName(name string) bool {
	only, _ := onlyVariable("${" + name + "}")
	return only == name
}

// onlyVariable returns the variable that is all of a text, and its default. The name is "" for any other text.
func onlyVariable(text string) (name, fallback string) {
	if match := variable().FindStringSubmatch(text); match != nil && match[0] == text {
		return match[1], match[2]
	}
	return "", ""
}

// fillPlaces replaces the variables that stand for home and for the project.
func (s *survey) fillPlaces(from source, text string) string {
	return variable().ReplaceAllStringFunc(text, func(written string) string {
		switch name, _ := onlyVariable(written); name {
		case "HOME":
			return s.Dirs.Home
		case "CLAUDE_PROJECT_DIR", "PWD", "workspaceFolder":
			// At the start of an argument this is the project, or the copy of it that a task works in.
			if strings.HasPrefix(text, written) || from.project == "" {
				return "."
			}
			return from.project
		}
		return written
	})
}

func (s *survey) takeAddress(found *server, address string, headers map[string]scalar) (err error) {
	found.URL = variable().ReplaceAllStringFunc(address, func(written string) string {
		name, fallback := onlyVariable(written)
		text := cmp.Or(s.Getenv(name), fallback)
		if text == "" || secret.IsCredential(name, text) {
			err = fmt.Errorf("its address needs %s, which is not set or is a secret; add it by hand", name)
		}
		return text
	})
	found.Headers = map[string]string{}
	if found.HeaderVars == nil {
		found.HeaderVars = map[string]string{}
	}
	for header, written := range headers {
		text := string(written)
		token, isBearer := strings.CutPrefix(text, "Bearer ")
		name, _ := onlyVariable(token)
		switch {
		case !variable().MatchString(text):
			found.Headers[header] = text
		case name != "" && isBearer && strings.EqualFold(header, "Authorization"):
			found.TokenVar = name
		case name != "" && !isBearer:
			found.HeaderVars[header] = name
		default:
			return fmt.Errorf("its header %s mixes text with a variable; "+
				"put all of it in one, and name that under `header-env`", header)
		}
	}
	return err
}

// shellWord quotes a text for sh, but for its variables, which it returns too.
func shellWord(text string) (word string, names []string) {
	literal := func(piece string) string {
		if piece == "" {
			return ""
		}
		return "'" + strings.ReplaceAll(piece, "'", `'\''`) + "'"
	}
	rest := text
	for _, match := range variable().FindAllStringSubmatch(text, -1) {
		before, after, _ := strings.Cut(rest, match[0])
		fallback := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "$", `\$`, "`", "\\`").Replace(match[2])
		word += literal(before) + `"${` + match[1] + ":-" + fallback + `}"`
		names = append(names, match[1])
		rest = after
	}
	return cmp.Or(word+literal(rest), "''"), names
}
