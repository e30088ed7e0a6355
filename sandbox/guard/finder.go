package guard

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/sandbox"
	"github.com/exarch-go/exarch/sandbox/world"
)

// A finder looks up programs where the sandbox would find them: on the machine, or in a container's image.
type finder struct {
	options  *Options
	sandbox  *lazySandbox
	reporter reporter
	paths    *paths
	confined bool // programs go to the sandbox
}

// find returns the path to start a program by, and the request to judge.
// A name with a separator in it is a path, relative to dir. Any other is looked up in searchPath.
func (f *finder) find(name, dir, searchPath string) (string, grant.Request, error) {
	image, err := f.image()
	if err != nil {
		return "", grant.Request{}, f.reporter.cannotConfine(name, err)
	}
	isPath := strings.ContainsAny(name, "/"+string(filepath.Separator))
	searched := []string{""}
	if !isPath {
		searched = searchDirs(searchPath, image)
	}

	failure := world.ErrNotFound
	for _, entry := range searched {
		for _, suffix := range programSuffixes(name) {
			path := join(dir, join(entry, name+suffix))
			real, info, err := f.stat(path, isPath, image)
			if err != nil {
				continue
			}
			switch {
			case isRunnable(info):
				return path, grant.Request{Kind: grant.Exec, Target: real, Name: filepath.Base(name)}, nil
			case !info.IsDir():
				failure = &fs.PathError{Op: "exec", Path: path, Err: syscall.EACCES}
			case isPath:
				failure = &fs.PathError{Op: "exec", Path: path, Err: syscall.EISDIR}
			}
		}
	}
	return "", grant.Request{}, failure
}

func searchDirs(searchPath string, image *sandbox.Image) []string {
	dirs := filepath.SplitList(searchPath)
	if searchPath == "" {
		dirs = []string{"/usr/local/bin", "/usr/bin", "/bin"}
	}
	if image != nil {
		dirs = append(dirs, filepath.SplitList(grant.Getenv(image.Env, "PATH"))...)
	}
	return dirs
}

// stat describes a file that may be the program, and returns the path that the grant would know it by.
// Most candidates from PATH do not exist, so their links are followed only once they prove runnable.
func (f *finder) stat(path string, namedByPath bool, image *sandbox.Image) (string, fs.FileInfo, error) {
	if image != nil && sandbox.InImage(filepath.Clean(path)) {
		return statInImage(image, path)
	}
	real := f.paths.outside(path)
	isResolved := (namedByPath && !f.paths.unrestricted) || f.paths.mount != nil
	if isResolved {
		real = f.paths.real(path)
	}
	info, err := os.Stat(f.paths.mount.Path(real))
	if err == nil && !isResolved && f.confined && isRunnable(info) {
		real = f.paths.real(path)
	}
	return real, info, err
}

// join is filepath.Join, but leaves .. for the system to resolve, since what comes before it may be a link.
func join(dir, path string) string {
	switch {
	case filepath.IsAbs(path) || dir == "":
		return path
	case strings.Contains(path, ".."):
		return dir + string(filepath.Separator) + path
	}
	return filepath.Join(dir, path)
}

// image returns the system that programs have in place of the machine's, if they have one.
func (f *finder) image() (*sandbox.Image, error) {
	if !f.options.Imaged || !f.confined {
		return nil, nil
	}
	level, err := f.sandbox.get().Level()
	return level.Image, err
}

// statInImage returns the path that the grant would know an image's file by, and what is there.
func statInImage(image *sandbox.Image, path string) (string, fs.FileInfo, error) {
	real := grant.Resolve(path, func(step string) (string, error) { return os.Readlink(image.Root + step) })
	info, err := os.Lstat(image.Root + real)
	if top, rest, ok := strings.Cut(real[1:], "/"); ok {
		real = filepath.Join(grant.RealPath("/"+top), rest) // /bin may be /usr/bin here
	}
	return real, info, err
}
