package pipeline

import (
	"errors"
	"fmt"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/pipeline/plan"
	"github.com/gemmbatch/gemmbatch/pipeline/program"
)

// scratchName is that of a value which is opened now. Each round has files of its own, because the
// last checkpoint may need an earlier one's, and a scratch file takes only one value in each place.
func (r *run) scratchName(v *program.Value) string {
	id, generation := v.ID, r.plan.Generation(v, int(r.at.Visit))
	if v.Becomes != nil {
		id, generation = v.Becomes.ID, generation+1
	}
	return fmt.Sprint("value-", id, "-", generation)
}

// carry ends a round, once the run's position is past it.
func (r *run) carry(c plan.Carry) error {
	next := r.values[c.Next.Value]
	if err := r.free(c.State); err != nil {
		return err
	}
	if err := r.open(c.State); err != nil {
		return err
	}
	state := r.values[c.State].memory
	if state == nil { // it has opened the file of the next value
		delete(r.values, c.Next.Value)
		return nil
	}
	all := matrix.Rect{Rows: state.Rows, Cols: state.Cols}
	dst, _ := c.Next.Facing(state.View, all)
	if state.Settle(all); next.memory != nil {
		matrix.Copy(dst, next.memory.View)
		return r.free(c.Next.Value)
	}
	reader := next.source.NewReader()
	return errors.Join(reader.Read(dst, 0, 0), reader.Close(), r.free(c.Next.Value))
}

// inRound says in which round an error arose, if it did in one.
func inRound(v plan.Visit, err error) error {
	if v.Loop == nil {
		return err
	}
	return fmt.Errorf("round %d of %s: %w", v.Round+1, v.Loop.Name, err)
}
