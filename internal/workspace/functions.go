package workspace

import (
	"slices"

	"github.com/exarch-go/exarch/ral"
	"github.com/exarch-go/exarch/ral/value"
)

// A function is a row in the tables below: a ral function whose body is given its caller.
type function struct {
	name, signature, doc string
	run                  body
}

// A body is given arguments that already have the types in its function's signature.
type body func(c call, args []value.Value) (value.Value, error)

// Define adds the workspace functions to a shell. They act for the caller that is attached to the shell, if any.
func (ws *Workspace) Define(shell *ral.Shell) {
	table := slices.Concat(
		ws.searchFunctions(), ws.viewFunctions(), ws.editFunctions(), ws.notebookFunctions(),
		ws.symbolFunctions(), ws.noteFunctions())
	functions := make([]ral.Function, len(table))
	for i, f := range table {
		functions[i] = ral.Function{
			Name: f.name,
			Type: f.signature,
			Doc:  f.doc,
			Run:  func(c *ral.Call, args []value.Value) (value.Value, error) { return f.run(ws.newCall(c), args) },
		}
	}
	shell.Define(functions...)
}

func (ws *Workspace) searchFunctions() []function {
	const grepType = "String -> String -> [[file: String, line: Int, text: String]]"
	grep := func(all bool) body {
		opts := ws.walkOptions()
		opts.All = all
		return func(c call, args []value.Value) (value.Value, error) {
			return grepFiles(c, opts, text(args[0]), text(args[1]))
		}
	}
	return []function{{
		name:      "grep-files",
		signature: grepType,
		doc: "grep-files REGEX PATH: the matching lines of a file, " +
			"or of a tree's files that are not hidden, ignored or binary.",
		run: grep(false),
	}, {
		name:      "grep-hidden",
		signature: grepType,
		doc:       "grep-hidden REGEX PATH: grep-files, in hidden and ignored files too.",
		run:       grep(true),
	}, {
		name:      "find-files",
		signature: "String -> String -> [String]",
		doc: "find-files QUERY PATH: the 50 files below PATH whose names best match the query's letters, " +
			"the best first.",
		run: func(c call, args []value.Value) (value.Value, error) {
			return ws.findFiles(c, text(args[0]), text(args[1]))
		},
	}, {
		name:      "fff",
		signature: "String -> [String]",
		doc:       "fff QUERY: find-files, below the working directory.",
		run: func(c call, args []value.Value) (value.Value, error) {
			return ws.findFiles(c, text(args[0]), ".")
		},
	}, {
		name:      "explore-dir",
		signature: "Int -> String -> [String]",
		doc: "explore-dir DEPTH PATH: a tree's entries down to DEPTH, but for hidden and ignored ones. " +
			"Directories end in a slash.",
		run: func(c call, args []value.Value) (value.Value, error) {
			return ws.exploreDir(c, number(args[0]), text(args[1]))
		},
	}}
}

func (ws *Workspace) viewFunctions() []function {
	const (
		textType = "String -> Int -> Int -> [[line: Int, text: String]]"
		hashType = "String -> Int -> Int -> [[line: Int, hash: String, text: String]]"
	)
	view := func(toRange func(int64, int64) lineRange, withHashes bool) body {
		return func(c call, args []value.Value) (value.Value, error) {
			lines := toRange(number(args[1]), number(args[2]))
			return ws.view(c, text(args[0]), lines, withHashes)
		}
	}
	return []function{{
		name:      "view-text",
		signature: textType,
		doc:       "view-text PATH FROM TO: a file's lines, counted from 1, up to but not including TO.",
		run:       view(between, false),
	}, {
		name:      "view-text-around",
		signature: textType,
		doc:       "view-text-around PATH LINE K: a line, and K on each side of it.",
		run:       view(around, false),
	}, {
		name:      "view-hash",
		signature: hashType,
		doc:       "view-hash PATH FROM TO: view-text, with a hash that names each line until that line changes.",
		run:       view(between, true),
	}, {
		name:      "view-hash-around",
		signature: hashType,
		doc:       "view-hash-around PATH LINE K: view-text-around, with hashes.",
		run:       view(around, true),
	}, {
		name:      "view-image",
		signature: "String -> Unit",
		doc:       "view-image PATH: show the model a PNG, JPEG, GIF or WebP image, with this call's result.",
		run: func(c call, args []value.Value) (value.Value, error) {
			return nil, viewImage(c, text(args[0]))
		},
	}}
}

