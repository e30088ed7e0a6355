package workspace

import (
	"fmt"

	"github.com/exarch-go/exarch/internal/screen"
	"github.com/exarch-go/exarch/internal/workspace/notebook"
	"github.com/exarch-go/exarch/ral/diag"
	"github.com/exarch-go/exarch/ral/value"
)

// maxCellOutput is how many bytes of one cell's outputs are shown.
const maxCellOutput = 4000

func (ws *Workspace) notebookFunctions() []function {
	return []function{{
		name:      "view-cells",
		signature: "String -> [[cell: Int, kind: String, source: String, output: String]]",
		doc: "view-cells PATH: a Jupyter notebook's cells, counted from 1, with the start of their outputs as text. " +
			"edit-cell, insert-cell and delete-cell change them.",
		run: func(c call, args []value.Value) (value.Value, error) { return ws.viewCells(c, text(args[0])) },
	}, {
		name:      "edit-cell",
		signature: "String -> Int -> String -> Unit",
		doc:       "edit-cell PATH N SOURCE: replace the source of a notebook's cell, and empty its outputs.",
		run: func(c call, args []value.Value) (value.Value, error) {
			return nil, ws.editNotebook(c, text(args[0]), func(n *notebook.Notebook) (string, error) {
				return n.Replace(int(number(args[1])), text(args[2]))
			})
		},
	}, {
		name:      "insert-cell",
		signature: "String -> Int -> String -> String -> Unit",
		doc: "insert-cell PATH N KIND SOURCE: add a code, markdown or raw cell as a notebook's Nth. " +
			"Later cells get new numbers.",
		run: func(c call, args []value.Value) (value.Value, error) {
			return nil, ws.editNotebook(c, text(args[0]), func(n *notebook.Notebook) (string, error) {
				return n.Insert(int(number(args[1])), text(args[2]), text(args[3]))
			})
		},
	}, {
		name:      "delete-cell",
		signature: "String -> Int -> Unit",
		doc:       "delete-cell PATH N: remove a notebook's cell. Later cells get new numbers.",
		run: func(c call, args []value.Value) (value.Value, error) {
			return nil, ws.editNotebook(c, text(args[0]), func(n *notebook.Notebook) (string, error) {
				return n.Delete(int(number(args[1])))
			})
		},
	}}
}

func (ws *Workspace) viewCells(c call, name string) (value.Value, error) {
	doc, err := load(c, name)
	if err != nil {
		return nil, err
	}
	parsed, err := notebook.Parse(doc.text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	var cells []value.Value
	for i, cell := range parsed.Cells {
		// It is redacted before it is cut, so that no cut leaves half a secret.
		output := ws.opts.Redact(screen.Rendered([]byte(cell.Output())))
		cells = append(cells, value.NewRecord(map[string]value.Value{
			"cell":   value.Int(i + 1),
			"kind":   value.String(cell.Kind),
			"source": value.String(cell.Source),
			"output": value.String(diag.Clip(output, maxCellOutput)),
		}))
	}
	c.caller.viewed(c.Context(), doc)
	return value.NewList(cells), nil
}

func (ws *Workspace) editNotebook(c call, name string, change func(*notebook.Notebook) (string, error)) error {
	return ws.edit(c, name, func(doc *document) (rewrite, error) {
		parsed, err := notebook.Parse(doc.text)
		if err != nil {
			return rewrite{}, err
		}
		after, err := change(parsed)
		return rewrite{text: after, written: func() { ws.hashes.follow(doc.real, doc.text, after) }}, err
	})
}
