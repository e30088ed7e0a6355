//go:build linux && (amd64 || arm64)

package vm

import (
	"context"
	"net"
)

// A listener gives the proxy the guest's connections.
type listener struct {
	conns  chan net.Conn
	closed context.Context
	close  context.CancelFunc
}

func newListener() *listener {
	l := &listener{conns: make(chan net.Conn)}
	l.closed, l.close = context.WithCancel(context.Background())
	return l
}

func (l *listener) offer(conn net.Conn) {
	select {
	case l.conns <- conn:
	case <-l.closed.Done():
		conn.Close()
	}
}

func (l *listener) Accept() (net.Conn, error) {
	select {
	case conn := <-l.conns:
		return conn, nil
	case <-l.closed.Done():
		return nil, net.ErrClosed
	}
}

func (l *listener) Addr() net.Addr { return &net.UnixAddr{Net: "vm", Name: "proxy"} }

func (l *listener) Close() error {
	l.close()
	return nil
}
