package proctree

// A Tree is all the processes of one command.
type Tree struct {
	Mark Mark
	// Root is the first process, which leads a process group. Only systems that have no marks need it.
	Root int
}

// A Process is one member of a tree, with what it has used.
type Process struct {
	PID int
	// Memory is in bytes. It counts in full what the process shares with others; see [OwnMemory].
	Memory int64
	// Written is how many bytes it and the children that it has waited for have written. Only Linux knows.
	Written int64
	// Activity is a number that changes whenever the process does anything.
	Activity int64
}
