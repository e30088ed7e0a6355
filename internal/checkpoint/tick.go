package checkpoint

import (
	"runtime"
	"time"
)

// keepTicking has the tracker look after its writes in the background, for as long as there are any.
// It needs the tracker's lock.
func (t *Tracker) keepTicking(delay time.Duration) {
	if t.closing.Load() || !(t.recorder.isBusy() || t.unseen.exposed) {
		return
	}
	if t.timer == nil || (delay < t.timerDelay && t.timer.Stop()) {
		t.timer = time.AfterFunc(delay, t.tick)
		t.timerDelay = delay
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
	if t.recorder.isQuiet() {
		t.keepTicking(heartbeat)
	} else {
		t.keepTicking(settleDelay)
	}
}
