package objects

import (
	"bytes"
	"compress/zlib"
	"context"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strings"
)

// A File is an entry of a tree. Its Mode is 0 if there is none.
type File struct {
	Mode uint32
	ID   []byte
}

// A Change is a path at which two commits differ.
type Change struct {
	Path     string
	Old, New File
}

// Diff compares the files of two commits. The old one may be "", which has none.
func (s Store) Diff(ctx context.Context, old, new string) ([]Change, error) {
	if old == "" {
		old, _ = s.encodeTree(nil)
	}
	output, err := s.run(ctx, nil, "diff-tree", "-r", "-z", "--raw", "--no-renames", old, new)
	if err != nil {
		return nil, err
	}
	var changes []Change
	for fields := strings.Split(output, "\x00"); len(fields) >= 2; fields = fields[2:] {
		var old, new File
		if _, err := fmt.Sscanf(fields[0], ":%o %o %x %x", &old.Mode, &new.Mode, &old.ID, &new.ID); err != nil {
			return nil, fmt.Errorf("git diff-tree said %q: %w", fields[0], err)
		}
		changes = append(changes, Change{Path: fields[1], Old: old, New: new})
	}
	return changes, nil
}

// WriteTree stores a tree of blobs and trees, each named by its id, and returns its own. They must be in that order.
func (s Store) WriteTree(members []Object) (string, error) {
	id, content := s.encodeTree(members)
	var packed bytes.Buffer
	packer, _ := zlib.NewWriterLevel(&packed, zlib.BestSpeed)
	packer.Write(content)
	packer.Close()
	return id, s.Dir.Write("objects/"+id[:2]+"/"+id[2:], packed.Bytes())
}

func (s Store) encodeTree(members []Object) (id string, content []byte) {
	modes := map[string]string{"blob": "100644", "tree": "40000"}
	var body []byte
	for _, member := range members {
		if mode, ok := modes[member.Type]; ok {
			body = append(body, mode+" "+member.ID+"\x00"...)
			body, _ = hex.AppendDecode(body, []byte(member.ID))
		}
	}
	content = append(fmt.Appendf(nil, "tree %d\x00", len(body)), body...)
	if s.IDSize == sha256.Size {
		return fmt.Sprintf("%x", sha256.Sum256(content)), content
	}
	return fmt.Sprintf("%x", sha1.Sum(content)), content
}
