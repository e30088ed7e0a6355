package helper

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strconv"
	"strings"
)

// An objectReader reads the objects of the repository that git is pushing from. It starts git at the first one.
type objectReader struct {
	git     *exec.Cmd
	ids     io.WriteCloser
	objects *bufio.Reader
}

func (o *objectReader) start() (err error) {
	o.git = exec.Command("git", "--no-replace-objects", "cat-file", "--batch")
	// A partial clone would go and fetch each of the remote's commits that it lacks.
	o.git.Env = append(os.Environ(), "GIT_NO_LAZY_FETCH=1", "GIT_ALLOW_PROTOCOL=")
	o.ids, err = o.git.StdinPipe()
	if err != nil {
		return err
	}
	output, err := o.git.StdoutPipe()
	if err != nil {
		return err
	}
	o.objects = bufio.NewReader(output)
	return o.git.Start()
}

// read returns a commit or a tag, or else nothing.
func (o *objectReader) read(id string) (kind string, content []byte) {
	if o.git == nil && o.start() != nil {
		o.git = nil
		return "", nil
	}
	fmt.Fprintln(o.ids, id)
	line, err := o.objects.ReadString('\n')
	if err != nil {
		o.close()
	}
	fields := strings.Fields(line) // the id, and then "missing", or the type and the size
	if len(fields) != 3 {
		return "", nil
	}
	kind = fields[1]
	size, _ := strconv.Atoi(fields[2])
	if kind != "commit" && kind != "tag" {
		o.objects.Discard(size + 1)
		return "", nil
	}
	content = make([]byte, size+1) // a line break follows it
	io.ReadFull(o.objects, content)
	return kind, content[:size]
}

func (o *objectReader) close() {
	if o.git != nil {
		o.ids.Close()
		o.git.Wait()
		o.git = nil
	}
}
