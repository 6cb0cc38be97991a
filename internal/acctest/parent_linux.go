package acctest

import (
	"os/exec"
	"syscall"
)

// KillOnParentExit makes the kernel kill cmd when this process exits for any reason.
// cmd runs in a new process group.
func KillOnParentExit(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL, Setpgid: true}
}

// Terminate sends SIGTERM to the CLI and its providers, as a cancelled CI job does.
func (c *Command) Terminate() {
	c.w.t.Helper()
	must(c.w.t, syscall.Kill(-c.cmd.Process.Pid, syscall.SIGTERM))
}
