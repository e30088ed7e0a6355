// Package syntax parses ral into a tree, which is the first of four passes: syntax, desugar, types and eval.
//
// # The tree
//
// The tree, in tree.go, has two sorts of node. An Expr is a value; a Stmt is a computation, which runs. Later
// passes work on the same tree: desugar replaces the nodes marked "surface" and resolves names, and the type
// checker fills the fields marked "decided", so that the evaluator never guesses.
//
// # The parser
//
// The parser descends recursively over the bytes of the source. It has no separate stream of tokens, because what
// ends a word depends on the innermost bracket, and strings hold whole programs. From the top down:
//
//	sequence      statements, parted by newlines or ;      statement.go
//	alternatives  pipelines, joined by && || or ?
//	pipeline      stages, joined by |
//	stage         a form or a command, and its redirects   form.go, redirect.go, document.go
//	atom          a word, a block, a collection or a tag   atom.go, collection.go
//	word          touching text, strings and splices       word.go, quoted.go, splice.go
//	arithmetic    what is inside $[ ]                      arithmetic.go
//
// Methods are named for what they do to the position. Those that start with "sees" look ahead and consume nothing,
// "eat" consumes something if it is next, and "skip" passes white space.
//
// # Errors
//
// The parser stops at the first error by panicking with a diagnostic, which attempt recovers. Much of its code is
// there to recognise what the author probably meant. It then attaches a Fix, or marks the error as a habit from
// sh, and package habit turns either into a corrected program.
package syntax
