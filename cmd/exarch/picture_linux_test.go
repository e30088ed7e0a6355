package main

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/exarch-go/exarch/internal/xattr"
)

// printPicture is the command `picture DIR`.
func printPicture() { fmt.Print(picture(os.Args[1])) }

// picture has a line for each entry of a tree but its .git, with all that undo restores of it except its time.
func picture(root string) string {
	var b strings.Builder
	firstNames := map[uint64]string{}
	filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		name, _ := filepath.Rel(root, path)
		if name == ".git" && entry.IsDir() {
			return fs.SkipDir
		}
		info, statErr := os.Lstat(path)
		if err != nil || statErr != nil {
			fmt.Fprintf(&b, "%q cannot be read\n", name)
			return nil
		}
		stat := info.Sys().(*syscall.Stat_t)
		content, _ := os.Readlink(path)
		if entry.Type().IsRegular() {
			content = describeContent(path)
			if firstNames[stat.Ino] == "" {
				firstNames[stat.Ino] = name
			}
			content += " " + firstNames[stat.Ino]
		}
		attributes := attributesOf(path, entry)
		fmt.Fprintf(&b, "%q %v %d:%d %s %q\n", name, info.Mode(), stat.Uid, stat.Gid, content, attributes)
		return nil
	})
	return b.String()
}

func describeContent(path string) string {
	data, _ := os.ReadFile(path)
	if len(data) > 300 {
		return fmt.Sprintf("%x", sha256.Sum256(data))
	}
	return fmt.Sprintf("%q", data)
}

func attributesOf(path string, entry fs.DirEntry) []xattr.Attribute {
	if !entry.IsDir() && !entry.Type().IsRegular() {
		return nil
	}
	file, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer file.Close()
	return xattr.Get(file)
}
