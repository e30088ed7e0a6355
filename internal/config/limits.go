package config

import (
	"github.com/exarch-go/exarch/internal/budget"
	"github.com/exarch-go/exarch/ral/value"
)

// Limits bound what agents may use.
type Limits struct {
	Spend    budget.Limits
	Parallel int // requests in flight
	Agents   int // alive at once
}

func defaultLimits() Limits {
	return Limits{Spend: budget.Limits{Task: 10, Session: 50, Day: 100}, Parallel: 16, Agents: 256}
}

// get returns a limit by its name in a config.
func (l *Limits) get(name string) float64 {
	byName := map[string]float64{
		"task":     l.Spend.Task,
		"session":  l.Spend.Session,
		"day":      l.Spend.Day,
		"parallel": float64(l.Parallel),
		"agents":   float64(l.Agents),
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
	}
}

// limits returns those that the config sets, by name.
func (d *document) limits() map[string]float64 {
	limits := map[string]float64{}
	for name, v := range d.top.table("limits").All() {
		limit := float64(value.AsFloat(v))
		if limit < 0 {
			d.mistake([]string{"limits", name}, "a limit cannot be negative")
		} else if name == "parallel" && limit < 1 {
			d.mistake([]string{"limits", name}, "parallel must be at least 1")
		}
		limits[name] = limit
	}
	return limits
}
