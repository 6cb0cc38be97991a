package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/tiphys-tf/tiphys/internal/httptransport"
	"github.com/tiphys-tf/tiphys/internal/schema"
)

const defaultTimeout = 20 * time.Minute

// NewTimeoutsBlock declares the timeouts block for operationNames, which are among "create",
// "read", "update" and "delete". The engine also accepts a schema.Block of that name.
func NewTimeoutsBlock(operationNames ...string) *schema.Field {
	return schema.SingleBlock("timeouts", "Timeouts, which include retries and waits.", NewTimeoutFields(operationNames...)...).StateOnly()
}

// NewTimeoutFields returns the fields of a timeouts block.
func NewTimeoutFields(operationNames ...string) schema.Fields {
	fields := make(schema.Fields, len(operationNames))
	for i, operationName := range operationNames {
		fields[i] = schema.Duration(operationName, "Timeout of the "+operationName+" operation, such as `\"10m\"`.")
	}
	return fields
}

// runWrite is runWithTimeout for a create, update, delete or action, whose requests retry an
// outage until the timeout.
func runWrite(ctx context.Context, configured schema.Value, fallback time.Duration, call func(context.Context) error) error {
	return runWithTimeout(httptransport.WithApplyTimeout(ctx, selectTimeout(configured, fallback), configured.AsDuration() > 0), configured, fallback, call)
}

func selectTimeout(configured schema.Value, fallback time.Duration) time.Duration {
	return cmp.Or(configured.AsDuration(), fallback, defaultTimeout)
}

// runWithTimeout runs call with the configured timeout, or with fallback if there is none.
func runWithTimeout(ctx context.Context, configured schema.Value, fallback time.Duration, call func(context.Context) error) error {
	timeout := selectTimeout(configured, fallback)
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	err := call(ctx)
	if err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return fmt.Errorf("timed out after %s: %w", timeout, err)
	}
	return err
}
