package builtin

import (
	"bytes"
	"encoding/csv"
	"io"
	"strings"

	"github.com/exarch-go/exarch/internal/textfile"
	"github.com/exarch-go/exarch/ral/internal/eval"
	"github.com/exarch-go/exarch/ral/value"
)

func decodeCSV(t thread, s string) (value.Value, error) {
	s = textfile.Lines(s)
	if _, err := strictText(s); err != nil {
		return nil, err
	}
	separator, s := findSeparator(tidyRows(s))
	reader := csv.NewReader(strings.NewReader(s))
	reader.Comma = separator
	header, err := reader.Read()
	if err == io.EOF {
		return value.NewList(nil), nil
	}
	if err != nil {
		return nil, err
	}
	layout := value.NewLayout(header)
	if len(layout.Keys) < len(header) {
		return nil, eval.Errorf("two columns of the header have the same name")
	}

	meter := t.NewMeter()
	defer meter.Close()
	var rows values
	reader.ReuseRecord = true
	for {
		row, err := reader.Read()
		if err == io.EOF {
			return value.NewList(rows), nil
		}
		if err != nil {
			return nil, err
		}
		if err := meter.Add(collectionSize + len(row)*itemSize); err != nil {
			return nil, err
		}
		cells := make(values, len(row))
		for i, cell := range row {
			cells[layout.Places[i]] = value.String(cell)
		}
		rows = append(rows, value.NewSorted(layout.Keys, cells))
	}
}

// findSeparator returns the comma, or what spreadsheets use in its place: the character that a first line such as
// "sep=;" names, or else the tab or semicolon of a header that has no comma. It also returns s without such a line.
func findSeparator(s string) (separator rune, rest string) {
	header, _, _ := strings.Cut(strings.TrimLeft(s, "\n"), "\n")
	if named, isHint := strings.CutPrefix(header, "sep="); isHint && len(named) == 1 {
		return rune(named[0]), strings.Replace(s, header, "", 1)
	}
	var unquoted strings.Builder
	for i, piece := range strings.Split(header, `"`) {
		if i%2 == 0 {
			unquoted.WriteString(piece)
		}
	}
	for _, separator := range ",\t;" {
		if strings.ContainsRune(unquoted.String(), separator) {
			return separator, s
		}
	}
	return ',', s
}

// tidyRows makes CSV as Go's reader expects it, and keeps the count of lines. Outside quotes, a carriage return ends a
// row as well, and a line of spaces is blank. A spreadsheet may end its rows with CR though its cells hold LF.
func tidyRows(s string) string {
	tidy := make([]byte, 0, len(s))
	isQuoted := false
	rowStart := 0
	endRow := func() {
		if len(bytes.TrimSpace(tidy[rowStart:])) == 0 {
			tidy = tidy[:rowStart]
		}
		tidy = append(tidy, '\n')
		rowStart = len(tidy)
	}
	for i := range len(s) {
		c := s[i]
		if c == '"' {
			isQuoted = !isQuoted
		}
		switch {
		case isQuoted || (c != '\r' && c != '\n'):
			tidy = append(tidy, c)
		case c == '\n' || !strings.HasPrefix(s[i:], "\r\n"):
			endRow()
		}
	}
	endRow()
	return string(tidy)
}

func toCSV(t thread, args values) (value.Value, error) {
	columns, err := csvColumns(t, items(args[0]))
	if err != nil || len(columns) == 0 {
		return nil, err
	}

	// Writing to memory cannot fail.
	var pending bytes.Buffer
	writer := csv.NewWriter(&pending)
	_ = writer.Write(columns)
	row := make([]string, len(columns))
	for _, item := range items(args[0]) {
		if err := fillRow(row, columns, mapOf(item)); err != nil {
			return nil, err
		}
		_ = writer.Write(row)
		writer.Flush()
		if pending.Len() < chunkSize {
			continue
		}
		if err := t.WriteText(pending.String()); err != nil {
			return nil, err
		}
		if err := t.Poll(); err != nil {
			return nil, err
		}
		pending.Reset()
	}
	return write(t, pending.String())
}

// csvColumns returns all the keys of the rows, and refuses rows that CSV cannot hold.
func csvColumns(t thread, rows values) ([]string, error) {
	columns := value.NewRecord(nil)
	for _, row := range rows {
		m, ok := row.(*value.Map)
		if !ok {
			return nil, eval.Errorf("each row must be a record or a Map, not %s", row.TypeName())
		}
		for column, cell := range m.All() {
			switch cell.(type) {
			case value.Unit, value.String, value.Int, value.Float, value.Bool:
			default:
				return nil, eval.Errorf("the column `%s` holds a %s; a cell must be text, a number or a Bool",
					column, cell.TypeName())
			}
			if _, known := columns.Get(column); !known {
				columns = columns.With(column, cell)
			}
		}
		if err := t.Poll(); err != nil {
			return nil, err
		}
	}
	return columns.Keys(), nil
}

// fillRow sets each cell of row to the text of its column's field, or to "" if that is missing or ().
func fillRow(row, columns []string, fields *value.Map) error {
	size := 0
	for i, column := range columns {
		row[i] = ""
		if cell, found := fields.Get(column); found && cell != (value.Unit{}) {
			row[i] = value.Text(cell)
		}
		size += len(row[i])
	}
	if size > value.MaxBytes {
		return value.ErrTooLarge
	}
	return nil
}
