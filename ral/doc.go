// Package ral is a typed, persistent shell that checks a program whole before any of it runs.
//
// A [Shell] keeps its bindings, directory and environment from one [Shell.Run] to the next. Everything that a
// program does to files and processes goes through the World that the shell was given. The Go program that runs
// a shell is its host. docs/language.md describes the language.
//
// # Writing a function
//
// A host adds a [Function] with [Shell.Define]:
//
//	shell.Define(ral.Function{
//		Name: "shout",
//		Type: "String -> [times?: Int] -> String",
//		Doc:  "Repeats text in upper case.",
//		Run: func(call *ral.Call, args []value.Value) (value.Value, error) {
//			text := string(args[0].(value.String))
//			times := value.Field[value.Int](args[1].(*value.Map), "times")
//			if times < 0 {
//				return nil, ral.Errorf("times cannot be negative").WithHelp("leave it out for once")
//			}
//			return value.String(strings.Repeat(strings.ToUpper(text), max(int(times), 1))), nil
//		},
//	})
//
// A program then calls it as `shout hello [times: 2]`. Each argument has been checked against Type, so Run may
// assert its Go type. The result is not checked, and must have the declared type; nil stands for (). An error fails
// the call, and the program can catch it with `try`. [Errorf] makes one that carries advice.
//
// The [Call] gives Run the context that says when to stop, the working directory, the environment and the three
// streams. [Call.Apply] runs a block that was passed as an argument. Reach files and programs only through
// [Call.World], so that the grant in force applies.
//
// # Types
//
// A Type lists the parameters and then the result, with -> between them. With no parameters it is the result alone.
//
//	Notation                In Go (package value)   Is
//	Unit or ()              Unit                    no value
//	Bool Int Float          Bool Int Float          an Int that is given for a Float is converted
//	String Bytes            String Bytes
//	[T]                     *List                   a list
//	Map T                   *Map                    any String keys
//	[name: T, other?: T]    *Map                    a record; a field with ? may be left out
//	[name: T, ...: T]       *Map                    a record that may have other fields
//	`tag T | `bare          *Variant                one of some tags
//	Opt T                   *Variant                `some T | `none
//	'fast' | 'slow'         String                  one of some texts
//	T | U                   that of T or U          either
//	{T -> U}                Opaque                  a block, for Call.Apply; {U} takes no arguments
//	Handle g T              Opaque                  a worker
//	Error                   *Map                    what `try` gives its handler
//	Any                     any Value               anything, unchecked
//	a b c                   any Value               a variable: the same type wherever it stands
//
// Parentheses group, as in Map (String | Int). A field's colon needs a space after it. A variable may be limited
// to a kind, with no space: a:number, a:comparable (numbers and Strings), a:scalar (those and Bools), a:sized
// (what has a length), a:data (holds no block or handle), a:numeric (comparable, and reads 08 as text) and a:json
// (data, and refuses to guess whether 08 is text).
//
// Three results are special:
//
//	Command   The function writes to Call.Stdout and returns nil. `let` captures its output, as it does a program's.
//	_a        The result is decoded data of any shape, and is checked against how the program uses it.
//	g T       The result is that of a block with type {g T}: output if the block is a command, or else a T.
//
// A function whose type depends on a tag in its first argument lists a form for each, with ; between them,
// as in "`push String -> (); `size -> Int". [CheckType] tells whether a Type is well formed.
package ral
