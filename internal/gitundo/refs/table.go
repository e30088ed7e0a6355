package refs

import (
	"bytes"
	"compress/zlib"
	"crypto/sha1"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"hash/crc32"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/exarch-go/exarch/internal/gitundo/cursor"
)

// A reftable is a header, blocks of refs, compressed blocks of logs and a footer, with optional indexes between.
// Each block holds records in the order of their keys, and ends with the offsets of those whose keys are whole.

const (
	tableSignature = "REFT"
	refBlock       = 'r'
	logBlock       = 'g'
	blockHeadSize  = 4
	largestBlock   = 1<<24 - 1
	// footerExtra is what a footer has after its copy of the header: five positions and a checksum.
	footerExtra = 5*8 + 4
	// longestKey bounds how far a small table can unfold.
	longestKey = 1 << 15
)

// These are the kinds of record. A log has only the first two.
const (
	deletedRecord = iota
	plainRecord
	peeledRecord
	symbolicRecord
)

var errTable = errors.New("a reftable is damaged, or in a format that exarch does not know")

// A refRecord gives a ref's value, which is "" if it hides the ref in older tables.
type refRecord struct{ name, value, peeled string }

// A logRecord is one entry of a ref's log, unless it is deleted and hides that entry in older tables.
type logRecord struct {
	name    string
	number  uint64 // grows with each transaction
	deleted bool
	from    string
	LogEntry
}

// A table is one file. Its logs are unpacked only when they are wanted.
type table struct {
	lastNumber uint64
	refs       []refRecord
	logBlocks  []byte
	// logInset is the size of the file's header if the first block of logs counts it as its own.
	logInset int
}

func (f Format) tableHeader(blockSize int, first, last uint64) []byte {
	version, hashName := 1, ""
	if f.IDSize != sha1.Size {
		version, hashName = 2, "s256"
	}
	header := append([]byte(tableSignature), byte(version))
	header = cursor.AppendUint(header, uint64(blockSize), 3)
	header = cursor.AppendUint(header, first, 8)
	header = cursor.AppendUint(header, last, 8)
	return append(header, hashName...)
}

func (f Format) parseTable(data []byte) (table, error) {
	in := cursor.Cursor{Rest: data}
	in.Take(len(tableSignature) + 1)
	blockSize := int(in.Uint(3))
	first := in.Uint(8)
	parsed := table{lastNumber: in.Uint(8)}
	header := f.tableHeader(blockSize, first, parsed.lastNumber)

	end := len(data) - len(header) - footerExtra
	if end < len(header) || !bytes.HasPrefix(data, header) {
		return table{}, errTable
	}
	footer := cursor.Cursor{Rest: data[end:]}
	footer.Take(len(header) + 3*8)
	logStart := footer.Uint(8)
	footer.Take(8)
	if footer.Uint(4) != uint64(crc32.ChecksumIEEE(data[end:len(data)-4])) || logStart > uint64(end) {
		return table{}, errTable
	}
	data = data[:end]

	if logStart > 0 {
		parsed.logBlocks = data[logStart:]
	} else if end > len(header) && data[len(header)] == logBlock {
		parsed.logBlocks = data[len(header):]
		parsed.logInset = len(header)
	}

	// The first block counts the header as its own.
	inset := len(header)
	for blocks := data[inset:]; len(blocks) > 0 && blocks[0] == refBlock; inset = 0 {
		in := cursor.Cursor{Rest: blocks[1:]}
		size := int(in.Uint(3))
		body := in.Take(size - inset - blockHeadSize)
		isSound := readRecords(body, func(name string, kind uint64, in *cursor.Cursor) {
			parsed.refs = append(parsed.refs, f.readRefRecord(name, kind, in))
		})
		if !isSound {
			return table{}, errTable
		}
		blocks = bytes.TrimLeft(in.Rest, "\x00")
	}
	return parsed, nil
}

// readRecords calls readValue after the key of each record in a block, and reports whether all was in order.
func readRecords(body []byte, readValue func(key string, kind uint64, in *cursor.Cursor)) bool {
	if len(body) < 2 {
		return false
	}
	offsets := int(binary.BigEndian.Uint16(body[len(body)-2:]))
	end := len(body) - 2 - 3*offsets
	if end < 0 {
		return false
	}
	in := &cursor.Cursor{Rest: body[:end]}
	key := ""
	for len(in.Rest) > 0 {
		shared := in.Varint()
		sizeAndKind := in.Varint()
		if shared > uint64(len(key)) || shared+sizeAndKind>>3 > longestKey {
			return false
		}
		key = key[:shared] + string(in.Take(int(sizeAndKind>>3)))
		readValue(key, sizeAndKind&7, in)
	}
	return !in.Failed
}

func (f Format) readID(in *cursor.Cursor) string { return hex.EncodeToString(in.Take(f.IDSize)) }

func (f Format) readRefRecord(name string, kind uint64, in *cursor.Cursor) refRecord {
	record := refRecord{name: name}
	in.Varint() // the transaction's number
	switch kind {
	case deletedRecord:
	case plainRecord:
		record.value = f.readID(in)
	case peeledRecord:
		record.value = f.readID(in)
		record.peeled = f.readID(in)
	case symbolicRecord:
		record.value = Symbolic + string(in.Counted())
	default:
		in.Fail()
	}
	if !f.IsValue(record.value) {
		record.value = Broken
	}
	return record
}

