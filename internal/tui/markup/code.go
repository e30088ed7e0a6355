// Package markup lays out markdown, source code and diffs.
package markup

import (
	"embed"
	"go/scanner"
	"go/token"
	"path"
	"regexp"
	"strings"
	"sync"

	"github.com/alecthomas/chroma/v2"

	"github.com/exarch-go/exarch/internal/paint"
)

// Chroma's own, under its licence. Its package of lexers would add 18 ms to every start.
//
//go:embed lexers/*.xml
var lexerFiles embed.FS

// lexerName finds a lexer by a language's name or a file's extension.
func lexerName(language string) string {
	switch language {
	case "py", "pyi":
		return "python"
	case "js", "jsx", "mjs", "cjs":
		return "javascript"
	case "ts", "tsx":
		return "typescript"
	case "rs":
		return "rust"
	case "h":
		return "c"
	case "c++", "cc", "cxx", "hpp":
		return "cpp"
	case "cs", "c#":
		return "csharp"
	case "rb":
		return "ruby"
	case "sh", "shell", "zsh":
		return "bash"
	case "yml":
		return "yaml"
	case "golang":
		return "go"
	}
	return language
}

// Lexing by regular expressions is slow, and longer code is shown plain.
const maxHighlighted = 16 << 10

// lexers caches each language's, since loading one takes milliseconds.
var lexers sync.Map

// Highlight colours source code. A language that it does not know stays plain.
func Highlight(language, source string) paint.Line {
	plain := paint.Line{paint.Plain.Of(source)}
	name := lexerName(strings.ToLower(language))
	switch {
	case len(source) > maxHighlighted || strings.Contains(source, "\r"):
		return plain
	case name == "go":
		return highlightGo(source)
	case name == "ral":
		return highlightRal(source)
	}
	lexer, known := lexers.Load(name)
	if !known {
		loaded, err := chroma.NewXMLLexer(lexerFiles, "lexers/"+name+".xml")
		if err != nil {
			return plain
		}
		lexer, _ = lexers.LoadOrStore(name, loaded)
	}
	tokens, err := lexer.(chroma.Lexer).Tokenise(nil, source)
	if err != nil {
		return plain
	}
	// A lexer only chooses colours. If it drops or adds text, as a final newline, the source wins.
	var line paint.Line
	for t := tokens(); t != chroma.EOF && strings.HasPrefix(source, t.Value); t = tokens() {
		line = append(line, inkOf(t.Type).Of(t.Value))
		source = source[len(t.Value):]
	}
	return append(line, paint.Plain.Of(source))
}

func inkOf(t chroma.TokenType) paint.Ink {
	switch {
	case t.InCategory(chroma.Comment):
		return paint.Faint
	case t.InCategory(chroma.Keyword), t == chroma.OperatorWord:
		return paint.Keyword
	case t.InSubCategory(chroma.LiteralString):
		return paint.Literal
	case t.InSubCategory(chroma.LiteralNumber):
		return paint.Number
	case t == chroma.NameFunction, t == chroma.NameClass, t == chroma.NameTag, t == chroma.NameBuiltin, t == chroma.NameVariable:
		return paint.Name
	}
	return paint.Plain
}

func highlightGo(source string) (line paint.Line) {
	var s scanner.Scanner
	file := token.NewFileSet().AddFile("", -1, len(source))
	s.Init(file, []byte(source), nil, scanner.ScanComments)
	done := 0
	for pos, t, text := s.Scan(); t != token.EOF; pos, t, text = s.Scan() {
		at := file.Offset(pos)
		ink := paint.Plain
		switch {
		case at < done || !strings.HasPrefix(source[at:], text):
		case t.IsKeyword():
			ink = paint.Keyword
		case t == token.COMMENT:
			ink = paint.Faint
		case t == token.STRING, t == token.CHAR:
			ink = paint.Literal
		case t == token.IDENT && strings.HasPrefix(source[at+len(text):], "("):
			ink = paint.Name
		case t == token.INT, t == token.FLOAT, t == token.IMAG:
			ink = paint.Number
		}
		if ink != paint.Plain {
			line = append(line, paint.Plain.Of(source[done:at]), ink.Of(text))
			done = at + len(text)
		}
	}
	return append(line, paint.Plain.Of(source[done:]))
}

var ralToken = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`##'(?s:.*?)'##|#'(?s:.*?)'#|'[^']*'|"(?:[^"\\]|\\(?s:.))*"|#.*|[$` + "`" + `]?[\w][\w./#-]*`)
})

func highlightRal(source string) (line paint.Line) {
	done := 0
	for _, at := range ralToken().FindAllStringIndex(source, -1) {
		text, ink := source[at[0]:at[1]], paint.Plain
		switch first := strings.TrimLeft(text, "#") + " "; {
		case first[0] == '\'' || text[0] == '"':
			ink = paint.Literal
		case text[0] == '#':
			ink = paint.Faint
		case text[0] == '$':
			ink = paint.Name
		case text[0] == '`' || strings.Trim(text, "0123456789.") == "":
			ink = paint.Number
		case strings.Contains(" let if else elsif case for while return try within grant spawn await ", " "+text+" "):
			ink = paint.Keyword
		}
		line = append(line, paint.Plain.Of(source[done:at[0]]), ink.Of(text))
		done = at[1]
	}
	return append(line, paint.Plain.Of(source[done:]))
}

// Code lays out highlighted source.
func Code(width int, language, source string) []paint.Row {
	if language == "diff" || language == "patch" {
		return Diff(width, "", source)
	}
	return paint.Break(width, Highlight(language, strings.TrimRight(source, "\n"))...)
}

func languageOf(file string) string { return strings.TrimPrefix(path.Ext(file), ".") }
