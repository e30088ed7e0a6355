package proctree

// Census is empty, since nothing here tells one command's processes from another's.
func Census([]Tree) map[Mark][]Process { return nil }

// OwnMemory is a process's memory.
func OwnMemory(process Process) int64 { return process.Memory }

// Pause does nothing, since a tree has no known process.
func (Tree) Pause() {}

// Resume does nothing, since a tree has no known process.
func (Tree) Resume() {}

// Terminate does nothing, since a tree has no known process.
func (Tree) Terminate() {}

// Kill does nothing, since a tree has no known process.
func (Tree) Kill() (found bool) { return false }
