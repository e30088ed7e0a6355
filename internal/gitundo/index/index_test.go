package index

import (
	"bytes"
	"crypto/sha1"
	"encoding/binary"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"
)

// madeByGit returns the index after a script, and its shared file if it is split. Neither has its checksum.
func madeByGit(t testing.TB, script string) (own, shared []byte) {
	dir := t.TempDir()
	cmd := exec.Command("sh", "-ec", "git init; mkdir d; touch a d/b d/c; git add .; "+script)
	cmd.Dir = dir
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + dir, "GIT_CONFIG_NOSYSTEM=1"}
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	read := func(pattern string) []byte {
		paths, _ := filepath.Glob(filepath.Join(dir, ".git", pattern))
		if len(paths) == 0 {
			return nil
		}
		data, err := os.ReadFile(paths[0])
		if err != nil {
			t.Fatal(err)
		}
		return data[:len(data)-sha1.Size]
	}
	return read("index"), read(SharedPrefix + "*")
}

// parseUnchecked gives each file the checksum that means none, so that a fuzzer gets past it.
func parseUnchecked(own, shared []byte) (Index, error) {
	none := make([]byte, sha1.Size)
	readShared := func(string) ([]byte, error) { return slices.Concat(shared, none), nil }
	return Parse(slices.Concat(own, none), sha1.Size, readShared)
}

var samples = []string{
	"",
	"touch e; git add -N e",
	"git update-index --index-version 4",
	`git config splitIndex.maxPercentChange 100; git update-index --split-index
		git rm -f a; echo 1 | tee d/b e; git add .`,
}

func TestEncodeWritesWhatGitDoes(t *testing.T) {
	for _, script := range samples[:3] {
		own, _ := madeByGit(t, script)
		index, err := parseUnchecked(own, nil)
		encoded := index.Encode(sha1.Size, time.Now().Add(time.Hour))
		if err != nil || !bytes.Equal(encoded, append(own, checksum(own, sha1.Size)...)) {
			t.Errorf("%q: got %x, %v; want %x", script, encoded, err, own)
		}
	}
}

func TestAnEntryAsNewAsTheIndexStaysInDoubt(t *testing.T) {
	own, _ := madeByGit(t, "echo 1 > a; git add a")
	index, err := parseUnchecked(own, nil)
	if err != nil {
		t.Fatal(err)
	}
	modified := time.Unix(int64(binary.BigEndian.Uint32(index.Entries[0].stat[modifiedStart:])), 0)
	for written, want := range map[time.Time]uint32{modified: 0, modified.Add(time.Second): 2} {
		again, err := Parse(index.Encode(sha1.Size, written), sha1.Size, nil)
		if err != nil || binary.BigEndian.Uint32(again.Entries[0].stat[sizeStart:]) != want {
			t.Errorf("written at %v: got %+v, %v; want the size %d", written, again, err, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, script := range samples {
		own, shared := madeByGit(f, script)
		f.Add(own, shared)
	}
	f.Fuzz(func(t *testing.T, own, shared []byte) {
		index, err := parseUnchecked(own, shared)
		if err != nil {
			return
		}
		again, err := Parse(index.Encode(sha1.Size, time.Time{}), sha1.Size, nil)
		if err != nil || !slices.EqualFunc(index.Entries, again.Entries, Same) {
			t.Fatalf("wrote %+v, and read %+v, %v", index, again, err)
		}
		for difference := range Differences(Index{}, index) {
			stages, err := ParseStages(difference.Path, Format(difference.New), sha1.Size)
			if err != nil || !slices.EqualFunc(stages, difference.New, Same) {
				t.Fatalf("formatted %+v, and read %+v, %v", difference.New, stages, err)
			}
		}
	})
}
