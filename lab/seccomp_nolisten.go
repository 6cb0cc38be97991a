package main

import (
	"fmt"
	"os"
	"unsafe"

	"golang.org/x/sys/unix"
)

// noListenCommand is the internal subcommand that calls execWithoutListening.
const noListenCommand = "exec-nolisten"

// execWithoutListening replaces this process with argv, which can open connections but not accept any.
//
// Argo CD's application controller serves metrics on every interface, has no
// flag to disable that, and exits if it cannot (controller/appcontroller.go). Under this
// seccomp filter, listen(2) is a successful no-op and accept4(2) always returns EAGAIN.
func execWithoutListening(argv []string) error {
	if len(argv) == 0 {
		return errUsage
	}
	const jumpIfEqual, returnConstant = unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, unix.BPF_RET | unix.BPF_K
	filter := []unix.SockFilter{
		{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS}, // the system call's number
		{Code: jumpIfEqual, K: unix.SYS_LISTEN, Jf: 1},
		{Code: returnConstant, K: unix.SECCOMP_RET_ERRNO},
		{Code: jumpIfEqual, K: unix.SYS_ACCEPT4, Jf: 1},
		{Code: returnConstant, K: unix.SECCOMP_RET_ERRNO | uint32(unix.EAGAIN)},
		{Code: returnConstant, K: unix.SECCOMP_RET_ALLOW},
	}
	program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return fmt.Errorf("setting PR_SET_NO_NEW_PRIVS: %w", err)
	}
	_, _, errno := unix.Syscall(unix.SYS_PRCTL, unix.PR_SET_SECCOMP, unix.SECCOMP_MODE_FILTER, uintptr(unsafe.Pointer(&program)))
	if errno != 0 {
		return fmt.Errorf("installing the seccomp filter: %w", errno)
	}
	return unix.Exec(argv[0], argv, os.Environ())
}
