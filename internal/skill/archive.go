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

// readArchive reads a zip, or a tar that may be gzipped.
func readArchive(name string) (Files, error) {
	u := unpacker{files: Files{}, bytesLeft: maxBytes}
	if strings.HasSuffix(name, ".zip") || strings.HasSuffix(name, ".skill") {
		return u.files, u.readZip(name)
	}
	return u.files, u.readTar(name)
}

// An unpacker gathers an archive's files in memory, and refuses entries that would be unsafe to write out.
type unpacker struct {
	files     Files
	bytesLeft int64
}

func (u *unpacker) add(name string, mode fs.FileMode, from io.Reader) error {
	cleanName := path.Clean(name)
	switch {
	case !filepath.IsLocal(name) || strings.Contains(name, `\`):
		return fmt.Errorf("%q leaves the skill's folder", name)
	case mode.IsDir() || strings.HasPrefix(cleanName, "__MACOSX/"):
		return nil
	case !mode.IsRegular():
		return fmt.Errorf("%q is a link or a device, which an archive of a skill cannot hold", name)
	}

	content, err := io.ReadAll(io.LimitReader(from, u.bytesLeft+1))
	u.bytesLeft -= int64(len(content))
	if u.bytesLeft < 0 || len(u.files) == maxFiles {
		return errTooLarge
	}
	u.files[cleanName] = newFile(content, mode)
	return err
}

func (u *unpacker) readZip(name string) error {
	archive, err := zip.OpenReader(name)
	if err != nil {
		return err
	}
	defer archive.Close()
	for _, entry := range archive.File {
		content, err := entry.Open()
		if err != nil {
			return err
		}
		err = u.add(entry.Name, entry.Mode(), content)
		content.Close()
		if err != nil {
			return err
		}
	}
	return nil
}

func (u *unpacker) readTar(name string) error {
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

	archive := tar.NewReader(plain)
	for {
		header, err := archive.Next()
		switch {
		case err == io.EOF:
			return nil
		case err != nil:
			return err
		case header.Typeflag == tar.TypeLink: // a hard link has the mode of a regular file
			err = u.add(header.Name, fs.ModeSymlink, nil)
		case header.Typeflag != tar.TypeXGlobalHeader:
			err = u.add(header.Name, header.FileInfo().Mode(), archive)
		}
		if err != nil {
			return err
		}
	}
}
