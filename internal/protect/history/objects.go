package history

import (
	"bufio"
	"bytes"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"hash"
	"io"
	"os/exec"
	"strconv"
	"strings"

	"github.com/exarch-go/exarch/internal/gitfile"
)

// maxObject is the size of the largest object that is read.
const maxObject = 64 << 20

// An id names a git object, in hexadecimal.
type id = string

func isID(text string) bool {
	_, err := hex.DecodeString(text)
	return err == nil && (len(text) == 2*sha1.Size || len(text) == 2*sha256.Size)
}

func newHash(objectFormat string) hash.Hash {
	if objectFormat == "sha256" {
		return sha256.New()
	}
	return sha1.New()
}

// idOf returns the id of an object. Content that is shorter than the size gives one that nothing has.
func idOf(objectFormat, kind string, content io.Reader, size int64) id {
	return hex.EncodeToString(gitfile.ObjectID(newHash(objectFormat).Size(), kind, content, size))
}

// objects reads a repository's objects. The agent can put any content under any id, and git does not always notice,
// so one whose hash is wrong counts as missing. All that is reached from a trusted id can therefore be trusted.
type objects struct {
	*borrower
	format   string
	process  *exec.Cmd
	requests io.Writer
	answers  *bufio.Reader
	commits  map[id]*commit
	// err says why git stopped answering. Every object is missing from then on.
	err error
}

// openObjects starts git. Close the result when done.
func (o *Options) openObjects(common, objectFormat string) (*objects, error) {
	b, err := o.borrow(common, objectFormat)
	if err != nil {
		return nil, err
	}
	s := &objects{borrower: b, format: objectFormat, commits: map[id]*commit{}}
	if err := s.start(); err != nil {
		b.close()
		return nil, err
	}
	return s, nil
}

func (s *objects) start() (err error) {
	s.process = s.command("cat-file", "--batch")
	s.requests, err = s.process.StdinPipe()
	if err != nil {
		return err
	}
	answers, err := s.process.StdoutPipe()
	if err != nil {
		return err
	}
	s.answers = bufio.NewReaderSize(answers, 64<<10)
	return s.process.Start()
}

func (s *objects) close() {
	s.borrower.close()
	s.process.Wait()
}

// read returns the content of an object of some kind, and whether the repository has it.
func (s *objects) read(kind string, name id) (content []byte, ok bool) {
	if s.err != nil || !isID(name) {
		return nil, false
	}
	content, err := s.request(name)
	if err != nil {
		s.err = fmt.Errorf("git could not read the object %s: %w", name, err)
		if s.ctx.Err() != nil {
			s.err = fmt.Errorf("git took more than %v", gitTime)
		}
		return nil, false
	}
	return content, idOf(s.format, kind, bytes.NewReader(content), int64(len(content))) == name
}

// request returns what git has under a name, which is nothing if the object is missing.
func (s *objects) request(name id) ([]byte, error) {
	if _, err := io.WriteString(s.requests, name+"\n"); err != nil {
		return nil, err
	}
	header, err := s.answers.ReadString('\n')
	if err != nil {
		return nil, err
	}
	fields := strings.Fields(header) // the id, and then "missing" or the kind and the size
	if len(fields) != 3 {
		return nil, nil
	}
	size, err := strconv.Atoi(fields[2])
	if err != nil || size < 0 || size > maxObject {
		return nil, fmt.Errorf("it has %s bytes", fields[2])
	}
	content := make([]byte, size+len("\n"))
	_, err = io.ReadFull(s.answers, content)
	return content[:size], err
}

// A commit is what matters here of one of git's.
type commit struct {
	tree    id
	parents []id
	date    int64 // the committer's, in seconds since 1970
}

// commit returns nil if the repository has no such commit.
func (s *objects) commit(name id) *commit {
	c, known := s.commits[name]
	if known {
		return c
	}
	if content, ok := s.read("commit", name); ok {
		c = parseCommit(content)
	}
	s.commits[name] = c
	return c
}

func parseCommit(content []byte) *commit {
	c := new(commit)
	for line := range bytes.Lines(content) {
		key, value, _ := strings.Cut(strings.TrimSuffix(string(line), "\n"), " ")
		switch key {
		case "tree":
			c.tree = value
		case "parent":
			c.parents = append(c.parents, strings.ToLower(value))
		case "committer":
			fmt.Sscan(value[strings.LastIndex(value, ">")+1:], &c.date)
			return c
		}
	}
	return c
}

// findEntry returns what a tree object has under a name, which is the zero version if it has nothing.
func findEntry(tree []byte, name string, idSize int) Version {
	for {
		header, rest, _ := bytes.Cut(tree, []byte{0})
		if len(rest) < idSize {
			return Version{}
		}
		if mode, entry, _ := bytes.Cut(header, []byte(" ")); string(entry) == name {
			return Version{Mode: Mode(mode), id: hex.EncodeToString(rest[:idSize])}
		}
		tree = rest[idSize:]
	}
}
