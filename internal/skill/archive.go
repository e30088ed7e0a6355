package skill

import (
	"archive/tar"
	"archive/zip"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
)

type addFunc = func(name string, mode fs.FileMode, content io.Reader) error

// readArchive reads a zip, or a tar that may be gzipped.
func readArchive(name string) (Files, error) {
	files, left := Files{}, int64(maxBytes)
	add := func(name string, mode fs.FileMode, from io.Reader) error {
		switch clean := path.Clean(name); {
		case !filepath.IsLocal(name) || strings.Contains(name, `\`):
			return fmt.Errorf("%q leaves the skill's folder", name)
		case mode.IsDir() || strings.HasPrefix(clean, "__MACOSX/"):
		case !mode.IsRegular():
			return fmt.Errorf("%q is a link or a device, which an archive of a skill cannot hold", name)
		default:
			content, err := io.ReadAll(io.LimitReader(from, left+1))
			left -= int64(len(content))
			if left < 0 || len(files) == maxFiles {
				return errTooLarge
			}
			files[clean] = file{content, mode&0o100 != 0}
			return err
		}
		return nil
	}
	if strings.HasSuffix(name, ".zip") || strings.HasSuffix(name, ".skill") {
		return files, eachZipped(name, add)
	}
	return files, eachTarred(name, add)
}

func eachZipped(name string, add addFunc) error {
	archive, err := zip.OpenReader(name)
	if err != nil {
		return err
	}
	defer archive.Close()
	for _, entry := range archive.File {
		content, err := entry.Open()
		if err == nil {
			err = errors.Join(add(entry.Name, entry.Mode(), content), content.Close())
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func eachTarred(name string, add addFunc) error {
	f, err := os.Open(name)
	if err != nil {
		return err
	}
	defer f.Close()
	var plain io.Reader = f
	if !strings.HasSuffix(name, ".tar") {
		plain, err = gzip.NewReader(f)
		if err != nil {
			return errors.New("it is not a folder, a .zip, a .tar or a .tar.gz")
		}
	}
	for archive := tar.NewReader(plain); ; {
		header, err := archive.Next()
		switch {
		case err == io.EOF:
			return nil
		case err != nil:
		case header.Typeflag == tar.TypeLink:
			err = add(header.Name, fs.ModeSymlink, nil)
		case header.Typeflag != tar.TypeXGlobalHeader:
			err = add(header.Name, header.FileInfo().Mode(), archive)
		}
		if err != nil {
			return err
		}
	}
}
