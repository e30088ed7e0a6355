package checkpoint

import (
	"slices"
	"strings"

	"github.com/exarch-go/exarch/internal/inuse"
)

// A database that is replaced under a running program is corrupted, and so is one of which only some files go back.

var leftInUse = verdict{Left: "a program has it open for writing; stop that, and undo again", Failed: true}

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

// leaveWhatIsInUse keeps the files that a program can write from being replaced, and with them those that they need.
func (p *planner) leaveWhatIsInUse(spots []*spot) {
	var everyone inuse.Census
	var changing []*spot
	var busyDirs []Path
	databases := map[Path]verdict{}
	for _, s := range spots {
		if s.origin == "" || (s.seen.Kind != File && s.want.Kind != File) {
			continue
		}
		main := withoutSQLiteSuffix(s.origin)
		if s.Left != "" && !s.Harmless && databases[main].Left == "" {
			databases[main] = s.verdict
		}
		if p.keepsContent(s) {
			continue
		}
		changing = append(changing, s)
		if isInUse(s.seen, &everyone) || (main != s.origin && isInUse(glance(main), &everyone)) {
			databases[main] = leftInUse
			busyDirs = append(busyDirs, databaseDirs(s.origin)...)
		}
	}

	for _, s := range changing {
		why := databases[withoutSQLiteSuffix(s.origin)]
		if slices.ContainsFunc(busyDirs, s.origin.isWithin) {
			why = leftInUse
		}
		switch {
		case why.Failed:
			s.blocked = why
		case why.Left != "" && s.Left == "":
			s.leave(verdict{Left: "it belongs with a file that is left"})
		}
	}
}

func isInUse(file sighting, everyone *inuse.Census) bool {
	if file.Kind != File {
		return false
	}
	if opened, err := file.open(); err == nil {
		defer opened.Close()
		if hasWriter, known := inuse.HasWriter(opened); known {
			return hasWriter
		}
	}
	return everyone.Writes(file.info)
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
