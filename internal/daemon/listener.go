package daemon

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"time"
)

var errExposed = errors.New("other machines could reach it, and there are no tokens; make one with icad token and give --tokens-file, or listen on 127.0.0.1")

// listener is the daemon's HTTP server.
type listener struct {
	socket net.Listener
	scheme string
	server *http.Server
	// unused holds the connections that have sent nothing yet. Browsers open them ahead
	// of need, and http.Server would wait five seconds for each.
	unused sync.Map
}

func listen(ctx context.Context, config Config) (*listener, error) {
	address, err := net.ResolveTCPAddr("tcp", config.Listen)
	if err != nil {
		return nil, fmt.Errorf("the address to listen on: %w", err)
	}
	if !address.IP.IsLoopback() && config.TokensFile == "" && !config.WorkerOnly {
		return nil, fmt.Errorf("refusing to listen on %s: %w", config.Listen, errExposed)
	}
	l := &listener{scheme: "http"}
	var secure *tls.Config
	if config.TLSCert != "" {
		certificate, err := tls.LoadX509KeyPair(config.TLSCert, config.TLSKey)
		if err != nil {
			return nil, fmt.Errorf("loading the TLS certificate: %w", err)
		}
		// HTTP/2 is not offered: it is slower for large transfers, and its deadlines mean something else.
		secure = &tls.Config{Certificates: []tls.Certificate{certificate}, MinVersion: tls.VersionTLS12}
	}
	if l.socket, err = new(net.ListenConfig).Listen(ctx, "tcp", address.String()); err != nil {
		return nil, err
	}
	if secure != nil {
		l.socket, l.scheme = tls.NewListener(l.socket, secure), "https"
	}
	l.server = &http.Server{
		ReadHeaderTimeout: config.StallTimeout,
		IdleTimeout:       2 * time.Minute,
		ErrorLog:          slog.NewLogLogger(config.Logger.Handler(), slog.LevelWarn),
		ConnState:         l.track,
	}
	return l, nil
}

func (l *listener) track(conn net.Conn, state http.ConnState) {
	if state == http.StateNew {
		l.unused.Store(conn, conn)
	} else {
		l.unused.Delete(conn)
	}
}

// abandon frees the port of a listener that has not served. It may be nil.
func (l *listener) abandon() error {
	if l == nil {
		return nil
	}
	return l.socket.Close()
}

func (l *listener) serve(handler http.Handler) {
	l.server.Handler = handler
	go func() {
		if err := l.server.Serve(l.socket); !errors.Is(err, http.ErrServerClosed) {
			l.server.ErrorLog.Print("serving has stopped: ", err)
		}
	}()
}

// stopAccepting closes the port. Calling finish waits for the requests in flight, until a moment after its context ends.
func (l *listener) stopAccepting() (finish func(context.Context)) {
	patience, giveUp := context.WithCancel(context.Background())
	drained := make(chan struct{})
	go func() {
		defer close(drained)
		_ = l.server.Shutdown(patience) // What it leaves is closed below.
	}()
	return func(ctx context.Context) {
		defer giveUp()
		l.unused.Range(func(_, conn any) bool {
			conn.(net.Conn).Close()
			return true
		})
		const toAnswerWaiters = 500 * time.Millisecond
		defer context.AfterFunc(ctx, func() { time.AfterFunc(toAnswerWaiters, giveUp) })()
		<-drained
		l.server.Close()
	}
}
