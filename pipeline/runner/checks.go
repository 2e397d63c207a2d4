package runner

import (
	"github.com/gemmbatch/gemmbatch/compute/matrix"
	matio "github.com/gemmbatch/gemmbatch/io"
	"github.com/gemmbatch/gemmbatch/jobs"
)

// judge is the sink of a check's verdict. A false one ends the run there and then, so
// no checkpoint lies beyond it.
type judge struct{ check jobs.Check }

func (j judge) Write(src matrix.View, _, col int) error {
	switch {
	case col > 0:
		return nil
	case src.Cols == 1: // only the message is the poorer
		return j.check.Judge(src.At(0, 0))
	}
	return j.check.Judge(src.At(0, 0), src.At(0, 1))
}

func (judge) Settle(matrix.Rect) {}

// judges has the sinks that follow those of the outputs.
func (t *Task) judges() (sinks []matio.Sink) {
	for _, check := range t.Job.Checks {
		sinks = append(sinks, judge{check})
	}
	return sinks
}

func (t *Task) describeChecks() (texts []string) {
	for _, check := range t.Job.Checks {
		texts = append(texts, check.String())
	}
	return texts
}
