package crash

import "golang.org/x/sys/unix"

// shrink makes a pipe hold one page, which is less than any trace.
func shrink(pipe int) { unix.FcntlInt(uintptr(pipe), unix.F_SETPIPE_SZ, 1) }
