// Package types infers the type of a desugared program.
//
// # Inference
//
// Inference is Hindley-Milner. A type is a graph of nodes (type.go). The checker walks the tree once (stmt.go,
// expr.go, form.go, apply.go, operation.go), gives each unknown a variable, and unifies the types that must be
// equal (unify.go). Each variable has a rank, which counts the lets round it. When a let ends, the variables whose
// rank shows that nothing outside it mentions them become generic (scheme.go).
//
// Four things are added to the textbook algorithm:
//
//   - Statements have types of their own. A computation either is a function, or returns a value at a grade, which
//     says whether its point is that value or its output. The grade decides whether `let` captures the output.
//   - Records and variants have rows: their known fields, and perhaps a variable that stands for the rest.
//   - A variable has a kind, which limits what it may become: any number, say, or anything with a length.
//   - Some choices cannot be made where they arise: whether a let captures, and whether a computed index reads a
//     list or a Map. They are postponed until the types are known, or until the enclosing let has to generalise,
//     when they take their default (check.go).
//
// Numerals and decoded data have variables that are never generalised, and are settled when the whole unit has been
// seen. A numeral becomes a String, an Int or a Float (numeral.go). The type of decoded data becomes a schema.
//
// # Schemas
//
// A Schema is a type as the host writes one (notation.go, signature.go). It can say what inferred types cannot,
// such as that a field is optional. So an argument that is written out is checked against its schema entry by
// entry (literal.go), and whatever the types cannot settle is checked on the value as the program runs (conform.go).
//
// # Errors
//
// A unification that fails changes nothing, so the checker reports it and goes on. Much of the code is there to
// recognise what the author probably meant, and to attach a fix (errors.go).
package types
