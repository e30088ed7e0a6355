package landing

import (
	"bytes"
	"cmp"
	"compress/zlib"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/exarch-go/exarch/internal/gitfile"
	"github.com/exarch-go/exarch/internal/gitundo/index"
	"github.com/exarch-go/exarch/internal/gitundo/refs"
	"github.com/exarch-go/exarch/internal/linediff"
	"github.com/exarch-go/exarch/internal/nolinks"
)

// maxText is the size of the largest file that is compared line by line.
const maxText = 32 << 20

// text returns a version's content, unless it is binary or too large.
func (f File) text() (text string, isText bool, err error) {
	if f.Size > maxText {
		return "", false, nil
	}
	content, err := f.Bytes()
	return string(content), bytes.IndexByte(content, 0) < 0, err
}

// texts returns the contents of some versions, if all are text.
func texts(files ...File) (contents []string, areText bool, err error) {
	for _, f := range files {
		text, isText, err := f.text()
		if err != nil || !isText {
			return nil, false, err
		}
		contents = append(contents, text)
	}
	return contents, true, nil
}

// Lines counts those that the work adds or removes. A file that is not text counts as one.
func (w *Work) Lines() (count int) {
	for _, change := range w.Changes {
		if sides, areText, _ := texts(change.Before, change.After); areText {
			count += linediff.Count(sides[0], sides[1])
		} else {
			count++
		}
	}
	return count
}

// Patch returns some changes in the form that `git apply` takes in a project.
func Patch(project string, changes []Change) ([]byte, error) {
	const maxConfig = 1 << 20
	config := nolinks.ReadStart(filepath.Join(index.Locate(project).Common, "config"), maxConfig)
	entries, _ := gitfile.ParseConfig(string(config))
	p := &patchWriter{isSHA256: refs.FormatOf(entries).IDSize == sha256.Size}
	return p.write(changes)
}

// Readable is a patch for a person to judge. It shows a small binary file as text, since a shell may run it as that.
func Readable(changes []Change) ([]byte, error) {
	return (&patchWriter{isForReading: true}).write(changes)
}

func (p *patchWriter) write(changes []Change) ([]byte, error) {
	for _, change := range changes {
		parts := []Change{change}
		// Git makes a link into a file, or a file into a link, by removing the one and adding the other.
		before, after := change.Before, change.After
		if before.Exists && after.Exists && before.IsLink() != after.IsLink() {
			parts = []Change{{Path: change.Path, Before: before}, {Path: change.Path, After: after}}
		}
		for _, part := range parts {
			if err := p.add(part); err != nil {
				return nil, fmt.Errorf("cannot read %q: %w", change.Path, err)
			}
		}
	}
	return p.out.Bytes(), nil
}

type patchWriter struct {
	out          bytes.Buffer
	isSHA256     bool
	isForReading bool
}

func (p *patchWriter) add(c Change) error {
	oldName, newName := quoteName("a/"+c.Path), quoteName("b/"+c.Path)
	fmt.Fprintf(&p.out, "diff --git %s %s\n", oldName, newName)
	sharedMode := ""
	switch {
	case !c.Before.Exists:
		oldName = "/dev/null"
		fmt.Fprintf(&p.out, "new file mode %s\n", c.After.GitMode())
	case !c.After.Exists:
		newName = "/dev/null"
		fmt.Fprintf(&p.out, "deleted file mode %s\n", c.Before.GitMode())
	case c.Before.GitMode() != c.After.GitMode():
		fmt.Fprintf(&p.out, "old mode %s\nnew mode %s\n", c.Before.GitMode(), c.After.GitMode())
	default:
		sharedMode = " " + c.After.GitMode()
	}
	if c.Before.Hash == c.After.Hash {
		return nil
	}
	oldID, oldErr := p.objectID(c.Before)
	newID, newErr := p.objectID(c.After)
	sides, areText, err := texts(c.Before, c.After)
	if err := cmp.Or(oldErr, newErr, err); err != nil {
		return err
	}
	fmt.Fprintf(&p.out, "index %x..%x%s\n", oldID, newID, sharedMode)

	const maxReadable = 1 << 20
	if !areText && p.isForReading && max(c.Before.Size, c.After.Size) <= maxReadable {
		before, _, _ := c.Before.text()
		after, _, _ := c.After.text()
		sides = []string{before, after}
		areText = true
	}
	if !areText {
		p.out.WriteString("GIT binary patch\n")
		return cmp.Or(p.addLiteral(c.After), p.addLiteral(c.Before))
	}
	if hunks := linediff.Hunks(sides[0], sides[1]); hunks != "" {
		fmt.Fprintf(&p.out, "--- %s\n+++ %s\n%s", endName(oldName), endName(newName), hunks)
	}
	return nil
}

// objectID is git's name for a content. It is all zeros for nothing.
func (p *patchWriter) objectID(f File) ([]byte, error) {
	sum := sha1.New()
	if p.isSHA256 {
		sum = sha256.New()
	}
	if !f.Exists {
		return make([]byte, sum.Size()), nil
	}
	fmt.Fprintf(sum, "blob %d\x00", f.Size)
	err := f.Copy(sum)
	return sum.Sum(nil), err
}

// addLiteral writes a whole content, deflated and in base 85. Each line starts with a letter for its length.
func (p *patchWriter) addLiteral(f File) error {
	const lengths = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
	var deflated bytes.Buffer
	deflater, _ := zlib.NewWriterLevel(&deflated, zlib.BestSpeed)
	if err := cmp.Or(f.Copy(deflater), deflater.Close()); err != nil {
		return err
	}
	fmt.Fprintf(&p.out, "literal %d\n", f.Size)
	for line := range slices.Chunk(deflated.Bytes(), len(lengths)) {
		p.out.WriteByte(lengths[len(line)-1])
		for group := range slices.Chunk(line, 4) {
			p.out.Write(base85(group))
		}
		p.out.WriteByte('\n')
	}
	p.out.WriteByte('\n')
	return nil
}

// base85 gives five of git's digits for up to four bytes.
func base85(group []byte) []byte {
	const digits = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz!#$%&()*+-;<=>?@^_`{|}~"
	var padded [4]byte
	copy(padded[:], group)
	number := binary.BigEndian.Uint32(padded[:])
	encoded := make([]byte, 5)
	for i := range slices.Backward(encoded) {
		encoded[i] = digits[number%85]
		number /= 85
	}
	return encoded
}

// quoteName quotes a path as git does, if it has more than plain ASCII.
func quoteName(name string) string {
	var quoted strings.Builder
	for _, c := range []byte(name) {
		switch {
		case c == '"' || c == '\\':
			quoted.WriteString(`\` + string(c))
		case c < ' ' || c > '~':
			fmt.Fprintf(&quoted, `\%03o`, c)
		default:
			quoted.WriteByte(c)
		}
	}
	// Unquoted, a directory that ends in a space makes git take the rest for a second name.
	if quoted.Len() == len(name) && !strings.Contains(name, " /") {
		return name
	}
	return `"` + quoted.String() + `"`
}

// endName marks where a name with a space in it ends.
func endName(name string) string {
	if strings.Contains(name, " ") {
		return name + "\t"
	}
	return name
}
