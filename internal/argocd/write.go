package argocd

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"time"

	"github.com/tiphys-tf/tiphys/internal/concurrent"
)

const (
	// An overlapping write commits within about one request's duration, so the
	// delay before the read is the duration of the write, within these bounds.
	minConfirmationDelay = 300 * time.Millisecond
	maxConfirmationDelay = 2 * time.Second

	maxConfirmationAttempts = 8
)

// WriteAndConfirm calls write until isApplied reports true after a delay. It is
// for account tokens, certificates and GPG keys: argocd-server builds a write
// to their shared Secret or ConfigMap from one cached read and takes the
// resourceVersion from another, so it can revert an overlapping write without a
// conflict (UpdateAccount in util/settings/accounts.go, Save*Data in settings.go).
//
// If ctx ends after write has succeeded, the result is nil.
func WriteAndConfirm(ctx context.Context, write func(context.Context) error, isApplied func(context.Context) (bool, error)) error {
	for range maxConfirmationAttempts {
		start := time.Now()
		if err := write(ctx); err != nil {
			return err
		}
		select {
		case <-time.After(min(max(time.Since(start), minConfirmationDelay), maxConfirmationDelay)):
		case <-ctx.Done():
			return nil
		}
		applied, err := isApplied(ctx)
		if applied || ctx.Err() != nil {
			return nil //nolint:nilerr // The write was committed, and only its confirmation was interrupted.
		}
		if err != nil {
			return fmt.Errorf("the write succeeded, but reading it back failed: %w", err)
		}
		slog.DebugContext(ctx, "another client reverted the write, so it is repeated")
	}
	return fmt.Errorf("concurrent writes by another client reverted the change %d times; apply again when that client has finished", maxConfirmationAttempts)
}

// FinishBatch sets err, the result of one write for all jobs, on those that have no error. If isRejected,
// it calls writeAlone for each job instead, so that one invalid input does not fail the others.
func FinishBatch[In, Out any](jobs []*concurrent.Job[In, Out], err error, isRejected bool, writeAlone func(*concurrent.Job[In, Out]) error) {
	for _, job := range jobs {
		if isRejected {
			err = writeAlone(job)
		}
		job.Err = cmp.Or(job.Err, err)
	}
}
