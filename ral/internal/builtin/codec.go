package builtin

import (
	"bufio"
	"io"
	"strings"

	"github.com/exarch-go/exarch/internal/textfile"
	"github.com/exarch-go/exarch/ral/internal/eval"
	"github.com/exarch-go/exarch/ral/value"
)

func codecs() []eval.Function {
	return []eval.Function{
		row("from-string", "String", "All of stdin as text: from-string < FILE reads a file.",
			decoder(func(_ thread, s string) (value.Value, error) { return strictText(s) })),
		row("from-line", "String", "All of stdin as text, less one final line ending.",
			decoder(func(_ thread, s string) (value.Value, error) { return strictText(value.TrimLineEnd(s)) })),
		row("from-lines", "[String]", "The lines of stdin. What is not UTF-8 is replaced.",
			decoder(func(t thread, s string) (value.Value, error) { return splitLines(t, lossyLines(s)) })),
		row("from-words", "[String]", "The words of stdin.",
			decoder(func(t thread, s string) (value.Value, error) { return splitWords(t, lossyLines(s)) })),
		row("from-bytes", "Bytes", "All of stdin, exactly.",
			decoder(func(_ thread, s string) (value.Value, error) { return value.Bytes(s), nil })),
		row("from-json", "_a",
			"Decodes stdin as JSON, and checks it against the way that the program uses it. Null is ().",
			decoder(decodeJSON)),
		row("from-json-at", "[String] -> _a", "Decodes the part of stdin's JSON at a path of keys and positions.",
			fromJSONAt),
		row("from-jsonl", "[_a]", "Decodes one JSON value from each line of stdin that is not blank.",
			decoder(decodeJSONLines)),
		row("from-csv", "[_a]",
			"Decodes stdin as CSV with a header row, split at commas, tabs or semicolons as that is. "+
				"Every cell is a String.",
			decoder(decodeCSV)),
		row("json-or", "_a -> [String] -> b:data -> _a",
			"Reads decoded data that may be missing or null: json-or DEFAULT [KEYS] VALUE.",
			pure(jsonOr)),
		row("to-string", "a:data -> Command",
			"Writes a value as text, with no newline: to-string $text > FILE writes a file.", encoder(appendText, "")),
		row("to-line", "a:data -> Command", "Writes a value as text, and a newline.", encoder(appendText, "\n")),
		row("to-lines", "[a:data] -> Command", "Writes each item on a line.", lineEncoder(appendText)),
		row("to-json", "a:json -> Command", "Writes a value as compact JSON, keys sorted, with no newline.",
			encoder(appendJSON, "")),
		row("to-json-pretty", "a:json -> Command", "Writes a value as indented JSON, and a newline.",
			encoder(appendIndentedJSON, "\n")),
		row("to-jsonl", "[a:json] -> Command", "Writes each item as JSON on a line.", lineEncoder(appendJSON)),
		row("to-csv", "[a:data] -> Command", "Writes records as CSV, under a sorted header.", toCSV),
		row("to-bytes", "Bytes -> Command", "Writes bytes exactly.",
			func(t thread, args values) (value.Value, error) {
				return writeBytes(t, string(args[0].(value.Bytes)))
			}),
		row("ints-to-bytes", "[Int] -> Command", "Writes one byte for each number from 0 to 255.", intsToBytes),
		row("fold-lines", "{a -> String -> a} -> a -> a", "A fold over the lines of stdin, as they arrive.", foldLines),
		row("each-line", "{String -> a} -> ()", "Runs a block for each line of stdin, as it arrives.",
			lineFilter(func(_, _ value.Value) value.Value { return nil })),
		row("map-lines", "{String -> a:data} -> Command", "Writes the block's answer for each line of stdin.",
			lineFilter(func(_, answer value.Value) value.Value {
				if answer == (value.Unit{}) {
					return nil
				}
				return answer
			})),
		row("filter-lines", "{String -> Bool} -> Command", "Writes the lines of stdin for which the block is true.",
			lineFilter(func(line, answer value.Value) value.Value {
				if answer.(value.Bool) {
					return line
				}
				return nil
			})),
	}
}

// chunkSize is how many bytes are read at a time.
const chunkSize = 64 << 10

// validText replaces what is not UTF-8.
func validText(s string) string { return strings.ToValidUTF8(s, "\uFFFD") }

