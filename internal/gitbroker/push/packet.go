// Package push reads a git push as it goes over the wire, and works out what it would do to each ref.
//
// The server first advertises its refs. The client answers with a list of updates, and then with a pack of objects.
// Both lists are made of packets: four hexadecimal digits that give a length, and then the data. The length 0000
// ends a list.
package push

import (
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
)

const (
	lengthSize = 4
	maxPacket  = 65520
	// Flush ends a list. Sent alone, it is a push of nothing.
	Flush = "0000"
)

var errMalformed = errors.New("this is not git's protocol")

// readList calls each with the data of every packet up to a flush, less any line break at its end.
func readList(r io.Reader, limit int, each func(line string) error) error {
	for range limit + 1 {
		head := make([]byte, lengthSize)
		if _, err := io.ReadFull(r, head); err != nil {
			return err
		}
		if string(head) == Flush {
			return nil
		}
		length, err := strconv.ParseUint(string(head), 16, 16)
		if err != nil || length < lengthSize || length > maxPacket {
			return errMalformed
		}
		data := make([]byte, length-lengthSize)
		if _, err := io.ReadFull(r, data); err != nil {
			return err
		}
		if err := each(strings.TrimSuffix(string(data), "\n")); err != nil {
			return err
		}
	}
	return fmt.Errorf("there are more than %d entries in one list", limit)
}

func packet(data string) string { return fmt.Sprintf("%04x%s", lengthSize+len(data), data) }
