package markdown

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
)

const (
	// maxSize is how much of one file is read.
	maxSize = 1 << 20
	// maxEntries bounds the search of one folder, to which a link could lead all of a disk.
	maxEntries = 10_000
)

// Read returns the [Text] of a regular file. It takes the function that opens one, such as [os.Open].
func Read(path string, open func(string) (*os.File, error)) (string, error) {
	info, err := os.Stat(path)
	if err != nil {
		return "", err
	}
	if !info.Mode().IsRegular() {
		return "", errors.New("it is not a regular file")
	}
	file, err := open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	content, err := io.ReadAll(io.LimitReader(file, maxSize))
	if err != nil {
		return "", err
	}
	text := Text(content)
	if strings.Contains(text, "\x00") {
		return "", errors.New("it is not text; save it as UTF-8")
	}
	return text, nil
}

// Files lists the Markdown files in a folder and below it, the shallowest first. It follows links, each only once,
// and leaves out what is hidden.
func Files(folder string) (files []string) {
	seen := map[string]bool{}
	count := 0
	for dirs := []string{folder}; len(dirs) > 0 && count < maxEntries; dirs = dirs[1:] {
		entries, err := os.ReadDir(dirs[0])
		if err != nil {
			continue
		}
		real, err := filepath.EvalSymlinks(dirs[0])
		if err != nil || seen[real] {
			continue
		}
		seen[real] = true
		count += len(entries)
		for _, entry := range entries {
			path := filepath.Join(dirs[0], entry.Name())
			switch {
			case strings.HasPrefix(entry.Name(), "."):
			case strings.EqualFold(filepath.Ext(path), ".md") && !entry.IsDir():
				files = append(files, path)
			case !entry.Type().IsRegular():
				dirs = append(dirs, path)
			}
		}
	}
	return files
}
