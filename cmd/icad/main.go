// Command icad is a blind source separation service, and its command-line client.
package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime"
	"runtime/debug"
	"syscall"

	"github.com/alecthomas/kong"
)

// Exit statuses other than 0.
const (
	exitFailure     = 1
	exitUsage       = 2
	exitInterrupted = 130
)

// release is set by the linker in release builds.
var release string

type commands struct {
	Separate separateCommand `cmd:"" group:"Analyse" help:"Separate recordings into independent components."`
	Run      runCommand      `cmd:"" group:"Analyse" help:"Run any kind of job on files."`
	Kinds    kindsCommand    `cmd:"" group:"Analyse" help:"List the kinds of job, or the parameters of one."`

	Serve   serveCommand   `cmd:"" group:"Operate" help:"Serve the API and the web pages, and run jobs."`
	Worker  workerCommand  `cmd:"" group:"Operate" help:"Run jobs from a shared database and blob store."`
	Token   tokenCommand   `cmd:"" group:"Operate" help:"Make a bearer token, and add its hash to a tokens file."`
	Backup  backupCommand  `cmd:"" group:"Operate" help:"Write a store to one archive, even while it is in use."`
	Restore restoreCommand `cmd:"" group:"Operate" help:"Fill an empty store from a backup."`
	Health  healthCommand  `cmd:"" group:"Operate" help:"Exit with 0 if the daemon on this machine is ready."`
	Version versionCommand `cmd:"" group:"Operate" help:"Print the version."`
}

// console is where a command writes: results to out, and everything else to log.
type console struct {
	out, log io.Writer
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// A second signal is no longer caught, so it ends a shutdown that hangs.
	context.AfterFunc(ctx, stop)
	os.Exit(execute(ctx, os.Args[1:], console{out: os.Stdout, log: os.Stderr}))
}

func newParser(c console) *kong.Kong {
	return kong.Must(&commands{},
		kong.Name("icad"),
		kong.Description("Blind source separation: whitening, ICA, model order, reliability and NMF."),
		kong.DefaultEnvars("ICAD"),
		kong.Writers(c.out, c.log),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true}),
		daemonDefaults(),
	)
}

// execute runs one command line and returns its exit status.
func execute(ctx context.Context, args []string, c console) int {
	if len(args) == 0 {
		args = []string{"--help"}
	}
	command, err := newParser(c).Parse(args)
	if err != nil {
		fmt.Fprintf(c.log, "icad: %v\nAdd --help to see the usage.\n", err)
		return exitUsage
	}
	command.BindTo(ctx, (*context.Context)(nil))
	switch err := command.Run(c); {
	case err == nil:
		return 0
	case ctx.Err() != nil:
		fmt.Fprintln(c.log, "icad: interrupted")
		return exitInterrupted
	default:
		fmt.Fprintf(c.log, "icad: %s\n", printable(err.Error()))
		return exitFailure
	}
}

type versionCommand struct{}

func (versionCommand) Run(c console) error {
	_, err := fmt.Fprintf(c.out, "icad %s (%s, %s/%s)\n", version(), runtime.Version(), runtime.GOOS, runtime.GOARCH)
	return err
}

// version is the release's name, or else the module version that the go command recorded.
func version() string {
	if release != "" {
		return release
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return "dev"
}
