package acctest_test

import (
	"runtime"
	"sync"
	"testing"

	"github.com/tiphys-tf/tiphys/internal/acctest"
)

// outcomeRecorder records a skip or a failure instead of reporting it.
type outcomeRecorder struct {
	testing.TB
	outcome string
}

func (r *outcomeRecorder) Skip(...any)  { r.outcome = "skip"; runtime.Goexit() }
func (r *outcomeRecorder) Fatal(...any) { r.outcome = "fail"; runtime.Goexit() }

func TestConnectWithoutLab(t *testing.T) {
	t.Setenv("LAB_DIR", "")
	for ci, expected := range map[string]string{"": "skip", "false": "skip", "true": "fail"} {
		t.Setenv("CI", ci)
		recorder := &outcomeRecorder{TB: t}
		var group sync.WaitGroup
		group.Go(func() { acctest.Connect(recorder) })
		group.Wait()
		if recorder.outcome != expected {
			t.Errorf("CI=%q: expected %q, got %q", ci, expected, recorder.outcome)
		}
	}
}
