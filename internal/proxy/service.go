package proxy

import (
	"io"
	"net"
	"net/http"
	"strings"
)

// ServiceDomain ends the names that are answered in exarch's own process. They are never looked up.
const ServiceDomain = ".exarch.invalid"

// A Provider is a Gate that also offers services to its program.
type Provider interface {
	// Service returns what answers for a name in ServiceDomain, or nil if nothing does.
	Service(host string) http.Handler
}

func isService(r *http.Request) bool { return strings.HasSuffix(r.URL.Hostname(), ServiceDomain) }

// serveService hands a request of any method, CONNECT included, to the service that it names.
func serveService(w http.ResponseWriter, r *http.Request, gate Gate) {
	var service http.Handler
	if provider, ok := gate.(Provider); ok {
		service = provider.Service(r.URL.Hostname())
	}
	if service == nil {
		http.Error(w, "exarch has no service named "+r.URL.Hostname(), http.StatusNotFound)
		return
	}
	r.Header.Del("Proxy-Authorization")
	service.ServeHTTP(w, r)
}

// Accept says yes to a CONNECT request and returns the program's stream, for the caller to close.
func Accept(w http.ResponseWriter) (net.Conn, error) {
	program, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return nil, err
	}
	io.WriteString(program, "HTTP/1.1 200 Connection established\r\n\r\n")
	if early := buffered.Reader.Buffered(); early > 0 {
		return &stream{Conn: program, from: io.MultiReader(io.LimitReader(buffered, int64(early)), program)}, nil
	}
	return program, nil
}

// A stream is a connection of which the first bytes have been read already, and are read again.
type stream struct {
	net.Conn
	from io.Reader
}

func (s *stream) Read(p []byte) (int, error) { return s.from.Read(p) }

// CloseWrite tells the program that there is no more to read.
func (s *stream) CloseWrite() error {
	if half, ok := s.Conn.(interface{ CloseWrite() error }); ok {
		return half.CloseWrite()
	}
	return s.Conn.Close()
}
