package builtin

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/exarch-go/exarch/internal/textfile"
	"github.com/exarch-go/exarch/ral/internal/eval"
	"github.com/exarch-go/exarch/ral/value"
)

func texts() []eval.Function {
	const change = "String -> String"
	const test = "String -> String -> Bool"
	return []eval.Function{
		row("str", "a:data -> String", "Any value as text.",
			func(t thread, args values) (value.Value, error) {
				s, err := value.FormatPolling(t, args[0])
				return value.String(s), err
			}),
		row("lines", "String -> [String]", "Splits text into lines.",
			func(t thread, args values) (value.Value, error) {
				return splitLines(t, textfile.CRToLF(text(args[0])))
			}),
		row("words", "String -> [String]", "Splits text at white space.",
			func(t thread, args values) (value.Value, error) { return splitWords(t, text(args[0])) }),
		row("split", "String -> String -> [String]", "Splits at a literal separator: split SEPARATOR TEXT.", split),
		row("intercalate", "String -> [a:data] -> String", "Joins items into text: intercalate SEPARATOR LIST.",
			intercalate),
		row("trim", change, "Removes white space from both ends.", transform(strings.TrimSpace)),
		row("upper", change, "In upper case.", changeCase(strings.ToUpper)),
		row("lower", change, "In lower case.", changeCase(strings.ToLower)),
		row("starts-with", test, "starts-with PREFIX TEXT.", textTest(strings.HasPrefix)),
		row("ends-with", test, "ends-with SUFFIX TEXT.", textTest(strings.HasSuffix)),
		row("has-text", test, "Whether the text holds a literal part: has-text PART TEXT.", textTest(strings.Contains)),
		row("replace-all", "String -> String -> String -> String",
			"Replaces every literal match: replace-all OLD NEW TEXT.", replace(false)),
		row("string-replace", "String -> String -> String -> String",
			"Replaces the one literal match, and fails on none or several: string-replace OLD NEW TEXT.",
			replace(true)),
		row("slice", "String -> Int -> Int -> String", "Characters of text: slice TEXT START COUNT, from 0, clamped.",
			slice),
		row("repeat", "Int -> String -> String", "Text N times over.",
			func(_ thread, args values) (value.Value, error) {
				s, err := repeat(text(args[1]), integer(args[0]))
				return value.String(s), err
			}),
		row("pad-left", "Int -> String -> String -> String",
			"Fills text to a width on the left: pad-left WIDTH FILLER TEXT.", pad(true)),
		row("pad-right", "Int -> String -> String -> String", "Fills text to a width on the right.", pad(false)),
		row("indent", "Int -> String -> String", "Puts N spaces before each line that is not empty.", indent),
		row("dedent", change, "Removes the indent that all lines share, and blank lines at both ends.",
			transform(dedent)),
		row("styled", "String -> String -> String",
			"Text in bold, dim, red, green, yellow, blue, magenta or cyan, on a terminal that has colour.", styled),
		row("ral-quote", change, "Text as one word of ral source.",
			func(t thread, args values) (value.Value, error) {
				s, err := value.SourcePolling(t, args[0])
				return value.String(s), err
			}),
		row("posix-quote", change, "Text as one word of sh source.", transform(posixQuote)),
		row("posix-split", "String -> [String]", "Splits text into words by sh's quoting rules, expanding nothing.",
			posixSplit),
		row("bytes-to-string", "Bytes -> String", "Bytes as text. Fails unless they are UTF-8.",
			func(_ thread, args values) (value.Value, error) { return strictText(string(args[0].(value.Bytes))) }),
	}
}

func transform(change func(string) string) body {
	return pure(func(args values) value.Value { return value.String(change(text(args[0]))) })
}

// blockSize is how much of a long text is worked on between two chances to stop.
const blockSize = 1 << 20

// changeCase is transform for a change of each character by itself, which can be made a block at a time.
func changeCase(change func(string) string) body {
	return func(t thread, args values) (value.Value, error) {
		s := text(args[0])
		var done []string
		for len(s) > blockSize {
			end := offsetOf(s, blockSize)
			done = append(done, change(s[:end]))
			s = s[end:]
			if err := t.Poll(); err != nil {
				return nil, err
			}
		}
		if done == nil {
			return value.String(change(s)), nil
		}
		return value.String(strings.Join(append(done, change(s)), "")), nil
	}
}

func textTest(test func(text, part string) bool) body {
	return pure(func(args values) value.Value { return value.Bool(test(text(args[1]), text(args[0]))) })
}

