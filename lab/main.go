package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

var errUsage = errors.New("usage: lab up [-measure] | lab run [-measure] -- COMMAND... | lab tools [dev|oldest]")

func main() {
	log.SetFlags(0)
	log.SetPrefix("lab: ")
	// Parent-death signals and seccomp filters belong to a thread.
	runtime.LockOSThread()

	err := runSubcommand(os.Args[1:])
	if code, ok := errors.AsType[exitCodeError](err); ok {
		os.Exit(int(code))
	}
	if err != nil {
		log.Fatal(err)
	}
}

// exitCodeError is the exit code of the user's command, which has printed its own error.
type exitCodeError int

func (e exitCodeError) Error() string { return fmt.Sprintf("exit status %d", int(e)) }

func runSubcommand(args []string) error {
	if len(args) == 0 {
		return errUsage
	}
	subcommand, args := args[0], args[1:]
	if subcommand == noListenCommand {
		return execWithoutListening(args)
	}

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	if err := unix.Prctl(unix.PR_SET_PDEATHSIG, uintptr(unix.SIGTERM), 0, 0, 0); err != nil {
		return fmt.Errorf("setting the parent-death signal: %w", err)
	}

	flags := flag.NewFlagSet(subcommand, flag.ContinueOnError)
	measure := flags.Bool("measure", false, "no controllers, and default rate limits in argocd-server")
	if err := flags.Parse(args); err != nil {
		return errUsage
	}
	switch {
	case subcommand == "tools":
		return printTools(ctx, flags.Arg(0))
	case subcommand == "up" && flags.NArg() == 0:
		return withLab(ctx, *measure, printEnvironmentAndWait)
	case subcommand == "run" && flags.NArg() > 0:
		return withLab(ctx, *measure, func(ctx context.Context, l *lab) error { return runCommand(ctx, l, flags.Args()) })
	}
	return errUsage
}

func printEnvironmentAndWait(ctx context.Context, l *lab) error {
	for _, v := range l.listVariables() {
		fmt.Printf("export %s=%s\n", v.name, quoteForShell(v.value))
	}
	fmt.Printf("export PATH=%s:\"$PATH\"\n", quoteForShell(l.toolsDir))
	log.Printf("logs are in %s; press Ctrl-C to stop", l.joinPath("logs"))
	<-ctx.Done()
	return nil
}

func runCommand(ctx context.Context, l *lab, argv []string) error {
	// A variable such as KUBE_HOST would connect the command to the user's real servers.
	for _, entry := range os.Environ() {
		if name, _, _ := strings.Cut(entry, "="); strings.HasPrefix(name, "KUBE") || strings.HasPrefix(name, "ARGOCD_") {
			if err := os.Unsetenv(name); err != nil {
				return err
			}
		}
	}
	for _, v := range l.listVariables() {
		if err := os.Setenv(v.name, v.value); err != nil {
			return err
		}
	}
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	cmd.WaitDelay = 5 * time.Second
	err := cmd.Run()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return exitCodeError(max(exit.ExitCode(), 1))
	}
	return err
}