func (ws *Workspace) editFunctions() []function {
	return []function{{
		name:      "edit-replace",
		signature: "String -> String -> String -> Unit",
		doc:       "edit-replace PATH OLD NEW: replace the one literal occurrence of OLD, keeping every other byte.",
		run: func(c call, args []value.Value) (value.Value, error) {
			return nil, ws.editReplace(c, text(args[0]), text(args[1]), text(args[2]))
		},
	}, {
		name:      "edit-hash",
		signature: "String -> [[hash: String, line: String]] -> Unit",
		doc: "edit-hash PATH [[hash: H, line: TEXT]]: replace each hashed line with TEXT, all or nothing. " +
			"TEXT may be several lines; empty, it deletes.",
		run: func(c call, args []value.Value) (value.Value, error) {
			var edits []spanEdit
			for _, item := range args[1].(*value.List).Items() {
				fields := item.(*value.Map)
				hash := stringField(fields, "hash")
				edits = append(edits, spanEdit{first: hash, last: hash, text: stringField(fields, "line")})
			}
			return nil, ws.editSpans(c, text(args[0]), edits)
		},
	}, {
		name:      "edit-span",
		signature: "String -> String -> String -> String -> Unit",
		doc: "edit-span PATH FIRST LAST TEXT: replace the lines from the hash FIRST to the hash LAST, " +
			"both included. Empty TEXT deletes them.",
		run: func(c call, args []value.Value) (value.Value, error) {
			edit := spanEdit{first: text(args[1]), last: text(args[2]), text: text(args[3])}
			return nil, ws.editSpans(c, text(args[0]), []spanEdit{edit})
		},
	}, {
		name:      "atomically",
		signature: "{g a} -> g a",
		doc: "atomically { … }: run a block and, if it fails, " +
			"put back every file of the project that it changed, by any program.",
		run: func(c call, args []value.Value) (value.Value, error) {
			return ws.atomically(c, args[0])
		},
	}}
}

func (ws *Workspace) symbolFunctions() []function {
	return []function{{
		name:      "outline",
		signature: symbolsType,
		doc:       "outline PATH: the definitions in a source file, or in a tree's.",
		run: func(c call, args []value.Value) (value.Value, error) {
			return ws.outline(c, text(args[0]))
		},
	}, {
		name:      "find-symbol",
		signature: symbolsType,
		doc: "find-symbol NAME: where Name or Type.Name is defined in the project or, " +
			"if nowhere, names that contain it.",
		run: func(c call, args []value.Value) (value.Value, error) {
			return ws.findSymbol(c, text(args[0]))
		},
	}, {
		name:      "repo-map",
		signature: "Int -> String",
		doc:       "repo-map TOKENS: the project's most widely used definitions, by file, in about that many tokens.",
		run: func(c call, args []value.Value) (value.Value, error) {
			return ws.repoMap(c, number(args[0]))
		},
	}}
}

func (ws *Workspace) noteFunctions() []function {
	return []function{{
		name:      "remember",
		signature: "String -> String -> Unit",
		doc: "remember TITLE TEXT: keep a note for later sessions in this project, " +
			"in place of any with that title.",
		run: func(_ call, args []value.Value) (value.Value, error) {
			return nil, ws.remember(text(args[0]), text(args[1]))
		},
	}, {
		name:      "recall",
		signature: "String -> [[title: String, text: String]]",
		doc: "recall QUERY: the note with that title, or those with any of its words, the best first. " +
			"'' gives all.",
		run: func(_ call, args []value.Value) (value.Value, error) {
			return ws.recall(text(args[0]))
		},
	}, {
		name:      "forget",
		signature: "String -> Unit",
		doc:       "forget TITLE: remove a note.",
		run: func(_ call, args []value.Value) (value.Value, error) {
			return nil, ws.forget(text(args[0]))
		},
	}, {
		name:      "exarch-tasks",
		signature: tasksType,
		doc: "exarch-tasks VERB: a to-do list that the user sees, and that survives compaction. " +
			"A status is open, doing, blocked or done.",
		run: func(c call, args []value.Value) (value.Value, error) {
			return c.caller.runTaskVerb(args[0].(*value.Variant))
		},
	}}
}

func text(v value.Value) string  { return string(v.(value.String)) }
func number(v value.Value) int64 { return int64(v.(value.Int)) }

func stringField(record *value.Map, key string) string {
	return string(value.Field[value.String](record, key))
}
