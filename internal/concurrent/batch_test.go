package concurrent

import (
	"context"
	"errors"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

func TestBatchCombinesPendingWritesAndDropsCanceledOnes(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		var batch Batch[int, int]
		var sizes []int
		release := make(chan struct{})
		double := func(_ context.Context, jobs []*Job[int, int]) {
			<-release
			sizes = append(sizes, len(jobs))
			for _, job := range jobs {
				job.Out = 2 * job.In
			}
		}
		var group sync.WaitGroup
		for in := range 4 {
			group.Go(func() {
				if out, err := batch.Do(t.Context(), in, double); out != 2*in || err != nil {
					t.Errorf("job %d returned %d, %v", in, out, err)
				}
			})
			synctest.Wait()
		}
		canceled, cancel := context.WithCancel(t.Context())
		cancel()
		if _, err := batch.Do(canceled, 9, double); !errors.Is(err, context.Canceled) {
			t.Errorf("a canceled job returned %v", err)
		}
		close(release)
		group.Wait()
		if !slices.Equal(sizes, []int{1, 3}) {
			t.Errorf("the batches had %v jobs", sizes)
		}
	})
}

func TestBatchUsesTheLatestDeadline(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		var batch Batch[int, int]
		write := func(ctx context.Context, jobs []*Job[int, int]) {
			select {
			case <-time.After(time.Minute):
			case <-ctx.Done():
				FailJobs(jobs, ctx.Err())
			}
		}
		// The second caller runs a batch that includes the third. The fourth is alone in its batch.
		var group sync.WaitGroup
		call := func(timeout time.Duration, expected error) {
			group.Go(func() {
				ctx, cancel := context.WithTimeout(t.Context(), timeout)
				defer cancel()
				if _, err := batch.Do(ctx, 0, write); !errors.Is(err, expected) {
					t.Errorf("with a timeout of %s: expected %v, got %v", timeout, expected, err)
				}
			})
			synctest.Wait()
		}
		call(time.Hour, nil)
		call(time.Minute+time.Second, nil)
		call(time.Hour, nil)
		group.Wait()
		call(time.Second, context.DeadlineExceeded)
		group.Wait()
	})
}
