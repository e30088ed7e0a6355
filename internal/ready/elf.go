package ready

import (
	"bytes"
	"debug/elf"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/exarch-go/exarch/grant"
)

const elfMagic = elf.ELFMAG

// mendLibraryPath is mendCarried for a compiled program or library, which may say where to find other libraries.
// The new search path is relative to the file, and is written over the old one, so it cannot be longer.
func (c Copy) mendLibraryPath(rel string, file *os.File, size int64) (io.Reader, error) {
	program, err := elf.NewFile(file)
	if err != nil {
		return nil, nil // it only looks like one
	}
	dynamic := program.SectionByType(elf.SHT_DYNAMIC)
	if dynamic == nil || int(dynamic.Link) >= len(program.Sections) {
		return nil, nil
	}
	section := program.Sections[dynamic.Link]
	table, err := section.Data()
	if err != nil || !bytes.Contains(table, []byte(c.Source)) {
		return nil, nil
	}

	mended := false
	for _, tag := range []elf.DynTag{elf.DT_RUNPATH, elf.DT_RPATH, elf.DT_NEEDED} {
		offsets, _ := program.DynValue(tag)
		for _, offset := range offsets {
			old, _, _ := bytes.Cut(table[min(offset, uint64(len(table))):], []byte{0})
			moved := c.fromOrigin(rel, string(old))
			if moved == string(old) {
				continue
			}
			if len(moved) > len(old) {
				return nil, unmendable("it loads libraries from the project by a path that is too short to replace")
			}
			clear(old)
			copy(old, moved)
			mended = true
		}
	}
	if !mended {
		return nil, nil
	}
	start := int64(section.Offset)
	end := start + int64(len(table))
	before := io.NewSectionReader(file, 0, start)
	after := io.NewSectionReader(file, end, size-end)
	return io.MultiReader(before, bytes.NewReader(table), after), nil
}

// fromOrigin makes those of a list of paths that are in the project start from the directory of the file at rel.
func (c Copy) fromOrigin(rel, list string) string {
	paths := strings.Split(list, ":")
	for i, path := range paths {
		if grant.Within(path, c.Source) {
			relative, _ := filepath.Rel(filepath.Dir(c.inSource(rel)), path)
			paths[i] = strings.TrimSuffix("$ORIGIN/"+relative, "/.")
		}
	}
	return strings.Join(paths, ":")
}
