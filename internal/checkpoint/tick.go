package checkpoint

import (
	"runtime"
	"time"
)

// keepTicking has the tracker look after its writes in the background, for as long as there are any.
// It needs the tracker's lock.
func (t *Tracker) keepTicking() {
	if t.timer != nil || t.closing.Load() {
		return
	}
	if t.recorder.isBusy() || t.unseen.exposed {
		t.timer = time.AfterFunc(settleDelay, t.tick)
	}
}

// tick settles the writes that are over, soon enough that the user's next edit is not taken for part of them.
func (t *Tracker) tick() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.recorder.closings.Update()
	t.recorder.settleMoves()
	for _, p := range t.recorder.due() {
		// A program that is waiting to write goes first.
		t.mu.Unlock()
		runtime.Gosched()
		t.mu.Lock()
		if t.closing.Load() {
			return
		}
		t.recorder.settleIfOver(p)
	}
	t.timer = nil
	if t.closing.Load() {
		return
	}
	t.recorder.closeIdleWindows()
	t.flush() // what it fails to write is kept for the next time
	t.live.beat()
	t.keepTicking()
}
