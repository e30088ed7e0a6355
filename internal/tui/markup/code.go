// Package markup lays out markdown, source code and diffs as rows for the terminal.
//
// Markdown is parsed by goldmark. Go is highlighted by the standard library's scanner, ral by a
// regular expression, and other languages by lexers of chroma's, which are loaded when first needed.
package markup

import (
	"embed"
	"go/scanner"
	"go/token"
	"regexp"
	"strings"
	"sync"

	"github.com/alecthomas/chroma/v2"

	"github.com/exarch-go/exarch/internal/paint"
)

// maxHighlightedBytes bounds the work of lexing by regular expressions, which is slow. Longer code is shown plain.
const maxHighlightedBytes = 16 << 10

// These are chroma's own lexers, under its licence. Its package of lexers would add 18 ms to every start.
//
//go:embed lexers/*.xml
var lexerFiles embed.FS

// loadedLexers has a chroma.Lexer for each name that has been used, since loading one takes milliseconds.
var loadedLexers sync.Map

// Code lays out highlighted source.
func Code(width int, language, source string) []paint.Row {
	if language == "diff" || language == "patch" {
		return Diff(width, "", source)
	}
	return paint.Break(width, Highlight(language, strings.TrimRight(source, "\n"))...)
}

// Highlight colours source code. The language is a name or a file's extension. One that is not known stays plain.
func Highlight(language, source string) paint.Line {
	if len(source) > maxHighlightedBytes || strings.Contains(source, "\r") {
		return paint.Line{paint.Plain.Of(source)}
	}
	switch name := lexerName(strings.ToLower(language)); name {
	case "go":
		return highlightGo(source)
	case "ral":
		return highlightRal(source)
	default:
		return highlightWithChroma(name, source)
	}
}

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

// A highlighter colours pieces of some source, from left to right, and leaves what is between them plain.
type highlighter struct {
	source string
	line   paint.Line
	// done is how many bytes of the source are in line.
	done int
}

func (h *highlighter) colour(from, to int, ink paint.Ink) {
	if from > h.done {
		h.line = append(h.line, paint.Plain.Of(h.source[h.done:from]))
	}
	h.line = append(h.line, ink.Of(h.source[from:to]))
	h.done = to
}

func (h *highlighter) rest() string { return h.source[h.done:] }

func (h *highlighter) finish() paint.Line { return append(h.line, paint.Plain.Of(h.rest())) }

func loadLexer(name string) (chroma.Lexer, error) {
	if lexer, ok := loadedLexers.Load(name); ok {
		return lexer.(chroma.Lexer), nil
	}
	lexer, err := chroma.NewXMLLexer(lexerFiles, "lexers/"+name+".xml")
	if err != nil {
		return nil, err
	}
	loadedLexers.Store(name, lexer)
	return lexer, nil
}

func highlightWithChroma(name, source string) paint.Line {
	h := highlighter{source: source}
	lexer, err := loadLexer(name)
	if err != nil {
		return h.finish()
	}
	nextToken, err := lexer.Tokenise(nil, source)
	if err != nil {
		return h.finish()
	}

	for {
		piece := nextToken()
		// A lexer only chooses colours. If it drops or adds text, such as a final newline, the source wins.
		if piece == chroma.EOF || !strings.HasPrefix(h.rest(), piece.Value) {
			return h.finish()
		}
		h.colour(h.done, h.done+len(piece.Value), chromaInk(piece.Type))
	}
}

func chromaInk(kind chroma.TokenType) paint.Ink {
	switch {
	case kind.InCategory(chroma.Comment):
		return paint.Faint
	case kind.InCategory(chroma.Keyword), kind == chroma.OperatorWord:
		return paint.Keyword
	case kind.InSubCategory(chroma.LiteralString):
		return paint.Literal
	case kind.InSubCategory(chroma.LiteralNumber):
		return paint.Number
	}
	switch kind {
	case chroma.NameFunction, chroma.NameClass, chroma.NameTag, chroma.NameBuiltin, chroma.NameVariable:
		return paint.Name
	}
	return paint.Plain
}

func highlightGo(source string) paint.Line {
	h := highlighter{source: source}
	file := token.NewFileSet().AddFile("", -1, len(source))
	var tokens scanner.Scanner
	tokens.Init(file, []byte(source), nil, scanner.ScanComments)

	for {
		position, kind, text := tokens.Scan()
		if kind == token.EOF {
			return h.finish()
		}
		start := file.Offset(position)
		// The scanner makes up some tokens, such as the semicolon at the end of a line.
		following, isInSource := strings.CutPrefix(source[start:], text)
		if !isInSource || start < h.done {
			continue
		}
		if ink := goInk(kind, following); ink != paint.Plain {
			h.colour(start, start+len(text), ink)
		}
	}
}

func goInk(kind token.Token, following string) paint.Ink {
	switch {
	case kind.IsKeyword():
		return paint.Keyword
	case kind == token.COMMENT:
		return paint.Faint
	case kind == token.STRING, kind == token.CHAR:
		return paint.Literal
	case kind == token.IDENT && strings.HasPrefix(following, "("):
		return paint.Name
	case kind == token.INT, kind == token.FLOAT, kind == token.IMAG:
		return paint.Number
	}
	return paint.Plain
}

var ralToken = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(strings.Join([]string{
		`##'(?s:.*?)'##`,         // a raw string
		`#'(?s:.*?)'#`,           // the same, with a shorter fence
		`'[^']*'`,                // a string
		`"(?:[^"\\]|\\(?s:.))*"`, // a string with escapes
		`#.*`,                    // a comment
		"[$`]?" + `\w[\w./#-]*`,  // a variable, a tag or a word
	}, "|"))
})

func highlightRal(source string) paint.Line {
	h := highlighter{source: source}
	for _, match := range ralToken().FindAllStringIndex(source, -1) {
		from, to := match[0], match[1]
		h.colour(from, to, ralInk(source[from:to]))
	}
	return h.finish()
}

func ralInk(text string) paint.Ink {
	isString := text[0] == '"' || strings.HasPrefix(strings.TrimLeft(text, "#"), "'")
	isNumber := strings.Trim(text, "0123456789.") == ""
	switch {
	case isString:
		return paint.Literal
	case text[0] == '#':
		return paint.Faint
	case text[0] == '$':
		return paint.Name
	case text[0] == '`', isNumber:
		return paint.Number
	}
	switch text {
	case "let", "if", "else", "elsif", "case", "for", "while", "return", "try", "within", "grant", "spawn", "await":
		return paint.Keyword
	}
	return paint.Plain
}
