package workspace

import (
	"strings"

	"github.com/exarch-go/exarch/ral"
	"github.com/exarch-go/exarch/ral/value"
)

type run = func(c *ral.Call, args []value.Value) (value.Value, error)

// Define adds the workspace functions to a shell.
func (ws *Workspace) Define(sh *ral.Shell) {
	const (
		searchType = "String -> String -> [[file: String, line: Int, text: String]]"
		viewType   = "String -> Int -> Int -> [[line: Int, text: String]]"
		hashType   = "String -> Int -> Int -> [[line: Int, hash: String, text: String]]"
	)
	tree := ws.walkOptions()
	search := func(all bool) run {
		return func(c *ral.Call, args []value.Value) (value.Value, error) {
			opts := tree
			opts.All = all
			return grepFiles(c, opts, text(args[0]), text(args[1]))
		}
	}
	view := func(function string) run {
		return func(c *ral.Call, args []value.Value) (value.Value, error) {
			from := number(args[1])
			to := number(args[2])
			if strings.HasSuffix(function, "-around") {
				from, to = around(from, to)
			}
			return ws.view(c, text(args[0]), from, to, strings.HasPrefix(function, "view-hash"))
		}
	}
	sh.Define([]ral.Function{{
		Name: "grep-files",
		Type: searchType,
		Run:  search(false),
		Doc:  "grep-files REGEX PATH: the matching lines of a file, or of a tree's files that are not hidden, ignored or binary.",
	}, {
		Name: "grep-hidden",
		Type: searchType,
		Run:  search(true),
		Doc:  "grep-hidden REGEX PATH: grep-files, in hidden and ignored files too.",
	}, {
		Name: "find-files",
		Type: "String -> String -> [String]",
		Doc:  "find-files QUERY PATH: the 50 files below PATH whose names best match the query's letters, the best first.",
		Run: func(c *ral.Call, args []value.Value) (value.Value, error) {
			return findFiles(c, tree, text(args[0]), text(args[1]))
		},
	}, {
		Name: "fff",
		Type: "String -> [String]",
		Doc:  "fff QUERY: find-files, below the working directory.",
		Run: func(c *ral.Call, args []value.Value) (value.Value, error) {
			return findFiles(c, tree, text(args[0]), ".")
		},
	}, {
		Name: "explore-dir",
		Type: "Int -> String -> [String]",
		Doc:  "explore-dir DEPTH PATH: a tree's entries down to DEPTH, but for hidden and ignored ones. Directories end in a slash.",
		Run: func(c *ral.Call, args []value.Value) (value.Value, error) {
			return exploreDir(c, tree, number(args[0]), text(args[1]))
		},
	}, {
		Name: "view-text",
		Type: viewType,
		Run:  view("view-text"),
		Doc:  "view-text PATH FROM TO: a file's lines, counted from 1, up to but not including TO.",
	}, {
		Name: "view-text-around",
		Type: viewType,
		Run:  view("view-text-around"),
		Doc:  "view-text-around PATH LINE K: a line, and K on each side of it.",
	}, {
		Name: "view-hash",
		Type: hashType,
		Run:  view("view-hash"),
		Doc:  "view-hash PATH FROM TO: view-text, with a hash that names each line until that line changes.",
	}, {
		Name: "view-hash-around",
		Type: hashType,
		Run:  view("view-hash-around"),
		Doc:  "view-hash-around PATH LINE K: view-text-around, with hashes.",
	}, {
		Name: "view-image",
		Type: "String -> Unit",
		Doc:  "view-image PATH: show the model a PNG, JPEG, GIF or WebP image, with this call's result.",
		Run:  func(c *ral.Call, args []value.Value) (value.Value, error) { return nil, ws.viewImage(c, text(args[0])) },
	}, {
		Name: "edit-replace",
		Type: "String -> String -> String -> Unit",
		Doc:  "edit-replace PATH OLD NEW: replace the one literal occurrence of OLD, keeping every other byte.",
		Run: func(c *ral.Call, args []value.Value) (value.Value, error) {
			return nil, ws.editReplace(c, text(args[0]), text(args[1]), text(args[2]))
		},
	}, {
		Name: "edit-hash",
		Type: "String -> [[hash: String, line: String]] -> Unit",
		Doc:  "edit-hash PATH [[hash: H, line: TEXT]]: replace each hashed line with TEXT, all or nothing. TEXT may be several lines; empty, it deletes.",
		Run: func(c *ral.Call, args []value.Value) (value.Value, error) {
			var edits []spanEdit
			for _, item := range args[1].(*value.List).Items() {
				hash := value.Field[value.String](item.(*value.Map), "hash")
				line := value.Field[value.String](item.(*value.Map), "line")
				edits = append(edits, spanEdit{first: string(hash), last: string(hash), text: string(line)})
			}
			return nil, ws.editSpans(c, text(args[0]), edits)
		},
	}, {
		Name: "edit-span",
		Type: "String -> String -> String -> String -> Unit",
		Doc:  "edit-span PATH FIRST LAST TEXT: replace the lines from the hash FIRST to the hash LAST, both included. Empty TEXT deletes them.",
		Run: func(c *ral.Call, args []value.Value) (value.Value, error) {
			return nil, ws.editSpans(c, text(args[0]), []spanEdit{{first: text(args[1]), last: text(args[2]), text: text(args[3])}})
		},
	}, {
		Name: "atomically",
		Type: "{g a} -> g a",
		Doc:  "atomically { … }: run a block and, if it fails, put back every file of the project that it changed, by any program.",
		Run:  func(c *ral.Call, args []value.Value) (value.Value, error) { return ws.atomically(c, args[0]) },
	}, {
		Name: "outline",
		Type: symbolsType,
		Doc:  "outline PATH: the definitions in a source file, or in a tree's.",
		Run:  func(c *ral.Call, args []value.Value) (value.Value, error) { return outline(c, tree, text(args[0])) },
	}, {
		Name: "find-symbol",
		Type: symbolsType,
		Doc:  "find-symbol NAME: where Name or Type.Name is defined in the project or, if nowhere, names that contain it.",
		Run:  func(c *ral.Call, args []value.Value) (value.Value, error) { return ws.findSymbol(c, text(args[0])) },
	}, {
		Name: "repo-map",
		Type: "Int -> String",
		Doc:  "repo-map TOKENS: the project's most widely used definitions, by file, in about that many tokens.",
		Run:  func(c *ral.Call, args []value.Value) (value.Value, error) { return ws.repoMap(c, number(args[0])) },
	}, {
		Name: "remember",
		Type: "String -> String -> Unit",
		Doc:  "remember TITLE TEXT: keep a note for later sessions in this project, in place of any with that title.",
		Run: func(_ *ral.Call, args []value.Value) (value.Value, error) {
			return nil, ws.remember(text(args[0]), text(args[1]))
		},
	}, {
		Name: "recall",
		Type: "String -> [[title: String, text: String]]",
		Doc:  "recall QUERY: the note with that title, or those with any of its words, the best first. '' gives all.",
		Run:  func(_ *ral.Call, args []value.Value) (value.Value, error) { return ws.recall(text(args[0])) },
	}, {
		Name: "forget",
		Type: "String -> Unit",
		Doc:  "forget TITLE: remove a note.",
		Run:  func(_ *ral.Call, args []value.Value) (value.Value, error) { return nil, ws.forget(text(args[0])) },
	}, {
		Name: "exarch-tasks",
		Type: tasksType,
		Doc:  "exarch-tasks VERB: a to-do list that the user sees, and that survives compaction. A status is open, doing, blocked or done.",
		Run: func(c *ral.Call, args []value.Value) (value.Value, error) {
			return ws.deskOf(c).changeTasks(args[0].(*value.Variant))
		},
	}}...)
}

func text(v value.Value) string  { return string(v.(value.String)) }
func number(v value.Value) int64 { return int64(v.(value.Int)) }
