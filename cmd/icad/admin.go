package main

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"time"

	"github.com/icad-project/icad/internal/client"
	"github.com/icad-project/icad/internal/daemon"
)

type tokenCommand struct {
	Owner      string   `arg:"" help:"Who owns what is stored with the token. An owner may hold several."`
	TokensFile string   `required:"" placeholder:"FILE" help:"File to add the token's hash to. It is made if it does not exist."`
	Admin      bool     `help:"Let the token see every owner's datasets and jobs."`
	OwnerQuota byteSize `placeholder:"SIZE" help:"Storage for this owner, in place of the server's --quota."`
}

func (t *tokenCommand) Run(c console) error {
	token, err := daemon.CreateToken(t.TokensFile, daemon.Grant{Owner: t.Owner, Admin: t.Admin, Quota: int64(t.OwnerQuota)})
	if err != nil {
		return err
	}
	fmt.Fprintf(c.log, "%s holds only the token's hash, so it cannot be shown again.\n", t.TokensFile)
	_, err = fmt.Fprintln(c.out, token)
	return err
}

type backupCommand struct {
	Archive string `arg:"" help:"File to write, or - for standard output."`
	storeFlags
}

func (b *backupCommand) Run(ctx context.Context, c console) error {
	if b.Archive == "-" {
		return daemon.Backup(ctx, b.config(), c.out)
	}
	return writeWhole(b.Archive, 0o600, func(file *os.File) error {
		if err := daemon.Backup(ctx, b.config(), file); err != nil {
			return err
		}
		return file.Sync()
	})
}

type restoreCommand struct {
	Archive *os.File `arg:"" help:"File that icad backup wrote, or - for standard input."`
	storeFlags
}

func (r *restoreCommand) Run(ctx context.Context) error {
	defer r.Archive.Close()
	return daemon.Restore(ctx, r.config(), r.Archive)
}

// healthCommand takes the daemon's own flags, so in a container it needs none.
type healthCommand struct {
	Listen  string `default:"${listen}" help:"Address that the daemon was told to serve on."`
	TLSCert string `placeholder:"FILE" help:"The daemon's certificate, if it serves HTTPS."`
}

func (h *healthCommand) Run(ctx context.Context) error {
	host, port, err := net.SplitHostPort(h.Listen)
	if err != nil {
		return err
	}
	if host == "" || net.ParseIP(host).IsUnspecified() {
		host = "127.0.0.1"
	}
	scheme := "http://"
	if h.TLSCert != "" {
		scheme = "https://"
	}
	// The certificate names the public host, not this address, and the probe carries no secret.
	transport := &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}, DisableKeepAlives: true}
	probe := client.Client{URL: scheme + net.JoinHostPort(host, port), HTTP: &http.Client{Transport: transport, Timeout: 5 * time.Second}}
	return probe.Call(ctx, http.MethodGet, "/readyz", nil, nil)
}

// writeWhole makes the file at path appear only once write has filled it.
func writeWhole(path string, mode os.FileMode, write func(*os.File) error) error {
	partial := fmt.Sprintf("%s.%d.partial", path, os.Getpid())
	file, err := os.OpenFile(partial, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	defer os.Remove(partial)
	if err := errors.Join(write(file), file.Close()); err != nil {
		return err
	}
	return os.Rename(partial, path)
}
