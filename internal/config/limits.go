package config

import (
	"math"

	"github.com/exarch-go/exarch/internal/budget"
	"github.com/exarch-go/exarch/internal/watchdog"
	"github.com/exarch-go/exarch/ral/value"
)

// Limits bound what agents may use.
type Limits struct {
	Spend    budget.Limits
	Parallel int // requests in flight
	Agents   int // alive at once
	Tasks    int // background tasks that run at once
	Memory   int // MiB that programs may hold together; zero is most of the machine's
}

// leastMemory is in MiB. With less, hardly a program would start, and the user most likely meant GiB.
const leastMemory = 64

func defaultLimits() Limits {
	return Limits{Spend: budget.Limits{Task: 10, Session: 50, Day: 100}, Parallel: 16, Agents: 256, Tasks: 8}
}

// get returns a limit by its name in a config.
func (l *Limits) get(name string) float64 {
	if name == "memory" && l.Memory == 0 {
		return float64(watchdog.DefaultMemory() >> 20)
	}
	byName := map[string]float64{
		"task":     l.Spend.Task,
		"session":  l.Spend.Session,
		"day":      l.Spend.Day,
		"parallel": float64(l.Parallel),
		"agents":   float64(l.Agents),
		"tasks":    float64(l.Tasks),
		"memory":   float64(l.Memory),
	}
	return byName[name]
}

func (l *Limits) set(name string, limit float64) {
	const maxCount = 1 << 20
	switch name {
	case "task":
		l.Spend.Task = limit
	case "session":
		l.Spend.Session = limit
	case "day":
		l.Spend.Day = limit
	case "parallel":
		l.Parallel = int(min(limit, maxCount))
	case "agents":
		l.Agents = int(min(limit, maxCount))
	case "tasks":
		l.Tasks = int(min(limit, maxCount))
	case "memory":
		l.Memory = int(min(limit, math.MaxInt32))
	}
}

// limits returns those that the config sets, by name.
func (d *document) limits() map[string]float64 {
	limits := map[string]float64{}
	for name, v := range d.top.table("limits").All() {
		limit := float64(value.AsFloat(v))
		if limit < 0 {
			d.mistake([]string{"limits", name}, "a limit cannot be negative")
		} else if (name == "parallel" || name == "tasks") && limit < 1 {
			d.mistake([]string{"limits", name}, "%s must be at least 1", name)
		} else if name == "memory" && limit < leastMemory {
			d.mistake([]string{"limits", name}, "memory is in MiB, and must be at least %d", leastMemory)
		}
		limits[name] = limit
	}
	return limits
}
