// Package macro fills in the text of a command or a skill, as Claude Code and Codex do: with its arguments, and with
// what its shell snippets print.
//
// The snippets are found first, so no argument can add one. A snippet gets the arguments as the shell's own parameters,
// so none is ever read as code.
package macro

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/exarch-go/exarch/internal/lazy"
	"github.com/exarch-go/exarch/internal/markdown"
)

var (
	inlineSnippet = lazy.Regexp("(?:^|\\s)(!`([^`\n]+)`)")
	placeholder   = lazy.Regexp(`(\\*)(\$\$|\$ARGUMENTS\[\d{1,3}\]|\$\d{1,3}\b|\$\{\w+\}|\$[A-Za-z_]\w*)`)
	// dollarZero is not on a line of awk, nor part of a price.
	dollarZero = lazy.Regexp(`(?:^|[^\\])\$0(?:[^.\d]|\.\D|\.?$)`)
	// quotedParameter would be left as it is by a shell.
	quotedParameter = lazy.Regexp(`'(\$ARGUMENTS|\$\d|\$\{\d+\})'`)
	indexed         = lazy.Regexp(`\$ARGUMENTS\[(\d{1,3})\]`)
)

// A Template is a text with placeholders and snippets.
type Template struct {
	Text string
	// Names are those of the first arguments, for $name.
	Names []string
	// Variables are for ${NAME}, and for the environment of snippets.
	Variables map[string]string
	// DoubledDollars says that $$ stands for $, as it does for Codex.
	DoubledDollars bool
}

// A Snippet is a script whose output takes its place.
type Snippet struct {
	Script string
	// Parameters are the shell's, from $0 on. Env has more variables, as NAME=value.
	Parameters, Env []string
}

// A piece is prose, or else a snippet's script.
type piece struct {
	text      string
	isSnippet bool
}

func (t Template) pieces() (pieces []piece) {
	for block := range markdown.Blocks(t.Text) {
		if block.Info == "!" {
			pieces = append(pieces, piece{text: block.Code, isSnippet: true}, piece{text: "\n"})
			continue
		}
		done := 0
		for _, match := range inlineSnippet().FindAllStringSubmatchIndex(block.Text, -1) {
			script := block.Text[match[4]:match[5]]
			pieces = append(pieces, piece{text: block.Text[done:match[2]]}, piece{text: script, isSnippet: true})
			done = match[3]
		}
		pieces = append(pieces, piece{text: block.Text[done:]})
	}
	return pieces
}

// HasSnippets reports whether filling the template in would run anything.
func (t Template) HasSnippets() bool {
	return slices.ContainsFunc(t.pieces(), func(p piece) bool { return p.isSnippet })
}

// Fill returns the text with the arguments, and with what run gives for each snippet.
// Prose is the same without the snippets.
func (t Template) Fill(arguments string, run func(Snippet) string) (text, prose string) {
	f := t.newFilling(arguments)
	var all, own strings.Builder
	for _, p := range t.pieces() {
		if p.isSnippet {
			all.WriteString(run(f.snippet(p.text)))
			continue
		}
		filled := placeholder().ReplaceAllStringFunc(p.text, f.replace)
		all.WriteString(filled)
		own.WriteString(filled)
	}
	return all.String(), own.String()
}

// A filling is a template with its arguments.
type filling struct {
	Template
	words []string
	// first is the number of the first argument.
	first int
	named map[string]string
}

// newFilling counts from $1, unless the text has a $0. Claude Code has counted in both ways, and files of both abound.
func (t Template) newFilling(arguments string) *filling {
	f := &filling{Template: t, words: splitWords(arguments), first: 1, named: map[string]string{}}
	for line := range strings.SplitSeq(t.Text, "\n") {
		if dollarZero().MatchString(line) && !strings.Contains(line, "awk") && !strings.Contains(line, "name \"$0") {
			f.first = 0
		}
	}
	for _, word := range f.words {
		name, value, ok := strings.Cut(word, "=")
		if ok && name != "" && name == strings.ToUpper(name) && strings.Contains(t.Text, "$"+name) {
			f.named[name] = value
		}
	}
	for i, name := range t.Names {
		f.named[name] = ""
		if i < len(f.words) {
			f.named[name] = f.words[i]
		}
	}
	f.named["ARGUMENTS"] = arguments
	return f
}

// replace returns what a placeholder stands for, with any backslashes before it. One with no value stays as it is.
func (f *filling) replace(match string) string {
	token := strings.TrimLeft(match, `\`)
	backslashes := match[:len(match)-len(token)]
	name := strings.Trim(token[1:], "{}")
	if value, ok := f.Variables[name]; ok {
		return backslashes + value
	}
	if token == "$$" && f.DoubledDollars {
		return backslashes + "$"
	}

	value, isKnown := f.named[name]
	index, isIndexed := f.indexOf(name)
	if backslashes == `\` && (isKnown || isIndexed) {
		return token
	}
	if isIndexed && index >= 0 && index < len(f.words) {
		return backslashes + f.words[index]
	}
	if isKnown {
		return backslashes + value
	}
	return match
}

// indexOf returns which word a name such as 1 or ARGUMENTS[0] stands for.
func (f *filling) indexOf(name string) (index int, ok bool) {
	if digits, isIndexed := strings.CutPrefix(name, "ARGUMENTS["); isIndexed {
		index, err := strconv.Atoi(strings.TrimSuffix(digits, "]"))
		return index, err == nil
	}
	number, err := strconv.Atoi(name)
	return number - f.first, err == nil
}

func (f *filling) snippet(script string) Snippet {
	script = indexed().ReplaceAllStringFunc(script, func(match string) string {
		index, _ := f.indexOf(match[1:])
		return fmt.Sprintf("${%d}", index+f.first)
	})
	s := Snippet{Script: quotedParameter().ReplaceAllString(script, `"$1"`), Parameters: f.words}
	if f.first == 1 || len(f.words) == 0 {
		s.Parameters = append([]string{""}, f.words...)
	}
	for _, variables := range []map[string]string{f.named, f.Variables} {
		for _, name := range slices.Sorted(maps.Keys(variables)) {
			s.Env = append(s.Env, name+"="+variables[name])
		}
	}
	return s
}

// splitWords splits at spaces that are not in quotes. A quote within a word, as in "don't", is part of it.
func splitWords(text string) (words []string) {
	closing := map[rune]string{'"': `"`, '\'': "'", '“': "”", '‘': "’"}
	for {
		text = strings.TrimSpace(text)
		if text == "" {
			return words
		}
		word := text
		rest := ""
		for at, r := range text {
			if unicode.IsSpace(r) {
				word, rest = text[:at], text[at:]
				break
			}
			if closing[r] == "" || (at > 0 && text[at-1] != '=') {
				continue
			}
			if quoted, after, ok := strings.Cut(text[at+len(string(r)):], closing[r]); ok {
				word, rest = text[:at]+quoted, after
				break
			}
		}
		words = append(words, word)
		text = rest
	}
}
