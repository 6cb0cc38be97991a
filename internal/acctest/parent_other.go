//go:build !linux

package acctest

import "os/exec"

// KillOnParentExit does nothing here: the lab runs only on Linux.
func KillOnParentExit(*exec.Cmd) {}
