package concurrent

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"
	"sync"
	"time"
)

// Batch combines the writes that arrive while another is in progress into one write.
type Batch[In, Out any] struct {
	writeLock contextMutex
	mu        sync.Mutex
	pending   []*Job[In, Out]
}

// Job is one caller's input and result in a batch.
type Job[In, Out any] struct {
	In  In
	Out Out
	Err error

	ctx  context.Context
	done chan struct{}
}

// Do passes in to write, or to another caller's equivalent function, which must set the result of
// every job. After that write has started, Do waits for its result even if ctx ends: it runs with
// the context that has the latest deadline.
func (b *Batch[In, Out]) Do(ctx context.Context, in In, write func(context.Context, []*Job[In, Out])) (Out, error) {
	job := &Job[In, Out]{In: in, ctx: ctx, done: make(chan struct{})}
	b.mu.Lock()
	b.pending = append(b.pending, job)
	b.mu.Unlock()

	err := b.writeLock.lock(ctx)
	if err == nil {
		defer b.writeLock.unlock()
		runJobs(b.takeJobs(job), write)
	} else if b.cancelJob(job) {
		return job.Out, err
	}
	<-job.done
	return job.Out, job.Err
}

// takeJobs returns the pending jobs, or none if own was part of an earlier batch.
func (b *Batch[In, Out]) takeJobs(own *Job[In, Out]) (jobs []*Job[In, Out]) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if slices.Contains(b.pending, own) {
		jobs, b.pending = b.pending, nil
	}
	return jobs
}

// cancelJob removes job, and reports whether it was still pending.
func (b *Batch[In, Out]) cancelJob(job *Job[In, Out]) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	pendingCount := len(b.pending)
	b.pending = slices.DeleteFunc(b.pending, func(other *Job[In, Out]) bool { return other == job })
	return len(b.pending) < pendingCount
}

func runJobs[In, Out any](jobs []*Job[In, Out], write func(context.Context, []*Job[In, Out])) {
	if len(jobs) == 0 {
		return
	}
	isFinished := false
	defer func() {
		for _, job := range jobs {
			if !isFinished { // After a panic, the other callers must not see success.
				job.Err = errors.New("internal error: a batched write panicked")
			}
			close(job.done)
		}
	}()
	write(selectLongestContext(jobs), jobs)
	isFinished = true
}

// selectLongestContext returns the context of the job whose deadline is the latest, so
// that one caller's short timeout does not fail the others.
func selectLongestContext[In, Out any](jobs []*Job[In, Out]) context.Context {
	getTimeLeft := func(job *Job[In, Out]) time.Duration {
		if job.ctx.Err() != nil {
			return 0
		}
		if deadline, ok := job.ctx.Deadline(); ok {
			return time.Until(deadline)
		}
		return math.MaxInt64
	}
	return slices.MaxFunc(jobs, func(a, b *Job[In, Out]) int { return cmp.Compare(getTimeLeft(a), getTimeLeft(b)) }).ctx
}

// FailJobs sets err on each of jobs that has no error yet.
func FailJobs[In, Out any](jobs []*Job[In, Out], err error) {
	for _, job := range jobs {
		job.Err = cmp.Or(job.Err, err)
	}
}
