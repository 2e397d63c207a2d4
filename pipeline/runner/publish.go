package runner

import (
	"context"
	"time"

	"github.com/gemmbatch/gemmbatch/pipeline/state"
)

// Work identifies the job and its plan in a checkpoint.
func (t *Task) Work() state.Work {
	work := state.Work{Job: t.Identity, Plan: t.Plan.Digest(), Budget: t.Budget, ScratchBytes: t.Plan.ScratchBytes, Direct: t.Plan.Direct}
	for _, out := range t.outputs {
		work.OutputBytes = append(work.OutputBytes, out.footprint.Bytes)
	}
	return work
}

// Begin checks that there is room, and makes the files that will become the
// outputs, or reopens those of a checkpoint for the same work.
func (t *Task) Begin(ctx context.Context) error {
	tx, err := t.Claim.Begin(ctx, t.Work())
	if err != nil {
		return t.refuseIfForbidden(err)
	}
	t.transaction, t.env.Journal = tx, journal{tx, t}
	t.onClose(func() { tx.Abandon(!t.spoilt) })
	if tx.Resumed {
		t.log.Info("resuming from a checkpoint")
	} else if tx.Restarted != nil {
		t.log.Info("starting again", "reason", tx.Restarted)
	}
	for i, out := range t.outputs {
		sink, err := out.encoder.Create(tx.Output(i), out.target)
		if err != nil {
			return err
		}
		t.env.Sinks = append(t.env.Sinks, sink)
	}
	return nil
}

// View gives the task a journal that reads the checkpoint of the process that
// claimed the outputs. It fails unless that is for the same work.
func (t *Task) View() error {
	view, err := state.OpenView(t.Work(), t.Paths)
	if err != nil {
		return err
	}
	t.env.Journal = view
	t.onClose(view.Close)
	return nil
}

// Publish puts the pending outputs in place, provided that the inputs are unchanged.
func (t *Task) Publish(ctx context.Context) error {
	if err := t.CheckInputs(); err != nil {
		return err
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if err := t.transaction.Publish(); err != nil {
		return err
	}
	t.log.Info("published", "outputs", t.Paths)
	return nil
}

// journal takes each checkpoint as the moment to log progress, and to end a run
// whose inputs have changed rather than let it finish in vain.
type journal struct {
	*state.Transaction
	task *Task
}

func (j journal) Commit(parts ...[]byte) error {
	t, start := j.task, time.Now()
	if start.After(t.nextSurvey) {
		if err := t.CheckInputs(); err != nil {
			return err
		}
	}
	if err := j.Transaction.Commit(parts...); err != nil {
		return err
	}
	t.log.Info("saved progress", "percent", int(100*t.env.Meter.Read().Fraction), "took", time.Since(start))
	return nil
}