func (f Format) readLogs(t table, visit func(logRecord)) error {
	inset := t.logInset
	for blocks := t.logBlocks; len(blocks) > 0 && blocks[0] == logBlock; inset = 0 {
		in := cursor.Cursor{Rest: blocks[1:]}
		size := int(in.Uint(3)) - inset - blockHeadSize
		packed := bytes.NewReader(in.Rest)
		unpacker, err := zlib.NewReader(packed)
		if err != nil {
			return errTable
		}
		// Asking for more than there is takes the reader to the end of the block.
		body, err := io.ReadAll(io.LimitReader(unpacker, int64(size)+1))
		if err != nil || len(body) != size {
			return errTable
		}
		isSound := readRecords(body, func(key string, kind uint64, in *cursor.Cursor) {
			visit(f.readLogRecord(key, kind, in))
		})
		if !isSound {
			return errTable
		}
		blocks = blocks[len(blocks)-packed.Len():]
	}
	return nil
}

func (f Format) readLogRecord(key string, kind uint64, in *cursor.Cursor) logRecord {
	keyFields := cursor.Cursor{Rest: []byte(key)}
	var record logRecord
	record.name = string(keyFields.Terminated())
	record.number = math.MaxUint64 - keyFields.Uint(8)
	record.deleted = kind == deletedRecord
	if keyFields.Failed || kind > plainRecord {
		in.Fail()
	}
	if record.deleted {
		return record
	}
	record.from = f.readID(in)
	record.ID = f.readID(in)
	record.Name = Bytes(in.Counted())
	record.Email = Bytes(in.Counted())
	record.Time = int64(in.Varint())
	record.Zone = int(int16(in.Uint(2)))
	record.Message = Bytes(bytes.TrimSuffix(in.Counted(), []byte("\n")))
	return record
}

// A record is a key and what follows it, ready for a block.
type record struct {
	key   string
	kind  uint64
	value []byte
}

func appendID(out []byte, id string) []byte {
	out, _ = hex.AppendDecode(out, []byte(id))
	return out
}

// encode counts the ref as part of the table's first transaction.
func (r refRecord) encode() record {
	encoded := record{key: r.name, value: cursor.AppendVarint(nil, 0)}
	target, isSymbolic := strings.CutPrefix(r.value, Symbolic)
	switch {
	case isSymbolic:
		encoded.kind = symbolicRecord
		encoded.value = cursor.AppendCounted(encoded.value, target)
	case r.peeled != "":
		encoded.kind = peeledRecord
		encoded.value = appendID(encoded.value, r.value+r.peeled)
	case r.value != "":
		encoded.kind = plainRecord
		encoded.value = appendID(encoded.value, r.value)
	}
	return encoded
}

func (r logRecord) encode() record {
	key := string(cursor.AppendUint([]byte(r.name+"\x00"), math.MaxUint64-r.number, 8))
	if r.deleted {
		return record{key: key}
	}
	value := appendID(nil, r.from+r.ID)
	value = cursor.AppendCounted(value, string(r.Name))
	value = cursor.AppendCounted(value, string(r.Email))
	value = cursor.AppendVarint(value, uint64(r.Time))
	value = cursor.AppendUint(value, uint64(r.Zone), 2)
	value = cursor.AppendCounted(value, string(r.Message)+"\n")
	return record{key: key, kind: plainRecord, value: value}
}

// encodeBlock gives the body of a block whose head ends at start. Every key is whole.
func encodeBlock(records []record, start int) []byte {
	slices.SortFunc(records, func(a, b record) int { return strings.Compare(a.key, b.key) })
	spacing := len(records)/math.MaxUint16 + 1
	var body, offsets []byte
	for i, record := range records {
		if i%spacing == 0 {
			offsets = cursor.AppendUint(offsets, uint64(start+len(body)), 3)
		}
		body = cursor.AppendVarint(body, 0)
		body = cursor.AppendVarint(body, uint64(len(record.key))<<3|record.kind)
		body = append(body, record.key...)
		body = append(body, record.value...)
	}
	body = append(body, offsets...)
	return cursor.AppendUint(body, uint64(len(offsets)/3), 2)
}

// encodeTable gives a table for the transactions from first to last, with one block of refs and at most one of logs.
// Git divides them when it next merges tables.
func (f Format) encodeTable(refs, logs []record, first, last uint64) ([]byte, error) {
	refStart := len(f.tableHeader(0, 0, 0)) + blockHeadSize
	refBody := encodeBlock(refs, refStart)
	logBody := encodeBlock(logs, blockHeadSize)
	refSize := refStart + len(refBody)
	logSize := blockHeadSize + len(logBody)
	var packed bytes.Buffer
	packer := zlib.NewWriter(&packed)
	packer.Write(logBody)
	packer.Close()
	// Git reads no more of a block than this, and packing may make a small one larger.
	blockSize := max(refSize, logSize, blockHeadSize+packed.Len())
	if blockSize > largestBlock {
		return nil, errors.New("more refs changed than fit in 16 MB of a reftable")
	}

	header := f.tableHeader(blockSize, first, last)
	out := append(slices.Clone(header), refBlock)
	out = cursor.AppendUint(out, uint64(refSize), 3)
	out = append(out, refBody...)

	logStart := 0
	if len(logs) > 0 {
		logStart = len(out)
		out = append(out, logBlock)
		out = cursor.AppendUint(out, uint64(logSize), 3)
		out = append(out, packed.Bytes()...)
	}

	footer := append(header, make([]byte, 3*8)...)
	footer = cursor.AppendUint(footer, uint64(logStart), 8)
	footer = cursor.AppendUint(footer, 0, 8)
	footer = cursor.AppendUint(footer, uint64(crc32.ChecksumIEEE(footer)), 4)
	return append(out, footer...), nil
}
