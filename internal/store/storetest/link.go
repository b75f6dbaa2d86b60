package storetest

import (
	"io"
	"net"
	"sync"
	"testing"
)

// Link relays connections to one of the test's servers, and can be cut as if that had stopped.
type Link struct {
	// URL is the server's, by way of the link.
	URL string

	mu    sync.Mutex
	cut   bool
	conns []net.Conn
}

// NewLink relays to the server of a URL until the test ends.
func NewLink(t testing.TB, serverURL string) *Link {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	server := parse(t, serverURL)
	relayed := *server
	relayed.Host = listener.Addr().String()
	l := &Link{URL: relayed.String()}
	t.Cleanup(func() {
		listener.Close()
		l.Cut()
	})
	go func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			go l.relay(near, server.Host)
		}
	}()
	return l
}

func (l *Link) relay(near net.Conn, address string) {
	defer near.Close()
	far, err := net.Dial("tcp", address)
	if err != nil {
		return
	}
	defer far.Close()
	if !l.admit(near) {
		return
	}
	go func() {
		_, _ = io.Copy(far, near) // However it ends, both sides close.
		far.Close()
	}()
	_, _ = io.Copy(near, far)
}

func (l *Link) admit(conn net.Conn) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.conns = append(l.conns, conn)
	return !l.cut
}

// Cut drops every connection, and every new one until Mend.
func (l *Link) Cut() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, conn := range l.conns {
		conn.Close()
	}
	l.cut, l.conns = true, nil
}

// Mend lets connections through again.
func (l *Link) Mend() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.cut = false
}
