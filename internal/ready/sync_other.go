//go:build !unix

package ready

import "os"

func syncFile(real string) error {
	file, err := os.OpenFile(real, os.O_WRONLY, 0)
	if err != nil {
		return nil // it is read-only
	}
	defer file.Close()
	return file.Sync()
}
