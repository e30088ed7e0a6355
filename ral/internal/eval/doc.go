// Package eval compiles a checked program to Go closures, and runs it.
//
// # Compiling
//
// Compile turns each node of the tree into a value of the type code: a Go function that evaluates the node by
// calling the functions of its children. Whatever can be decided once is decided then, such as where a variable
// lives and whether an argument is a constant. The checker has proved the types, so the code asserts them
// without testing. stmt.go, expr.go, word.go and operation.go have a method for each sort of node.
//
// # Running
//
// Code runs on a Thread. Each variable has a slot in its block's frame, and the frames are on the thread's one
// stack. A caller pushes the arguments, which become the first slots of the new frame. A block captures values by
// copying them, which is safe because nothing is mutable. A call in last place reuses its caller's frame, so
// loops can be written as recursion; see callClosure.
//
// The stages of a pipeline, the jobs of `par` and workers each run on a thread of their own, which starts with a
// copy of its parent's directory, environment, streams and grant. Every effect goes through the thread's World.
//
// # Failing and stopping
//
// An error becomes a Failure, with its place in the program, as it passes Thread.fail. A thread stops when its
// context ends: that raises a flag, which every call tests. The same flag lets the memory watch, in memory.go,
// ask a thread what it holds.
package eval
