package proxy

import (
	"net"
	"net/http"
	"time"
)

// Door is a second address of the proxy, for programs that cannot be given a password, as the JVM cannot.
// The sandbox says which command asks to connect there. It is IPv4's dummy address, and is never dialled.
const (
	DoorHost = "192.0.0.8"
	DoorPort = "3128"
	Door     = DoorHost + ":" + DoorPort
)

// OpenDoor returns a connection to the proxy on which gate judges every request.
func (s *Server) OpenDoor(gate Gate) net.Conn {
	program, own := net.Pipe()
	c := &client{gate: gate, transport: s.newTransport(gate)}
	serveConn(own, func(w http.ResponseWriter, r *http.Request) { s.serveClient(w, r, c) })
	return program
}

// serveConn answers the requests on one connection, in the background, until the program closes it.
func serveConn(conn net.Conn, handler http.HandlerFunc) {
	server := &http.Server{Handler: handler, ReadHeaderTimeout: time.Minute, ErrorLog: quiet()}
	server.Serve(&oneConn{conn: conn})
}

// oneConn is a listener that has one connection to give.
type oneConn struct {
	conn  net.Conn
	given bool
}

func (l *oneConn) Accept() (net.Conn, error) {
	if l.given {
		return nil, net.ErrClosed
	}
	l.given = true
	return l.conn, nil
}

func (l *oneConn) Addr() net.Addr { return l.conn.LocalAddr() }

func (l *oneConn) Close() error { return nil }
