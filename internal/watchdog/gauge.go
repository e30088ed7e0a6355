package watchdog

import (
	"fmt"
	"time"
)

// shortestDiskSleep can be this short because reading a disk's gauges takes a microsecond.
const shortestDiskSleep = 2 * time.Millisecond

// A resource is something that a disk can run out of.
type resource int

const (
	space  resource = iota // in bytes
	inodes                 // one for each file
	resources
)

// widestMargin is how much of the resource is kept free on a large disk.
func (r resource) widestMargin() int64 { return [...]int64{space: 512 << 20, inodes: 20_000}[r] }

// rate is about the most that can be used in a second.
func (r resource) rate() int64 { return [...]int64{space: 4 << 30, inodes: 400_000}[r] }

// A level is how much there is of a resource. Both numbers are zero if that is unknown, or it has no limit.
type level struct{ free, size int64 }

// A reading has a disk's level of each resource.
type reading [resources]level

// A gauge follows one resource of one disk, for one job.
type gauge struct {
	disk     Disk
	resource resource

	level
	most    int64 // the most that has been free since the job began, or the gauge was restarted
	strikes int   // how often it has run low with the job left to go on
}

func newGauges(disks []Disk) (gauges []*gauge) {
	seen := map[uint64]bool{}
	for _, disk := range disks {
		if seen[disk.device] {
			continue
		}
		seen[disk.device] = true
		now := read(disk.path)
		for r := range resources {
			gauges = append(gauges, &gauge{disk: disk, resource: r, level: now[r], most: now[r].free})
		}
	}
	return gauges
}

func (g *gauge) update(now reading) {
	g.level = now[g.resource]
	g.most = max(g.most, g.free)
	if g.free > g.usualMargin() {
		g.strikes = 0
	}
}

func (g *gauge) usualMargin() int64 { return min(g.size/10, g.resource.widestMargin()) }

// margin is how much must stay free. On a disk that was short already, the job may use half of what there was.
func (g *gauge) margin() int64 { return min(g.usualMargin(), g.most/2) }

func (g *gauge) isLow() bool { return g.free < g.margin() }

func (g *gauge) restart() {
	g.most = g.free
	g.strikes = 0
}

func (g *gauge) strike() {
	g.most = g.free
	g.strikes++
}

// safeTime is how long the gauge can be left unread.
func (g *gauge) safeTime() time.Duration {
	if g.size == 0 {
		return longestSleep
	}
	return max(timeToUse(g.free-g.margin(), g.resource.rate()), shortestDiskSleep)
}

// String says, for the model, what is short and what to do.
func (g *gauge) String() string {
	left := mebibytes(g.free)
	if g.free < 1<<20 {
		left = "less than 1 MiB"
	}
	if g.resource == inodes {
		left = fmt.Sprintf("room for %d more files", g.free)
	}
	const format = "the disk that holds %s is nearly full, with %s left. " +
		"Remove what you wrote there and do not need before you write more"
	return fmt.Sprintf(format, g.disk.path, left)
}