// textList returns texts as a list, unless there are too many.
func textList(texts []string) (value.Value, error) {
	if len(texts) > value.MaxItems {
		return nil, value.ErrTooLarge
	}
	return value.Strings(texts), nil
}

// pieceSize is about how many bytes one piece of a text takes, while it is being made into an item.
const pieceSize = itemSize + 16

func split(t thread, args values) (value.Value, error) {
	separator := text(args[0])
	s := text(args[1])
	count := strings.Count(s, separator) + 1
	if separator == "" {
		count = utf8.RuneCountInString(s)
	}
	if count > value.MaxItems {
		return nil, value.ErrTooLarge
	}
	texts := value.NewBoxer[value.String](count)
	return makeList(t, count, itemSize, func(int) value.Value {
		piece, rest, _ := strings.Cut(s, separator)
		if separator == "" {
			first := offsetOf(s, 1)
			piece = s[:first]
			rest = s[first:]
		}
		s = rest
		return texts.Box(value.String(piece))
	})
}

// splitWords takes a long text a block at a time, so that it can be stopped.
func splitWords(t thread, s string) (value.Value, error) {
	if len(s) <= blockSize {
		return value.Strings(strings.Fields(s)), nil
	}
	meter := t.NewMeter()
	defer meter.Close()
	var blocks []values
	count := 0
	for s != "" {
		end := len(s)
		if len(s) > blockSize {
			if space := strings.IndexFunc(s[blockSize:], unicode.IsSpace); space >= 0 {
				end = blockSize + space
			}
		}
		words := value.Strings(strings.Fields(s[:end])).Items()
		count += len(words)
		if count > value.MaxItems {
			return nil, value.ErrTooLarge
		}
		if err := meter.Add(len(words) * pieceSize); err != nil {
			return nil, err
		}
		blocks = append(blocks, words)
		s = s[end:]
	}
	return value.NewList(slices.Concat(blocks...)), nil
}

func splitLines(t thread, s string) (value.Value, error) {
	count := strings.Count(s, "\n")
	if s != "" && !strings.HasSuffix(s, "\n") {
		count++
	}
	if count > value.MaxItems {
		return nil, value.ErrTooLarge
	}
	texts := value.NewBoxer[value.String](count)
	return makeList(t, count, itemSize, func(int) value.Value {
		line := s
		if end := strings.IndexByte(s, '\n'); end >= 0 {
			line = s[:end+1]
		}
		s = s[len(line):]
		return texts.Box(value.String(value.TrimLineEnd(line)))
	})
}

func strictText(s string) (value.Value, error) {
	if !utf8.ValidString(s) {
		return nil, eval.Errorf("the data is not UTF-8 text").
			WithHelp("`from-bytes` keeps it exactly, and `from-lines` replaces what is not text")
	}
	return value.String(s), nil
}

func intercalate(t thread, args values) (value.Value, error) {
	parts := make([]string, len(items(args[1])))
	size := 0
	for i, item := range items(args[1]) {
		part, err := value.FormatPolling(t, item)
		if err == nil {
			err = t.Poll()
		}
		if err != nil {
			return nil, err
		}
		parts[i] = part
		size += len(parts[i]) + len(text(args[0]))
		if size > value.MaxBytes {
			return nil, value.ErrTooLarge
		}
	}
	return value.String(strings.Join(parts, text(args[0]))), nil
}

func replace(once bool) body {
	return func(_ thread, args values) (value.Value, error) {
		old := text(args[0])
		replacement := text(args[1])
		s := text(args[2])
		matches := strings.Count(s, old)
		switch {
		case old == "":
			return nil, eval.Errorf("the text to replace is empty")
		case once && matches != 1:
			return nil, notOneMatch(args[0], matches, "replace-all")
		case checkSize(matches, len(replacement), value.MaxBytes) != nil:
			return nil, value.ErrTooLarge
		}
		return value.String(strings.ReplaceAll(s, old, replacement)), nil
	}
}

func notOneMatch(pattern value.Value, matches int, alternative string) error {
	return eval.Errorf("%s must match once, but matches %d times", value.Source(pattern, 100), matches).
		WithHelp("`%s` replaces any number of matches", alternative)
}

func slice(_ thread, args values) (value.Value, error) {
	start := integer(args[1])
	count := integer(args[2])
	if start < 0 || count < 0 {
		return nil, eval.Errorf("the start and the count cannot be negative").
			WithHelp("`length` gives the number of characters")
	}
	s := text(args[0])
	s = s[offsetOf(s, start):]
	return value.String(s[:offsetOf(s, count)]), nil
}

// offsetOf returns where the nth character starts, or the end.
func offsetOf(s string, n int) int {
	for offset := range s {
		n--
		if n < 0 {
			return offset
		}
	}
	return len(s)
}

