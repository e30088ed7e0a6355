//go:build !linux && !darwin

package checkpoint

import (
	"errors"
	"os"
)

func makePipe(*os.File, string) error { return errors.ErrUnsupported }
