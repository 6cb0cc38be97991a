package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"time"
)

// cleanupScript reads the servers' process group ID, waits for EOF, then kills the group
// and removes the directory $1. The kernel closes its input however the lab exits, even
// after kill -9. The removal is retried because a killed server may still be writing.
const cleanupScript = `read -r group; read -r _
[ -z "$group" ] || kill -9 "-$group"
rm -rf "$1" || { sleep 1; rm -rf "$1"; }`

// processGroup runs the servers in a separate process group.
type processGroup struct {
	dir          string
	fail         context.CancelCauseFunc
	cleanup      *exec.Cmd
	cleanupInput io.WriteCloser
	id           int
	running      sync.WaitGroup
}

func newProcessGroup(ctx context.Context, dir string, fail context.CancelCauseFunc) (*processGroup, error) {
	for _, name := range []string{"logs", "home", "tmp"} {
		if err := os.Mkdir(filepath.Join(dir, name), 0o700); err != nil {
			return nil, err
		}
	}
	cleanup := exec.CommandContext(context.WithoutCancel(ctx), "sh", "-c", cleanupScript, "cleanup", dir)
	cleanup.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cleanupInput, err := cleanup.StdinPipe()
	if err != nil {
		return nil, err
	}
	return &processGroup{dir: dir, fail: fail, cleanup: cleanup, cleanupInput: cleanupInput}, cleanup.Start()
}

// buildEnvironment returns a server's whole environment, without the user's settings.
func (p *processGroup) buildEnvironment() []string {
	return []string{
		"PATH=" + os.Getenv("PATH"),
		"HOME=" + filepath.Join(p.dir, "home"),
		"TMPDIR=" + filepath.Join(p.dir, "tmp"),
	}
}

// start runs a server until ctx is canceled. If it exits earlier, the lab fails.
func (p *processGroup) start(ctx context.Context, program string, args ...string) error {
	name := filepath.Base(program)
	output, err := os.Create(filepath.Join(p.dir, "logs", name+".log"))
	if err != nil {
		return err
	}
	defer output.Close()

	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = p.dir, p.buildEnvironment(), output, output
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: p.id, Pdeathsig: syscall.SIGKILL}
	if err := cmd.Start(); err != nil {
		return fmt.Errorf("starting %s: %w", name, err)
	}
	p.running.Go(func() {
		err := cmd.Wait()
		logText, _ := os.ReadFile(output.Name()) // the exit is reported even without the log
		p.fail(errors.Join(fmt.Errorf("%s stopped; end of its log:\n%s", name, logText[max(0, len(logText)-3000):]), err))
	})
	if p.id == 0 {
		p.id = cmd.Process.Pid
		_, err = fmt.Fprintln(p.cleanupInput, p.id)
	}
	return err
}

// serve serves handler on listener, in this process, until ctx is canceled.
func (p *processGroup) serve(ctx context.Context, name string, listener net.Listener, handler http.Handler) {
	server := &http.Server{Handler: handler, ReadHeaderTimeout: time.Minute, ErrorLog: log.New(io.Discard, "", 0)}
	context.AfterFunc(ctx, func() { _ = server.Close() })
	go func() { p.fail(fmt.Errorf("%s stopped: %w", name, server.Serve(listener))) }()
}

func (p *processGroup) stop() {
	if err := errors.Join(p.cleanupInput.Close(), p.cleanup.Wait()); err != nil {
		log.Printf("cleaning up %s: %v", p.dir, err)
	}
	p.running.Wait()
}

func listenOnLoopback(ctx context.Context) (net.Listener, error) {
	return new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
}

func getPort(listener net.Listener) string {
	_, port, _ := net.SplitHostPort(listener.Addr().String()) // a TCP address always splits
	return port
}

// findFreePorts returns count distinct loopback ports that nothing listens on.
func findFreePorts(ctx context.Context, count int) ([]string, error) {
	ports := make([]string, count)
	for index := range ports {
		listener, err := listenOnLoopback(ctx)
		if err != nil {
			return nil, err
		}
		defer listener.Close() // after the loop, so that no port is assigned twice
		ports[index] = getPort(listener)
	}
	return ports, nil
}

func quoteForShell(argument string) string {
	return "'" + strings.ReplaceAll(argument, "'", `'\''`) + "'"
}
