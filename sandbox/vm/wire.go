//go:build linux && (amd64 || arm64)

package vm

import (
	"bufio"
	"encoding/gob"
	"io"
	"net"
	"sync"
	"syscall"
	"time"

	"github.com/hashicorp/yamux"

	"github.com/exarch-go/exarch/sandbox"
	"github.com/exarch-go/exarch/sandbox/world"
)

// A request opens a stream, from either side. Op says which fields count.
type request struct {
	Op       op
	Session  uint64
	Now      time.Time
	Job      uint64
	Policy   *sandbox.Policy
	Command  *sandbox.Command // without its streams and Dial
	HasInput bool
	// Stdout and Stderr say under which number each of the program's outputs is to be sent.
	Stdout, Stderr int
	Output         int // the one to stop
	Address        string
	Port           int
}

// The numbers under which a program's outputs are sent.
const (
	noOutput = iota
	stdout
	stderr
)

type op int

const (
	// From the host.
	opOpen op = iota // a session, which lasts until the stream is closed
	opRun            // followed by the program's input; answered with its output, then its end
	opStop           // a job, or only one of its outputs
	opLingering
	opDial // a port in the guest; the stream becomes the connection
	// From the guest.
	opProxy   // the stream is a connection to the proxy
	opConnect // an address outside; the stream becomes the connection
	opListening
)

// A reply answers a request. A command is answered with one for each piece of its output, and a last one.
type reply struct {
	Output int // if not zero, Data is from that output, and more follows
	Data   []byte

	Error     string
	Errno     syscall.Errno
	Denied    bool
	Exit      world.Exit
	Level     sandbox.Level
	Lingering bool
}

// greeting is the guest's first word. What the host sent before it would be lost.
const greeting = '!'

func muxConfig() *yamux.Config {
	config := yamux.DefaultConfig()
	// An emulated guest may be slow for long, and its death shows as QEMU's.
	config.EnableKeepAlive = false
	config.StreamOpenTimeout = 0
	config.StreamCloseTimeout = 0
	config.ConnectionWriteTimeout = time.Hour
	config.LogOutput = io.Discard
	return config
}

// A stream carries messages, and then perhaps plain bytes. Closing it ends only what this side sends.
type stream struct {
	net.Conn
	reader  *bufio.Reader
	decoder *gob.Decoder

	sending sync.Mutex
	writer  *bufio.Writer
	encoder *gob.Encoder
}

func newStream(conn net.Conn) *stream {
	s := &stream{Conn: conn, reader: bufio.NewReader(conn), writer: bufio.NewWriter(conn)}
	s.decoder = gob.NewDecoder(s.reader)
	s.encoder = gob.NewEncoder(s.writer)
	return s
}

func (s *stream) Read(p []byte) (int, error) { return s.reader.Read(p) }

func (s *stream) send(message any) error {
	s.sending.Lock()
	defer s.sending.Unlock()
	if err := s.encoder.Encode(message); err != nil {
		return err
	}
	return s.writer.Flush()
}

func (s *stream) receive() (r reply, err error) {
	err = s.decoder.Decode(&r)
	return r, err
}

// open opens a stream with a request.
func open(mux *yamux.Session, r request) (*stream, error) {
	conn, err := mux.Open()
	if err != nil {
		return nil, err
	}
	s := newStream(conn)
	return s, s.send(r)
}

// call opens a stream and takes the first reply. The caller closes the stream, if there is no error.
func call(mux *yamux.Session, r request) (*stream, reply, error) {
	s, err := open(mux, r)
	if err != nil {
		return nil, reply{}, err
	}
	answer, err := s.receive()
	if err != nil {
		s.Close()
	}
	return s, answer, err
}

// tell sends a request that has no reply.
func tell(mux *yamux.Session, r request) {
	if s, err := open(mux, r); err == nil {
		s.Close()
	}
}

// serve hands each stream that the other side opens to handle, which must close it.
func serve(mux *yamux.Session, handle func(request, *stream)) {
	for {
		conn, err := mux.Accept()
		if err != nil {
			return
		}
		go func() {
			s := newStream(conn)
			var r request
			if err := s.decoder.Decode(&r); err != nil {
				s.Close()
				return
			}
			handle(r, s)
		}()
	}
}
