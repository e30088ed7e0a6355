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

// A Store keeps a session's shell values by their hashes. Unlike the record it
// is not redacted, and is never exported. It is safe for concurrent use.
type Store struct {
	name string

	mu    sync.Mutex
	file  *os.File // nil until first needed
	index map[[sha256.Size]byte]extent
	end   int64
}

type extent struct{ offset, size int64 }

// open indexes the file. New entries overwrite a torn last one, which no event can refer to.
func (s *Store) open() error {
	if s.file != nil {
		return nil
	}
	file, err := os.OpenFile(s.name, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	size, err := file.Seek(0, io.SeekEnd)
	magic := make([]byte, len(storeMagic))
	if err == nil && size < int64(len(magic)) {
		_, err = file.WriteAt([]byte(storeMagic), 0)
	} else if file.ReadAt(magic, 0); err == nil && string(magic) != storeMagic {
		err = fmt.Errorf("%s is damaged, or from a newer exarch", s.name)
	}
	if err != nil {
		file.Close()
		return err
	}
	s.file = file
	s.index = map[[sha256.Size]byte]extent{}
	s.end = int64(len(magic))
	for head := make([]byte, entryHead); ; {
		_, err := file.ReadAt(head, s.end)
		length := binary.BigEndian.Uint64(head[sha256.Size:])
		if err != nil || length > uint64(size-s.end-entryHead) {
			return nil
		}
		s.index[[sha256.Size]byte(head)] = extent{s.end + entryHead, int64(length)}
		s.end += entryHead + int64(length)
	}
}

// Put stores data, unless it is there already, and returns its id.
func (s *Store) Put(data []byte) (string, error) {
	hash := sha256.Sum256(data)
	s.mu.Lock()
	defer s.mu.Unlock()
	err := s.open()
	if _, stored := s.index[hash]; err == nil && !stored {
		_, err = s.file.WriteAt(binary.BigEndian.AppendUint64(hash[:], uint64(len(data))), s.end)
		if err == nil {
			_, err = s.file.WriteAt(data, s.end+entryHead)
		}
		if err == nil {
			s.index[hash] = extent{s.end + entryHead, int64(len(data))}
			s.end += entryHead + int64(len(data))
		}
	}
	if err != nil {
		return "", fmt.Errorf("cannot write the session's store: %w", err)
	}
	return hex.EncodeToString(hash[:]), nil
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
	} else if err != nil {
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
