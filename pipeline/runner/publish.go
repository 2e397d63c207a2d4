package runner

import (
	"context"
	"time"

	"github.com/gemmbatch/gemmbatch/io/appended"
	"github.com/gemmbatch/gemmbatch/pipeline/state"
)

// Work identifies the job and its plan in a checkpoint.
func (p *Planned) Work() state.Work {
	s := p.opened.survey
	work := state.Work{Job: s.Identity, Plan: p.Plan.Digest(), Budget: p.Budget, ScratchBytes: p.Plan.ScratchBytes, Direct: p.Plan.Direct}
	for i, out := range s.task.outputs {
		if work.OutputBytes = append(work.OutputBytes, out.footprint.Bytes); out.table != nil {
			work.Growing = append(work.Growing, i)
		}
	}
	return work
}

// Pending is an execution that writes the files which will become the outputs.
type Pending struct {
	*Execution
	transaction *state.Transaction
	saving      *saving // nil unless the run has partial results
}

// Begin checks that there is room, and makes those files, or reopens those of a
// checkpoint for the same work.
func (p *Planned) Begin(ctx context.Context, claim *state.Claim) (*Pending, error) {
	e, err := p.start()
	if err != nil {
		return nil, err
	}
	t := e.task
	tx, err := claim.Begin(ctx, p.Work())
	if err != nil {
		return nil, t.refuseIfForbidden(err)
	}
	e.env.Journal = journal{tx, e.survey}
	t.onClose(func() { tx.Abandon(!e.survey.spoilt) })
	if tx.Resumed {
		t.log.Info("resuming from a checkpoint")
	} else if tx.Restarted != nil {
		t.log.Info("starting again", "reason", tx.Restarted)
	}
	for i := range t.outputs {
		sink, err := t.outputs[i].create(tx.Output(i))
		if err != nil {
			return nil, err
		}
		e.env.Sinks = append(e.env.Sinks, sink)
	}
	e.env.Sinks = append(e.env.Sinks, t.judges()...)
	partials, err := p.beginSaving(e)
	return &Pending{e, tx, partials}, err
}

// View starts an execution that reads the checkpoint of the process that claimed the
// outputs, and writes none of them. It fails unless that is for the same work.
func (p *Planned) View() (*Execution, error) {
	e, err := p.start()
	if err != nil {
		return nil, err
	}
	view, err := state.OpenView(p.Work(), e.task.Paths)
	if err != nil {
		return nil, err
	}
	e.env.Journal = view
	e.task.onClose(view.Close)
	return e, nil
}

// Publish puts the outputs in place, provided that the inputs are unchanged.
func (p *Pending) Publish(ctx context.Context) (err error) {
	contents := p.task.meter.Read().Contents
	var remarks []string
	for i := range p.task.outputs {
		remarks = append(remarks, contents[i].Text())
		if out := &p.task.outputs[i]; out.table != nil {
			if out.footprint.Bytes, err = appended.End(p.transaction.Output(i), out.table.Writer, contents[i].Bytes); err != nil {
				return err
			}
		}
	}
	if err := p.survey.CheckInputs(); err != nil {
		return err
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if err := p.savePartials(); err != nil {
		return err
	}
	if err := p.transaction.Publish(remarks...); err != nil {
		return err
	}
	p.task.log.Info("published", "outputs", p.task.Paths)
	return nil
}

// journal takes each checkpoint as the moment to log progress, and to end a run
// whose inputs have changed rather than let it finish in vain.
type journal struct {
	*state.Transaction
	survey *Survey
}

func (j journal) Commit(parts ...[]byte) error {
	t, start := j.survey.task, time.Now()
	if start.After(j.survey.next) {
		if err := j.survey.CheckInputs(); err != nil {
			return err
		}
	}
	if err := j.Transaction.Commit(parts...); err != nil {
		return err
	}
	t.log.Info("saved progress", "percent", int(100*t.meter.Read().Fraction), "took", time.Since(start))
	return nil
}
