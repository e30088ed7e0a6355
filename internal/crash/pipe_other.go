//go:build unix && !linux

package crash

// shrink cannot be done here, so after a short trace the message may come just after the shell's prompt.
func shrink(int) {}
