package concurrent

import (
	"errors"
	"fmt"
	"runtime/debug"
)

// ErrPanic matches the errors of CatchPanic.
var ErrPanic = errors.New("internal error in Tiphys; please report it")

// CatchPanic runs call, and returns its panic as an error with the stack trace.
// Every goroutine needs it, because an uncaught panic ends the provider process.
func CatchPanic(call func() error) (err error) {
	defer func() {
		if value := recover(); value != nil {
			err = fmt.Errorf("%w: %v\n\n%s", ErrPanic, value, debug.Stack())
		}
	}()
	return call()
}
