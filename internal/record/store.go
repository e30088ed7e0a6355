package record

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"sync"
)

// The store is one file beside the record: storeMagic, then entries of a
// SHA-256, a big-endian 64-bit length, and the content.
const (
	storeName  = "store"
	storeMagic = "exarch store 1\n"
	entryHead  = sha256.Size + 8
)

// A Store keeps a session's shell values and verify commands by their hashes.
// Unlike the record it
// is not redacted, and is never exported. It is safe for concurrent use.
type Store struct {
	name string
	room roomMaker

	mu    sync.Mutex
	file  *os.File // nil until first needed
	index map[[sha256.Size]byte]extent
	end   int64
}

// An extent is where an entry's content lies in the file.
type extent struct{ offset, size int64 }

// open opens the file when it is first needed. The caller holds the lock.
func (s *Store) open() error {
	if s.file != nil {
		return nil
	}
	file, err := os.OpenFile(s.name, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	size, err := s.checkMagic(file)
	if err != nil {
		file.Close()
		return err
	}
	s.file = file
	s.readIndex(size)
	return nil
}

// checkMagic checks the file's first line, or writes it if the file is new. It returns the file's size.
func (s *Store) checkMagic(file *os.File) (size int64, err error) {
	size, err = file.Seek(0, io.SeekEnd)
	if err != nil {
		return 0, err
	}
	if size < int64(len(storeMagic)) {
		err = s.room.write([]byte(storeMagic), io.NewOffsetWriter(file, 0).Write)
		return int64(len(storeMagic)), err
	}
	magic := make([]byte, len(storeMagic))
	_, err = file.ReadAt(magic, 0)
	if err != nil || string(magic) != storeMagic {
		return 0, fmt.Errorf("%s is damaged, or from a newer exarch", file.Name())
	}
	return size, nil
}

// readIndex finds the whole entries. New ones overwrite a torn last one, which no event can refer to.
func (s *Store) readIndex(fileSize int64) {
	s.index = map[[sha256.Size]byte]extent{}
	s.end = int64(len(storeMagic))
	head := make([]byte, entryHead)
	for {
		if _, err := s.file.ReadAt(head, s.end); err != nil {
			return
		}
		length := binary.BigEndian.Uint64(head[sha256.Size:])
		if length > uint64(fileSize-s.end-entryHead) {
			return
		}
		s.addEntry([sha256.Size]byte(head), int64(length))
	}
}

// addEntry indexes the entry that starts where the last one ends.
func (s *Store) addEntry(hash [sha256.Size]byte, size int64) {
	s.index[hash] = extent{offset: s.end + entryHead, size: size}
	s.end += entryHead + size
}

// Put stores data, unless it is there already, and returns its id.
func (s *Store) Put(data []byte) (string, error) {
	hash := sha256.Sum256(data)
	if err := s.put(hash, data); err != nil {
		return "", fmt.Errorf("cannot write the session's store: %w", err)
	}
	return hex.EncodeToString(hash[:]), nil
}

func (s *Store) put(hash [sha256.Size]byte, data []byte) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.open(); err != nil {
		return err
	}
	if _, stored := s.index[hash]; stored {
		return nil
	}
	head := binary.BigEndian.AppendUint64(hash[:], uint64(len(data)))
	err := s.writeAt(head, s.end)
	if err == nil {
		err = s.writeAt(data, s.end+entryHead)
	}
	if err != nil {
		s.file.Truncate(s.end) // the record needs the room more
		return err
	}
	s.addEntry(hash, int64(len(data)))
	return nil
}

func (s *Store) writeAt(data []byte, offset int64) error {
	return s.room.write(data, io.NewOffsetWriter(s.file, offset).Write)
}

// Get returns what Put was given.
func (s *Store) Get(id string) ([]byte, error) {
	var hash [sha256.Size]byte
	raw, _ := hex.DecodeString(id)
	copy(hash[:], raw)
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.open(); err != nil {
		return nil, err
	}
	at, stored := s.index[hash]
	data := make([]byte, at.size)
	if _, err := s.file.ReadAt(data, at.offset); err != nil || !stored || sha256.Sum256(data) != hash {
		delete(s.index, hash) // so that it can be stored again
		return nil, errors.New("it is missing from the session's store, or damaged there")
	}
	return data, nil
}

func (s *Store) sync() error {
	s.mu.Lock()
	file := s.file
	s.mu.Unlock()
	if file == nil {
		return nil
	}
	return file.Sync()
}

func (s *Store) close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.file == nil {
		return nil
	}
	return s.file.Close()
}

func (s *Store) copyFrom(name string) error {
	from, err := os.Open(name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	defer from.Close()
	to, err := os.OpenFile(s.name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(to, from)
	return errors.Join(err, to.Sync(), to.Close())
}
