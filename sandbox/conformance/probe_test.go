//go:build linux

package conformance

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"os"
	"strconv"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// probeMain makes the system calls that no shell can.
func probeMain(args []string) {
	if err := probe(args[0], append(args[1:], "", "")); err != nil {
		fmt.Fprintln(os.Stderr, "probe:", err)
		os.Exit(1)
	}
	os.Exit(0)
}

func errnoOf(_, _ uintptr, errno unix.Errno) error {
	if errno != 0 {
		return errno
	}
	return nil
}

func probe(what string, args []string) error {
	number, _ := strconv.Atoi(args[0])
	switch what {
	case "dial": // NETWORK ADDRESS
		conn, err := net.DialTimeout(args[0], args[1], 5*time.Second)
		if err != nil {
			return err
		}
		fmt.Fprint(conn, "GET / HTTP/1.0\r\n\r\n")
		_, err = io.Copy(os.Stdout, conn)
		return err
	case "send": // NETWORK ADDRESS, without connecting
		local := "127.0.0.1:0"
		to := net.Addr(&net.UnixAddr{Name: args[1], Net: args[0]})
		if args[0] == "udp" {
			to = net.UDPAddrFromAddrPort(netip.MustParseAddrPort(args[1]))
		} else {
			local = "datagram.sock"
		}
		conn, err := net.ListenPacket(args[0], local)
		if err == nil {
			_, err = conn.WriteTo([]byte("x"), to)
		}
		return err
	case "fastopen":
		fd, err := unix.Socket(unix.AF_INET, unix.SOCK_STREAM, 0)
		if err != nil {
			return err
		}
		to := &unix.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}, Port: number}
		return unix.Sendto(fd, []byte("GET / HTTP/1.0\r\n\r\n"), unix.MSG_FASTOPEN, to)
	case "get", "tunnel": // URL [PROXY]
		return get(what == "tunnel", args[0], cmp.Or(args[1], os.Getenv("HTTP_PROXY")))
	case "request":
		return probeRequest(args)
	case "selftest":
		hello := func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "hello") }
		server := httptest.NewServer(http.HandlerFunc(hello))
		return get(false, server.URL, "")
	case "serve": // NETWORK ADDRESS; writes the address to the file "listening"
		listener, err := net.Listen(args[0], args[1])
		if err != nil {
			return err
		}
		os.WriteFile("listening.new", []byte(listener.Addr().String()), 0o644)
		os.Rename("listening.new", "listening")
		return http.Serve(listener, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			fmt.Println("a line of log")
			fmt.Fprint(w, "hello")
		}))
	case "onlyloopback":
		fd, _ := unix.Socket(unix.AF_INET, unix.SOCK_STREAM, 0)
		unix.BindToDevice(fd, "")
		device, _ := unix.GetsockoptString(fd, unix.SOL_SOCKET, unix.SO_BINDTODEVICE)
		interfaces, err := net.Interfaces()
		for _, i := range interfaces {
			if device != "lo" && i.Flags&net.FlagUp != 0 && i.Flags&net.FlagLoopback == 0 {
				return errors.New("sockets can use " + i.Name)
			}
		}
		return err
	case "socket": // DOMAIN TYPE
		kind, _ := strconv.Atoi(args[1])
		_, err := unix.Socket(number, kind, 1)
		return err
	case "trace":
		return unix.PtraceSeize(number)
	case "limit":
		return unix.Prlimit(number, unix.RLIMIT_CORE, &unix.Rlimit{}, nil)
	case "truncate":
		return unix.Truncate(args[0], 0)
	case "opentrunc":
		_, err := unix.Open(args[0], unix.O_RDONLY|unix.O_TRUNC, 0)
		return err
	case "fchmod":
		fd, err := unix.Open(args[0], unix.O_RDONLY, 0)
		return cmp.Or(err, unix.Fchmod(fd, 0o777))
	case "xattr":
		return unix.Setxattr(args[0], "user.probe", []byte("x"), 0)
	case "rename":
		return unix.Rename(args[0], args[1])
	case "pty", "inject":
		master, err := unix.Open("/dev/ptmx", unix.O_RDWR|unix.O_NOCTTY, 0)
		err = cmp.Or(err, unix.IoctlSetPointerInt(master, unix.TIOCSPTLCK, 0))
		if err != nil {
			return err
		}
		peer, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(master), unix.TIOCGPTPEER, unix.O_RDWR|unix.O_NOCTTY)
		if errno != 0 {
			return errno
		}
		if what == "inject" { // into its own terminal, which is what the kernel would allow
			unix.Setsid()
			unix.IoctlSetInt(int(peer), unix.TIOCSCTTY, 0)
			return unix.IoctlSetPointerInt(int(peer), unix.TIOCSTI, 'x')
		}
		unix.Write(int(peer), []byte("hello"))
		_, err = io.CopyN(os.Stdout, os.NewFile(uintptr(master), "pty"), 5)
		return err
	case "ring":
		return errnoOf(unix.Syscall(unix.SYS_IO_URING_SETUP, 1, uintptr(unsafe.Pointer(new([120]byte))), 0))
	case "keyring":
		_, err := unix.KeyctlGetKeyringID(unix.KEY_SPEC_THREAD_KEYRING, true)
		return err
	case "attach":
		_, err := unix.SysvShmAttach(number, 0, 0)
		return err
	}
	return errors.New("no such probe")
}

func get(tunnel bool, target, proxy string) error {
	transport := &http.Transport{}
	through, _ := url.Parse(proxy)
	if tunnel {
		conn, err := net.Dial("tcp", through.Host)
		if err != nil {
			return err
		}
		request := &http.Request{Header: http.Header{}}
		password, _ := through.User.Password()
		request.SetBasicAuth("exarch", password)
		const connectThenGet = "CONNECT %s HTTP/1.1\r\nHost: %[1]s\r\nProxy-Authorization: %s\r\n" +
			"Connection: close\r\n\r\nGET / HTTP/1.0\r\n\r\n"
		fmt.Fprintf(conn, connectThenGet, target, request.Header.Get("Authorization"))
		reply, err := io.ReadAll(conn)
		os.Stdout.Write(reply)
		if len(reply) < 12 || string(reply[9:12]) != "200" {
			return errors.New("no tunnel")
		}
		return err
	}
	if proxy != "" {
		transport.Proxy = http.ProxyURL(through)
	}
	response, err := (&http.Client{Transport: transport}).Get(target)
	if err != nil {
		return err
	}
	io.Copy(os.Stdout, response.Body)
	if response.StatusCode != http.StatusOK {
		return errors.New(response.Status)
	}
	return nil
}