// lossyLines returns the text of a file, however it was saved, with what is not text replaced.
func lossyLines(s string) string { return validText(textfile.Lines(s)) }

func readStdin(t thread) (string, error) {
	in, err := t.Stdin()
	if err != nil {
		return "", err
	}
	all := eval.NewBuffer(value.MaxBytes, nil)
	if _, err := io.CopyBuffer(all, io.LimitReader(in, value.MaxBytes+1), make([]byte, chunkSize)); err != nil {
		return "", err
	}
	if all.Overflowed() {
		return "", eval.Errorf("the input is larger than 256 MiB").
			WithHelp("`fold-lines` and `each-line` read any amount, a line at a time")
	}
	t.Follow(value.Bytes(all.String())) // one line or word of it may keep all of it alive
	return all.String(), nil
}

// decoder makes the body of a function that turns all of stdin into a value.
func decoder(decode func(thread, string) (value.Value, error)) body {
	return func(t thread, _ values) (value.Value, error) {
		s, err := readStdin(t)
		if err != nil {
			return nil, err
		}
		return decode(t, s)
	}
}

// write is for text, which may take the line endings and the encoding of a file that it goes to.
func write(t thread, s string) (value.Value, error) { return nil, t.WriteText(s) }

func writeBytes(t thread, s string) (value.Value, error) {
	_, err := io.WriteString(t.Stdout(), s)
	return nil, err
}

// An appender adds a value, in some format, to a buffer.
type appender = func(thread, []byte, value.Value) ([]byte, error)

func appendText(t thread, to []byte, v value.Value) ([]byte, error) { return t.AppendText(to, v) }

// encoder makes the body of a function that writes its argument, and then ending.
func encoder(encode appender, ending string) body {
	return func(t thread, args values) (value.Value, error) {
		encoded, err := encode(t, nil, args[0])
		if err == nil {
			err = t.WriteText(string(append(encoded, ending...)))
		}
		return nil, err
	}
}

// lineEncoder makes the body of a function that writes each item of a list on a line.
func lineEncoder(encode appender) body {
	return func(t thread, args values) (_ value.Value, err error) {
		var pending []byte
		list := items(args[0])
		for i, item := range list {
			pending, err = encode(t, pending, item)
			if err != nil {
				return nil, err
			}
			pending = append(pending, '\n')
			if len(pending) <= chunkSize/2 && i < len(list)-1 {
				continue
			}
			if err := t.WriteText(string(pending)); err != nil {
				return nil, err
			}
			if err := t.Poll(); err != nil {
				return nil, err
			}
			pending = pending[:0]
		}
		return nil, nil
	}
}

func intsToBytes(t thread, args values) (value.Value, error) {
	var encoded []byte
	for _, item := range items(args[0]) {
		n := integer(item)
		if n < 0 || n > 255 {
			return nil, eval.Errorf("%d is not a byte", n)
		}
		encoded = append(encoded, byte(n))
	}
	return writeBytes(t, string(encoded))
}

// eachLine visits the lines of stdin. It keeps stdin to itself, so that a program in the block cannot read them.
func eachLine(t thread, visit func(line value.Value) error) error {
	in, err := t.Stdin()
	if err != nil {
		return err
	}
	restore := t.WithoutStdin()
	defer restore()
	lines := bufio.NewScanner(textfile.LineReader(in))
	lines.Buffer(make([]byte, chunkSize), value.MaxBytes)
	for lines.Scan() {
		if err := visit(value.String(validText(lines.Text()))); err != nil {
			return err
		}
	}
	if lines.Err() == bufio.ErrTooLong {
		return value.ErrTooLarge
	}
	return lines.Err()
}

func foldLines(t thread, args values) (value.Value, error) {
	result := args[1]
	err := eachLine(t, func(line value.Value) (err error) {
		result, err = t.Apply(args[0], result, line)
		return err
	})
	return result, err
}

// lineFilter writes, for each line, what choose makes of the block's answer, unless that is nil.
func lineFilter(choose func(line, answer value.Value) value.Value) body {
	return func(t thread, args values) (value.Value, error) {
		return nil, eachLine(t, func(line value.Value) error {
			answer, err := t.Apply(args[0], line)
			if err != nil {
				return err
			}
			if chosen := choose(line, answer); chosen != nil {
				_, err = encoder(appendText, "\n")(t, values{chosen})
			}
			return err
		})
	}
}