func repeat(s string, count int) (string, error) {
	if err := checkSize(count, len(s), value.MaxBytes); err != nil {
		return "", err
	}
	return strings.Repeat(s, max(count, 0)), nil
}

func pad(left bool) body {
	return func(_ thread, args values) (value.Value, error) {
		s := text(args[2])
		missing := max(integer(args[0]), 0) - utf8.RuneCountInString(s)
		filling, err := repeat(text(args[1]), missing)
		filling = filling[:offsetOf(filling, missing)]
		if left {
			return value.String(filling + s), err
		}
		return value.String(s + filling), err
	}
}

func indent(_ thread, args values) (value.Value, error) {
	s := text(args[1])
	width := max(integer(args[0]), 0)
	if err := checkSize(strings.Count(s, "\n")+1, width, value.MaxBytes); err != nil {
		return nil, err
	}
	var b strings.Builder
	for line := range strings.Lines(s) {
		if value.TrimLineEnd(line) != "" {
			b.WriteString(strings.Repeat(" ", width))
		}
		b.WriteString(line)
	}
	return value.String(b.String()), nil
}

func dedent(s string) string {
	if !strings.Contains(s, "\n") {
		return s
	}

	// Find the margin, and where the first line that is not blank starts and the last one ends.
	start := -1
	end := 0
	offset := 0
	margin := ""
	for line := range strings.SplitSeq(s, "\n") {
		if strings.TrimSpace(line) != "" {
			if start < 0 {
				start = offset
				margin = line[:len(line)-len(strings.TrimLeft(line, " \t"))]
			}
			margin = commonPrefix(margin, line)
			end = offset + len(line)
		}
		offset += len(line) + 1
	}

	var b strings.Builder
	for line := range strings.Lines(s[max(start, 0):end]) {
		length := len(strings.TrimSuffix(line, "\n"))
		b.WriteString(line[min(len(margin), length):])
	}
	return b.String()
}

func commonPrefix(a, b string) string {
	length := 0
	for length < min(len(a), len(b)) && a[length] == b[length] {
		length++
	}
	return a[:length]
}

func styled(t thread, args values) (value.Value, error) {
	codes := map[string]string{
		"reset":   "0",
		"bold":    "1",
		"dim":     "2",
		"red":     "31",
		"green":   "32",
		"yellow":  "33",
		"blue":    "34",
		"magenta": "35",
		"cyan":    "36",
	}
	code := codes[text(args[0])]
	noColour, _ := t.Getenv("NO_COLOR")
	terminal, _ := t.Getenv("TERM")
	switch {
	case code == "":
		return nil, eval.Errorf("unknown style %s", value.Source(args[0], 40)).
			WithHelp("the styles are bold, dim, reset, red, green, yellow, blue, magenta and cyan")
	case !t.Host().Terminal || noColour != "" || terminal == "dumb":
		return args[1], nil
	}
	return value.String("\x1b[" + code + "m" + text(args[1]) + "\x1b[0m"), nil
}

func posixQuote(s string) string {
	const safe = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+./:,@%"
	if s != "" && strings.Trim(s, safe) == "" {
		return s
	}
	return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'"
}

func posixSplit(t thread, args values) (value.Value, error) {
	meter := t.NewMeter()
	defer meter.Close()
	var words []string
	var word []byte          // nil between words
	s := text(args[0]) + " " // the space ends the last word
	quote := byte(0)
	for i := 0; i < len(s); i++ {
		if err := meter.Add(1); err != nil {
			return nil, err
		}
		c := s[i]
		switch {
		case quote == 0 && strings.IndexByte(" \t\n", c) >= 0:
			if word != nil {
				if err := meter.Add(pieceSize); err != nil {
					return nil, err
				}
				words = append(words, string(word))
				word = nil
			}
		case c == '\\' && i+2 < len(s) && isEscapable(s[i+1], quote):
			i++
			if s[i] != '\n' {
				word = append(word, s[i])
			}
		case quote != 0 && c == quote:
			quote = 0
		case quote == 0 && (c == '\'' || c == '"'):
			quote = c
			if word == nil {
				word = []byte{}
			}
		default:
			word = append(word, c)
		}
	}
	if quote != 0 {
		return nil, eval.Errorf("a %c is never closed", quote)
	}
	return textList(words)
}

// isEscapable reports whether sh lets a backslash escape c inside a quote, which is 0 outside any.
func isEscapable(c, quote byte) bool {
	if quote == '"' {
		return strings.IndexByte("$`\"\\\n", c) >= 0
	}
	return quote == 0
}
