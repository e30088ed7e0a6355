package checkpoint

import (
	"slices"
	"strings"

	"github.com/exarch-go/exarch/internal/inuse"
)

// A database that is replaced under a running program is corrupted, and so is one of which only some files go back.

var (
	leftInUse = verdict{Left: "a program has it open for writing; stop that, and undo again", Failed: true}
	leftUsed  = verdict{Left: "the database has been written since"}
)

// sqliteSuffixes end the names of the files that belong with an SQLite database.
var sqliteSuffixes = []string{"-wal", "-shm", "-journal"}

// databaseMarkers are in the top directory of PostgreSQL's, MySQL's, MongoDB's, and LevelDB's or RocksDB's files.
var databaseMarkers = []string{"postmaster.pid", "ibdata1", "WiredTiger", "LOCK"}

func withoutSQLiteSuffix(path Path) Path {
	for _, suffix := range sqliteSuffixes {
		if main, found := strings.CutSuffix(string(path), suffix); found {
			return Path(main)
		}
	}
	return path
}

// hasLog reports whether a file is an SQLite database with a write-ahead log.
func hasLog(path Path) bool { return glance(path+"-wal").Kind == File }

// isToSharedMemory reports whether a change is to the file that even SQLite's readers write, and that it makes anew.
func (c Change) isToSharedMemory() bool {
	return c.Path.hasSuffix("-shm") && c.Before.Kind == File && c.After.Kind == File
}

// leaveWhatIsInUse keeps the files that a program can write from being replaced, and with them those that they need.
func (p *planner) leaveWhatIsInUse(spots []*spot) {
	groups := map[Path][]*spot{}
	for _, s := range spots {
		if s.origin != "" && (s.seen.Kind == File || s.want.Kind == File || s.earliest.Kind == File) {
			main := withoutSQLiteSuffix(s.origin)
			groups[main] = append(groups[main], s)
		}
	}

	var everyone inuse.Census
	var changing []*spot
	var busyDirs []Path
	for main, group := range groups {
		stepping := slices.DeleteFunc(slices.Clone(group), p.keepsContent)
		isBusy := slices.ContainsFunc(stepping, func(s *spot) bool {
			return isInUse(s.seen, &everyone) || (s.origin != main && isInUse(glance(main), &everyone))
		})
		switch {
		case isBusy:
			block(stepping)
			busyDirs = append(busyDirs, databaseDirs(main)...)
		case p.isUsedDatabase(main, group, len(stepping) > 0):
			for _, s := range group {
				s.leave(leftUsed)
				s.Harmless = s.origin.hasSuffix("-shm")
			}
		default:
			changing = append(changing, stepping...)
		}
	}
	block(slices.DeleteFunc(changing, func(s *spot) bool { return !slices.ContainsFunc(busyDirs, s.origin.isWithin) }))
}

func block(spots []*spot) {
	for _, s := range spots {
		s.blocked = leftInUse
	}
}

// isUsedDatabase reports whether the task has changed an SQLite database, of which someone else has changed any file
// since. hasSteps says that some of its files would go back.
func (p *planner) isUsedDatabase(main Path, group []*spot, hasSteps bool) bool {
	logs := map[Path]*spot{}
	isChanged := false
	for _, s := range group {
		if s.origin.hasSuffix("-shm") {
			continue
		}
		if s.origin != main {
			logs[s.origin] = s
		}
		isChanged = isChanged || s.Left != "" || s.isUsedSince
	}
	hasLeftLog := false
	for _, log := range []Path{main + "-wal", main + "-journal"} {
		s := logs[log]
		hasLeftLog = hasLeftLog || (s != nil && s.Left != "")
		// A log that the task knows nothing of holds changes to the database as it is now.
		if s == nil && hasSteps && group[0].origin == main && glance(log).Size > 0 {
			return true
		}
	}
	return isChanged && len(logs) > 0 && (hasSteps || hasLeftLog)
}

// hasOtherWriter reports whether a program that is not the agent's has a file open for writing.
func hasOtherWriter(file sighting) bool {
	if file.Kind != File {
		return false
	}
	hasWriter, _ := file.hasWriter()
	others := inuse.Census{Of: inuse.Others}
	return hasWriter && others.Writes(file.info)
}

func isInUse(file sighting, everyone *inuse.Census) bool {
	if file.Kind != File {
		return false
	}
	if hasWriter, known := file.hasWriter(); known {
		return hasWriter
	}
	return everyone.Writes(file.info)
}

// hasWriter is [inuse.HasWriter] for what was seen.
func (s sighting) hasWriter() (has, known bool) {
	file, err := s.open()
	if err != nil {
		return false, false
	}
	defer file.Close()
	return inuse.HasWriter(file)
}

// databaseDirs returns the directories just above a file that hold a database.
func databaseDirs(file Path) (dirs []Path) {
	const depth = 3
	dir := file
	for range depth {
		dir = dir.parent()
		if slices.ContainsFunc(databaseMarkers, func(name string) bool { return glance(dir.join(name)).Kind == File }) {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}
