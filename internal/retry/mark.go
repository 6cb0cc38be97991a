package retry

import (
	"cmp"
	"errors"
	"time"
)

// defaultTimeout bounds the retries of a caller whose context has no deadline.
const defaultTimeout = 3 * time.Minute

// retryableError marks an error. Only the outermost mark applies, so a zero timeout overrides the
// marks that it wraps and nested retry loops do not multiply.
type retryableError struct {
	error
	timeout, delay time.Duration
	isUncommitted  bool
}

func (e *retryableError) Unwrap() error { return e.error }

// addMark returns nil for a nil err.
func addMark(err error, mark retryableError) error {
	if err == nil {
		return nil
	}
	mark.error = err
	return &mark
}

// MarkTransient marks err as retryable for the default timeout.
func MarkTransient(err error) error { return MarkRetryable(defaultTimeout, err) }

// MarkRetryable marks err as retryable until it has recurred for timeout.
func MarkRetryable(timeout time.Duration, err error) error {
	return addMark(err, retryableError{timeout: timeout})
}

// MarkUncommitted is MarkRetryable for a write that was certainly not committed, as after a
// conflict. Write repeats it without a read.
func MarkUncommitted(timeout time.Duration, err error) error {
	return addMark(err, retryableError{timeout: timeout, isUncommitted: true})
}

// MarkRetryAfter marks err as retryable after delay. It preserves the rest of an existing mark.
func MarkRetryAfter(delay time.Duration, err error) error {
	mark := getMark(err)
	return addMark(err, retryableError{timeout: cmp.Or(mark.timeout, defaultTimeout), delay: delay, isUncommitted: mark.isUncommitted})
}

// IsTransient reports whether Do would retry after err.
func IsTransient(err error) bool { return getMark(err).timeout > 0 }

func getMark(err error) retryableError {
	if mark, ok := errors.AsType[*retryableError](err); ok {
		return *mark
	}
	return retryableError{}
}

func markPermanent(err error) error { return MarkRetryable(0, err) }
