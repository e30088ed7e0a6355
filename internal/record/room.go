package record

import (
	"sync/atomic"

	"github.com/exarch-go/exarch/internal/state"
)

// A roomMaker gets the record and its store past a full disk.
type roomMaker struct {
	release atomic.Pointer[func(bytes int64) bool]
}

// OnFullDisk has release called when a write of so many bytes meets a full disk. The write is tried again for as
// long as that reports that it has made room. It must not use the log.
func (l *Log) OnFullDisk(release func(bytes int64) bool) { l.store.room.release.Store(&release) }

// write writes all of data with a function that may write only some.
func (r *roomMaker) write(data []byte, write func([]byte) (int, error)) error {
	for {
		n, err := write(data)
		data = data[n:]
		release := r.release.Load()
		if !state.IsDiskFull(err) || release == nil || !(*release)(int64(len(data))) {
			return err
		}
	}
}
