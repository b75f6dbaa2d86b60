package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"os"
	"path/filepath"

	"github.com/icad-project/icad/internal/client"
	"github.com/icad-project/icad/internal/daemon"
)

// serverFlags choose the daemon that does the work.
type serverFlags struct {
	Server string `group:"Where it runs" placeholder:"URL" xor:"where" help:"Server to use. Without one, icad does the work itself."`
	Token  string `group:"Where it runs" placeholder:"TOKEN" help:"Bearer token for the server. Prefer the variable, which other users cannot see."`
}

// embeddedFlags set up the daemon that runs inside the command when there is no server.
type embeddedFlags struct {
	Keep        string   `group:"Where it runs" placeholder:"DIR" xor:"where" help:"Without a server, keep datasets and jobs in this data folder, so that later jobs can name them."`
	MemoryLimit byteSize `group:"Where it runs" placeholder:"SIZE" help:"Without a server, the memory that a job may take. The default is three quarters of the machine's."`
	limitFlags
}

// connect calls use with a client of the server, or else of an embedded daemon.
func (f serverFlags) connect(ctx context.Context, c console, local embeddedFlags, use func(*client.Client) error) error {
	if f.Server == "" {
		return local.embed(ctx, c, use)
	}
	if u, err := url.Parse(f.Server); err != nil || (u.Scheme != "http" && u.Scheme != "https") {
		return fmt.Errorf("--server is %q, but it must be a URL such as http://127.0.0.1:8080", f.Server)
	}
	return use(&client.Client{URL: f.Server, Token: f.Token})
}

func (f embeddedFlags) embed(ctx context.Context, c console, use func(*client.Client) error) error {
	dir, err := os.MkdirTemp("", "icad-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	config := daemon.Config{
		Listen:      "127.0.0.1:0",
		DataDir:     f.Keep,
		TokensFile:  filepath.Join(dir, "tokens"),
		MemoryLimit: int64(f.MemoryLimit),
		Version:     version(),
		Logger:      slog.New(slog.NewTextHandler(c.log, &slog.HandlerOptions{Level: slog.LevelError})),
	}
	if f.Keep == "" {
		config.DataDir, config.Temporary = filepath.Join(dir, "data"), true
	}
	f.apply(&config)
	// On a shared machine other users can reach a loopback port.
	token, err := daemon.CreateToken(config.TokensFile, daemon.Grant{Owner: "local", Admin: true})
	if err != nil {
		return err
	}
	d, err := daemon.Start(ctx, config)
	if err != nil {
		return err
	}
	err = use(&client.Client{URL: d.URL(), Token: token})
	// Nothing is left to wait for.
	now, cancel := context.WithCancel(ctx)
	cancel()
	if closing := d.Close(now); err == nil && !errors.Is(closing, context.Canceled) {
		return closing
	}
	return err
}
