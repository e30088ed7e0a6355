// Package markdown finds what agents' files mark in Markdown: front matter, code, and paths after an @.
package markdown

import (
	"iter"
	"slices"
	"strings"
	"unicode"
)

// A Block is a fenced block of code, or the prose between two.
type Block struct {
	// Text is all of it, fences included.
	Text   string
	IsCode bool
	// Info follows the opening fence, and Code is what stands between the fences.
	Info, Code string
}

// Blocks cuts a text into blocks, which together are all of it.
func Blocks(text string) iter.Seq[Block] {
	return func(yield func(Block) bool) {
		var block Block
		var fence string
		var start, codeStart, at int
		for line := range strings.Lines(text) {
			marks, info := fenceOf(line)
			end := at + len(line)
			switch {
			case !block.IsCode && marks != "":
				if at > start && !yield(Block{Text: text[start:at]}) {
					return
				}
				block = Block{IsCode: true, Info: info}
				fence = marks
				start = at
				codeStart = end
			case block.IsCode && strings.HasPrefix(marks, fence) && info == "":
				block.Text = text[start:end]
				block.Code = text[codeStart:at]
				if !yield(block) {
					return
				}
				block = Block{}
				start = end
			}
			at = end
		}
		if start < len(text) {
			yield(Block{Text: text[start:], IsCode: block.IsCode}) // a fence that is never closed has no Info
		}
	}
}

// fenceOf returns the marks of the fence that a line is, if it is one, and what follows them.
func fenceOf(line string) (marks, info string) {
	line = strings.TrimSpace(line)
	if !strings.HasPrefix(line, "```") && !strings.HasPrefix(line, "~~~") {
		return "", ""
	}
	info = strings.TrimLeft(line, line[:1])
	if strings.Contains(info, "`") {
		return "", "" // it is a span of code within a line
	}
	return line[:len(line)-len(info)], strings.TrimSpace(info)
}

// WithoutComments drops the HTML comments that start a line of prose, which are notes for people.
func WithoutComments(text string) string {
	var kept strings.Builder
	for block := range Blocks(text) {
		rest := block.Text
		for rest != "" && !block.IsCode {
			if strings.HasPrefix(strings.TrimLeft(rest, " \t"), "<!--") {
				_, after, isClosed := strings.Cut(rest, "-->")
				if !isClosed {
					break
				}
				rest = strings.TrimPrefix(after, "\n")
				continue
			}
			line, _, _ := strings.Cut(rest, "\n")
			end := min(len(rest), len(line)+1)
			kept.WriteString(rest[:end])
			rest = rest[end:]
		}
		kept.WriteString(rest)
	}
	return strings.TrimSpace(kept.String())
}

// Mentions returns, for each word of prose that starts with @, the paths that it may mean, the longest first.
// Most such words name no file.
func Mentions(text string) (mentions [][]string) {
	for block := range Blocks(text) {
		if block.IsCode {
			continue
		}
		for line := range strings.Lines(block.Text) {
			if !strings.Contains(line, "@") {
				continue
			}
			// A space in a path has a backslash before it.
			line = strings.ReplaceAll(withoutSpans(line), `\ `, "\x00")
			for word := range strings.FieldsFuncSeq(line, unicode.IsSpace) {
				if path, ok := strings.CutPrefix(strings.TrimLeft(word, `(["*_`), "@"); ok && path != "" {
					mentions = append(mentions, readings(strings.ReplaceAll(path, "\x00", " ")))
				}
			}
		}
	}
	return mentions
}

// withoutSpans puts a space in the place of each span of code in a line.
func withoutSpans(line string) string {
	var prose strings.Builder
	for {
		start := strings.IndexByte(line, '`')
		if start < 0 {
			return prose.String() + line
		}
		rest := strings.TrimLeft(line[start:], "`")
		_, after, isClosed := strings.Cut(rest, line[start:len(line)-len(rest)])
		if !isClosed {
			return prose.String() + line
		}
		prose.WriteString(line[:start] + " ")
		line = after
	}
}

// readings returns a word as it is, and without what a sentence or a link puts after a path.
func readings(word string) []string {
	path := word
	if end := strings.IndexAny(path, "#]，。、（）"); end >= 0 {
		path = path[:end]
	}
	return slices.Compact([]string{word, strings.TrimRight(path, `.,;:!?)"'*_`)})
}
