// Package gocache is a GOCACHEPROG. It lets a build in the sandbox use what is
// in the user's own Go cache, while all that the build adds goes to another.
// Both have the go command's own layout.
package gocache

import (
	"bufio"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"time"
)

const entry = "--serve-go-cache"

// mainWasCalled keeps a program that would not serve from being named as one that does.
var mainWasCalled atomic.Bool

// Main serves the go command, and never returns, if this process was started for that. Call it first in main.
func Main() {
	mainWasCalled.Store(true)
	if len(os.Args) != 3 || os.Args[1] != entry {
		return
	}
	if err := Serve(os.Stdin, os.Stdout, os.Getenv("GOCACHE"), os.Args[2]); err != nil {
		fmt.Fprintln(os.Stderr, "exarch: serving Go's cache:", err)
		os.Exit(1)
	}
	os.Exit(0)
}

// Program returns the path of the program that serves, or "" if this one cannot.
func Program() string {
	path, err := os.Executable()
	if _, statErr := os.Stat(path); err != nil || statErr != nil || !mainWasCalled.Load() {
		return ""
	}
	return path
}

// Command returns the value of GOCACHEPROG that reads through to the cache in dir, or "" if there can be none.
func Command(dir string) string {
	program := Program()
	if program == "" || strings.Contains(program+dir, "'") {
		return ""
	}
	return "'" + program + "' " + entry + " '" + dir + "'"
}

type request struct {
	ID                 int64
	Command            string
	ActionID, OutputID []byte
	BodySize           int64
}

type response struct {
	ID            int64
	Err           string     `json:",omitempty"`
	KnownCommands []string   `json:",omitempty"`
	Miss          bool       `json:",omitempty"`
	OutputID      []byte     `json:",omitempty"`
	Size          int64      `json:",omitempty"`
	Time          *time.Time `json:",omitempty"`
	DiskPath      string     `json:",omitempty"`
}

// Serve answers requests from own, or else from users, and stores in own.
func Serve(in io.Reader, out io.Writer, own, users string) error {
	if !filepath.IsAbs(own) {
		return errors.New("GOCACHE is not an absolute path")
	}
	decoder := json.NewDecoder(bufio.NewReaderSize(in, 64<<10))
	encoder := json.NewEncoder(out)
	answer := response{KnownCommands: []string{"get", "put", "close"}}
	for closed := false; ; {
		if err := encoder.Encode(answer); err != nil || closed {
			return err
		}
		var r request
		var body []byte
		err := decoder.Decode(&r)
		if err == nil && r.BodySize > 0 {
			err = decoder.Decode(&body)
		}
		if err == io.EOF {
			return nil
		} else if err != nil {
			return err
		}
		switch {
		case r.Command == "close":
			trim(own)
			answer, closed = response{}, true
		case len(r.ActionID) == 0 || r.Command == "put" && len(r.OutputID) == 0:
			answer = response{Err: "the request has no ID"}
		case r.Command == "put":
			answer = put(own, r, body)
		default:
			answer = get(own, r.ActionID)
			if answer.Miss {
				answer = get(users, r.ActionID)
			} else {
				touch(file(own, r.ActionID, "a"), answer.DiskPath)
			}
		}
		answer.ID = r.ID
	}
}

func file(dir string, id []byte, kind string) string {
	name := hex.EncodeToString(id)
	return filepath.Join(dir, name[:2], name+"-"+kind)
}

func get(dir string, action []byte) response {
	text, _ := os.ReadFile(file(dir, action, "a"))
	fields := strings.Fields(string(text)) // v1 ACTION OUTPUT SIZE TIME
	if len(fields) != 5 || fields[0] != "v1" {
		return response{Miss: true}
	}
	output, err1 := hex.DecodeString(fields[2])
	size, err2 := strconv.ParseInt(fields[3], 10, 64)
	nanoseconds, err3 := strconv.ParseInt(fields[4], 10, 64)
	if errors.Join(err1, err2, err3) != nil {
		return response{Miss: true}
	}
	path := file(dir, output, "d")
	made := time.Unix(0, nanoseconds)
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() != size {
		return response{Miss: true}
	}
	return response{OutputID: output, Size: size, Time: &made, DiskPath: path}
}

func put(dir string, r request, body []byte) response {
	path := file(dir, r.OutputID, "d")
	err := store(path, body)
	if err == nil {
		err = store(file(dir, r.ActionID, "a"), fmt.Appendf(nil, "v1 %x %x %20d %20d\n", r.ActionID, r.OutputID, len(body), time.Now().UnixNano()))
	}
	if err != nil {
		return response{Err: err.Error()}
	}
	return response{DiskPath: path}
}

func store(path string, content []byte) error {
	temp := path + "." + strconv.Itoa(os.Getpid()) + "." + strconv.FormatInt(time.Now().UnixNano(), 36)
	defer os.Remove(temp)
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o777), os.WriteFile(temp, content, 0o666)); err != nil {
		return err
	}
	if info, err := os.Lstat(path); err == nil && info.IsDir() {
		os.RemoveAll(path) // the go command keeps a program that way
	}
	return os.Rename(temp, path)
}

// The go command keeps what was used in the last five days, and looks once a day. So does this.
const (
	keepFor   = 5 * 24 * time.Hour
	trimEvery = 24 * time.Hour
)

func olderThan(path string, age time.Duration) bool {
	info, err := os.Lstat(path)
	return err != nil || time.Since(info.ModTime()) > age
}

func touch(paths ...string) {
	if olderThan(paths[0], time.Hour) {
		for _, path := range paths {
			os.Chtimes(path, time.Now(), time.Now())
		}
	}
}

func trim(dir string) {
	mark := filepath.Join(dir, "trimmed")
	if !olderThan(mark, trimEvery) || os.WriteFile(mark, []byte("\n"), 0o666) != nil {
		return
	}
	paths, _ := filepath.Glob(filepath.Join(dir, "[0-9a-f][0-9a-f]", "*-[ad]"))
	for _, path := range paths {
		if olderThan(path, keepFor) {
			os.RemoveAll(path)
		}
	}
}
