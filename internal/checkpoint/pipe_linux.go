package checkpoint

import (
	"os"

	"golang.org/x/sys/unix"
)

func makePipe(dir *os.File, name string) error { return unix.Mkfifoat(int(dir.Fd()), name, 0o600) }
