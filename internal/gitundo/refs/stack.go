package refs

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/exarch-go/exarch/internal/gitundo/gitdir"
)

const (
	tableDir = "reftable/"
	// TableList names a repository's reftables, oldest first.
	TableList = tableDir + "tables.list"
	// tableHead is in the file HEAD when the real one is in a table.
	tableHead = "ref: refs/heads/.invalid\n"
)

// A stack is a repository's reftables, of which the newer override the older.
type stack struct {
	Format
	names      []string // of the tables that could be read
	lastNumber uint64
	values     map[string]string
	// logs returns the entries of every log, by ref and number.
	logs func() (map[string]map[uint64]LogEntry, error)
}

func (f Format) readStack(read func(string) ([]byte, error)) (stack, error) {
	list, err := orEmpty(read(TableList))
	if err != nil {
		return stack{}, err
	}
	s := stack{Format: f, values: map[string]string{}}
	var tables []table
	for name := range strings.FieldsSeq(string(list)) {
		var data []byte
		if !strings.ContainsAny(name, `/\`) {
			data, err = orEmpty(read(tableDir + name))
		}
		if err != nil {
			return stack{}, err
		}
		parsed, damage := f.parseTable(data)
		if damage != nil {
			s.values[Damage] = Broken
			continue
		}
		tables = append(tables, parsed)
		s.names = append(s.names, name)
		s.lastNumber = max(s.lastNumber, parsed.lastNumber)
		for _, ref := range parsed.refs {
			if ref.value == "" {
				delete(s.values, ref.name)
			} else if IsName(ref.name) {
				s.values[ref.name] = ref.value
			}
		}
	}
	s.logs = sync.OnceValues(func() (map[string]map[uint64]LogEntry, error) { return f.mergeLogs(tables) })
	return s, nil
}

func (f Format) mergeLogs(tables []table) (map[string]map[uint64]LogEntry, error) {
	logs := map[string]map[uint64]LogEntry{}
	add := func(record logRecord) {
		if record.deleted {
			delete(logs[record.name], record.number)
			return
		}
		if logs[record.name] == nil {
			logs[record.name] = map[uint64]LogEntry{}
		}
		logs[record.name][record.number] = record.LogEntry
	}
	for _, table := range tables {
		if err := f.readLogs(table, add); err != nil {
			return nil, err
		}
	}
	return logs, nil
}

func (s stack) log(name string) ([]LogEntry, error) {
	logs, err := s.logs()
	var log []LogEntry
	for _, number := range slices.Sorted(maps.Keys(logs[name])) {
		// An entry with no id only marks that the log exists, or that the ref was renamed.
		if entry := logs[name][number]; s.IsID(entry.ID) {
			log = append(log, entry)
		}
	}
	return log, err
}

// writeTable adds one table with all the updates.
func (f Format) writeTable(dir gitdir.Dir, updates []Update, failures map[string]error) error {
	unlock, err := dir.Lock(TableList)
	if err != nil {
		return err
	}
	defer unlock()
	s, err := f.readStack(dir.Read)
	if err != nil {
		return err
	}
	repairs := slices.ContainsFunc(updates, func(u Update) bool { return u.Name == Damage })
	if s.values[Damage] != "" && !repairs {
		return errTable
	}

	first := s.lastNumber + 1
	last := first
	var refs, logs []record
	for _, update := range updates {
		if update.Name == Damage {
			continue
		}
		if err := update.check(s.values[update.Name], s.log); err != nil {
			failures[update.Name] = err
			continue
		}
		refs = append(refs, refRecord{name: update.Name, value: update.New, peeled: update.Peeled}.encode())
		records, err := s.logRecords(update, first)
		if err != nil {
			return err
		}
		logs = append(logs, records...)
		last = max(last, s.lastNumber+uint64(len(update.Log)))
	}

	if len(refs) > 0 {
		data, err := f.encodeTable(refs, logs, first, last)
		if err != nil {
			return err
		}
		name := fmt.Sprintf("0x%012x-0x%012x-%08x.ref", first, last, crc32.ChecksumIEEE(data))
		if err := dir.Write(tableDir+name, data); err != nil {
			return err
		}
		s.names = append(s.names, name)
	}
	var list []byte
	for _, name := range s.names {
		list = append(list, name+"\n"...)
	}
	if err := dir.Write(TableList, list); err != nil {
		return err
	}
	return markAsRepository(dir)
}

// markAsRepository puts back the names by which git knows a repository, though it keeps no refs under them.
func markAsRepository(dir gitdir.Dir) error {
	if head, _ := dir.Read(Head); string(head) != tableHead {
		if err := dir.Write(Head, []byte(tableHead)); err != nil {
			return err
		}
	}
	return dir.MakeDir("refs")
}

// logRecords gives what an update does to its ref's log. New entries are numbered from first.
func (s stack) logRecords(update Update, first uint64) ([]record, error) {
	var records []record
	if update.ReplaceLog || update.New == "" {
		logs, err := s.logs()
		if err != nil {
			return nil, err
		}
		for number := range logs[update.Name] {
			records = append(records, logRecord{name: update.Name, number: number, deleted: true}.encode())
		}
	}
	previous := cmp.Or(update.LogFrom, s.noID())
	for i, entry := range update.Log {
		added := logRecord{name: update.Name, number: first + uint64(i), from: previous, LogEntry: entry}
		records = append(records, added.encode())
		previous = entry.ID
	}
	return records, nil
}
