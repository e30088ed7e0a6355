// Package gocache is a GOCACHEPROG. It lets a build in the sandbox use what is
// in the user's own Go cache, while all that the build adds goes to another.
// Both have the go command's own layout.
package gocache

import (
	"bufio"
	"crypto/rand"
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

	"github.com/exarch-go/exarch/internal/proctree"
)

// serveFlag is the first argument of a process that is to serve.
const serveFlag = "--serve-go-cache"

// mainWasCalled keeps a program that would not serve from being named as one that does.
var mainWasCalled atomic.Bool

// Main serves the go command, and never returns, if this process was started for that. Call it first in main.
func Main() {
	mainWasCalled.Store(true)
	if len(os.Args) != 3 || os.Args[1] != serveFlag {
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
	if !mainWasCalled.Load() {
		return ""
	}
	return proctree.SelfPath()
}

// Command returns the value of GOCACHEPROG that reads through to the cache in dir, or "" if there can be none.
func Command(dir string) string {
	program := Program()
	if program == "" || strings.Contains(program+dir, "'") {
		return ""
	}
	return "'" + program + "' " + serveFlag + " '" + dir + "'"
}

// A request is what the go command sends. Package cmd/go/internal/cacheprog documents it, and the response.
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

// Serve answers the go command's requests from the cache own, or else from the cache users. It stores only in own.
func Serve(in io.Reader, out io.Writer, own, users string) error {
	if !filepath.IsAbs(own) {
		return errors.New("GOCACHE is not an absolute path")
	}
	decoder := json.NewDecoder(bufio.NewReaderSize(in, 64<<10))
	encoder := json.NewEncoder(out)
	if err := encoder.Encode(response{KnownCommands: []string{"get", "put", "close"}}); err != nil {
		return err
	}
	for {
		r, body, err := readRequest(decoder)
		if err == io.EOF {
			return nil
		}
		if err != nil {
			return err
		}
		if r.Command == "close" {
			trim(own)
			return encoder.Encode(response{ID: r.ID})
		}
		reply := answer(r, body, own, users)
		reply.ID = r.ID
		if err := encoder.Encode(reply); err != nil {
			return err
		}
	}
}

func readRequest(decoder *json.Decoder) (r request, body []byte, err error) {
	err = decoder.Decode(&r)
	if err == nil && r.BodySize > 0 {
		err = decoder.Decode(&body)
	}
	return r, body, err
}

func answer(r request, body []byte, own, users string) response {
	isPut := r.Command == "put"
	if len(r.ActionID) == 0 || (isPut && len(r.OutputID) == 0) {
		return response{Err: "the request has no ID"}
	}
	if isPut {
		return put(own, r, body)
	}
	found := get(own, r.ActionID)
	if found.Miss {
		return get(users, r.ActionID)
	}
	markUsed(actionFile(own, r.ActionID), found.DiskPath)
	return found
}

// actionFile is where a cache says which output an action had.
func actionFile(dir string, id []byte) string { return entryStem(dir, id) + "-a" }

// outputFile is where a cache keeps an output.
func outputFile(dir string, id []byte) string { return entryStem(dir, id) + "-d" }

func entryStem(dir string, id []byte) string {
	name := hex.EncodeToString(id)
	return filepath.Join(dir, name[:2], name)
}

func get(dir string, action []byte) response {
	text, _ := os.ReadFile(actionFile(dir, action))
	fields := strings.Fields(string(text)) // v1 ACTION OUTPUT SIZE TIME
	if len(fields) != 5 || fields[0] != "v1" {
		return response{Miss: true}
	}
	output, outputErr := hex.DecodeString(fields[2])
	size, sizeErr := strconv.ParseInt(fields[3], 10, 64)
	nanoseconds, timeErr := strconv.ParseInt(fields[4], 10, 64)
	if outputErr != nil || sizeErr != nil || timeErr != nil {
		return response{Miss: true}
	}
	path := outputFile(dir, output)
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() != size {
		return response{Miss: true}
	}
	made := time.Unix(0, nanoseconds)
	return response{OutputID: output, Size: size, Time: &made, DiskPath: path}
}

func put(dir string, r request, body []byte) response {
	path := outputFile(dir, r.OutputID)
	if err := store(path, body); err != nil {
		return response{Err: err.Error()}
	}
	action := fmt.Appendf(nil, "v1 %x %x %20d %20d\n", r.ActionID, r.OutputID, len(body), time.Now().UnixNano())
	if err := store(actionFile(dir, r.ActionID), action); err != nil {
		return response{Err: err.Error()}
	}
	return response{DiskPath: path}
}

// store writes a file by a rename, so that another build never reads half of it. It does not sync, for speed.
func store(path string, content []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	temp := path + "." + rand.Text()
	defer os.Remove(temp)
	if err := os.WriteFile(temp, content, 0o666); err != nil {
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

// markUsed keeps an entry from being trimmed. Doing so once an hour is enough.
func markUsed(action, output string) {
	if olderThan(action, time.Hour) {
		now := time.Now()
		os.Chtimes(action, now, now)
		os.Chtimes(output, now, now)
	}
}

// trim removes the entries that have not been used lately, unless that was done today.
func trim(dir string) {
	mark := filepath.Join(dir, "trimmed")
	if !olderThan(mark, trimEvery) {
		return
	}
	if err := os.WriteFile(mark, []byte("\n"), 0o666); err != nil {
		return
	}
	paths, _ := filepath.Glob(filepath.Join(dir, "[0-9a-f][0-9a-f]", "*-[ad]"))
	for _, path := range paths {
		if olderThan(path, keepFor) {
			os.RemoveAll(path)
		}
	}
}
