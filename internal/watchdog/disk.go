package watchdog

import (
	"cmp"
	"slices"
	"time"
)

// This file decides which jobs to stop when a disk runs short. Whoever else uses the machine may be the
// cause, so a job is stopped at once only if it has plainly been writing. Otherwise it is stopped if it is at work
// and the disk goes on filling. A job that frees room, or does nothing, is never stopped.

// leastWriter is the fewest bytes that count as writing, beside what a program logs.
const leastWriter = 256 << 10

// checkDisks reads every job's gauges, and acts on those that are low. It returns the time until it should look again.
func (d *Watchdog) checkDisks() time.Duration {
	sleep := longestSleep
	low := d.readGauges(d.watched())
	if len(low) > 0 {
		d.stopFillers(low)
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, job := range d.jobs {
		for _, gauge := range job.gauges {
			sleep = min(sleep, gauge.safeTime())
		}
	}
	return sleep
}

// readGauges brings some jobs' gauges up to date, and returns a low one for each job that has any.
func (d *Watchdog) readGauges(jobs []*Job) map[*Job]*gauge {
	readings := map[Disk]reading{}
	for _, job := range jobs {
		for _, gauge := range job.gauges {
			if _, isRead := readings[gauge.disk]; !isRead {
				readings[gauge.disk] = read(gauge.disk.path)
			}
		}
	}

	d.mu.Lock()
	defer d.mu.Unlock()
	low := map[*Job]*gauge{}
	for _, job := range jobs {
		for _, gauge := range job.gauges {
			gauge.update(readings[gauge.disk])
			if gauge.isLow() {
				low[job] = gauge
			}
		}
	}
	return low
}

// stopFillers stops those of the jobs with a low gauge that are to blame, unless room can be found.
func (d *Watchdog) stopFillers(low map[*Job]*gauge) {
	fillers := d.blame(d.census(), low)
	if len(fillers) > 0 && d.freeRoom != nil {
		for _, job := range fillers {
			job.tree().Pause()
			defer job.tree().Resume()
		}
		if d.makeRoom() {
			low = d.readGauges(fillers)
		}
	}

	stopped := false
	for _, job := range fillers {
		if gauge := low[job]; gauge != nil {
			d.stop(job, d.describe(gauge))
			stopped = true
		}
	}
	if stopped {
		d.acceptLoss(d.watched())
	}
}

// blame returns the jobs to stop. The others that have a low gauge get a strike.
func (d *Watchdog) blame(uses []use, low map[*Job]*gauge) (fillers []*Job) {
	if len(uses) == 0 {
		return nil
	}
	discountRedirects(uses)
	most := slices.MaxFunc(uses, func(a, b use) int { return cmp.Compare(a.written, b.written) }).written

	d.mu.Lock()
	defer d.mu.Unlock()
	for _, u := range uses {
		gauge := low[u.job]
		if gauge == nil {
			continue
		}
		writesMost := u.written >= most/4 || most < leastWriter
		isPlain := gauge.resource == space && u.written >= gauge.margin()/4 && u.written > 0
		// After two strikes, it may be that the job which writes most is writing somewhere else.
		isLikely := (writesMost && gauge.strikes > 0) || gauge.strikes > 1
		if u.active && ((writesMost && isPlain) || isLikely) {
			fillers = append(fillers, u.job)
		} else {
			gauge.strike()
		}
	}
	return fillers
}

// discountRedirects keeps the shell from being blamed for what a program writes to a file that the shell opened.
func discountRedirects(uses []use) {
	var byPrograms int64
	for _, u := range uses {
		if u.job.Written == nil {
			byPrograms += u.written
		}
	}
	for i := range uses {
		if uses[i].job.Written != nil {
			uses[i].written = max(uses[i].written-byPrograms, 0)
			uses[i].active = uses[i].written > 0
		}
	}
}

// makeRoom reports whether the host could free anything.
func (d *Watchdog) makeRoom() bool {
	d.freeing.Lock()
	defer d.freeing.Unlock()
	return d.freeRoom != nil && d.freeRoom()
}

// acceptLoss measures jobs from the room that there is now, once the loss so far has been put down to somebody.
func (d *Watchdog) acceptLoss(jobs []*Job) {
	d.reserve.adjust()
	d.readGauges(jobs)
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, job := range jobs {
		for _, gauge := range job.gauges {
			gauge.restart()
		}
	}
}

// settleDisks is the last look at a job, which may have filled a disk between two looks.
// It returns what to tell the model, or "".
func (d *Watchdog) settleDisks(job *Job) string {
	low := d.readGauges([]*Job{job})[job]
	if low == nil {
		low = d.struckGauge(job)
	}
	if low == nil {
		d.reserve.adjust()
		return ""
	}
	freed := d.makeRoom()
	d.acceptLoss(d.watched())
	if freed && d.hasRoom(low) {
		return ""
	}
	return d.describe(low)
}

// struckGauge returns a gauge that ran low while the job ran, and has not recovered.
func (d *Watchdog) struckGauge(job *Job) *gauge {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, gauge := range job.gauges {
		if gauge.strikes > 0 {
			return gauge
		}
	}
	return nil
}

func (d *Watchdog) hasRoom(gauge *gauge) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	return gauge.free > gauge.usualMargin()
}

func (d *Watchdog) describe(gauge *gauge) string {
	d.mu.Lock()
	defer d.mu.Unlock()
	return gauge.String()
}

// ReleaseReserve gives up some of the room that is kept on the state directory's disk, for a write of so many bytes
// that has failed. It reports whether it could. It waits for nothing, so it may be called under any lock.
func (d *Watchdog) ReleaseReserve(bytes int64) bool { return d.reserve.release(bytes) }
