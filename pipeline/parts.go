package pipeline

import (
	"io"

	"github.com/gemmbatch/gemmbatch/compute"
	"github.com/gemmbatch/gemmbatch/compute/fold"
	"github.com/gemmbatch/gemmbatch/compute/kernels"
	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/pipeline/program"
)

// A sweep's lane builds up the totals of a unit in a part, which is then added to the whole.
// Each GPU has a whole of its own for the totals that are there. The host gets a copy of it for
// a checkpoint and at the end: the first GPU's in the pass's state, and the others' behind that.

// part is a state on the host, and the offset of one on a GPU.
type part struct {
	host   []byte
	device int
	// dirty is set if the lane that takes it must empty it. One thread would be slow to empty all.
	dirty bool
}

// whole is the host's state with that number, of which the first is the pass's.
func (s *sweeping) whole(number int) []byte {
	state := s.plan.Memory.State
	return s.pass.run.arena[state.Start+number*state.Len:][:len(s.pass.totals)]
}

// makeParts gives each device's lanes their parts.
func (s *sweeping) makeParts() {
	m := &s.plan.Memory
	for device := range s.plan.Devices {
		spare := make(chan part, m.Parts)
		for i := range min(m.Parts, max(s.units.Len, 1)) {
			host := s.pass.run.arena[m.Part.Start+(device*m.Parts+i)*m.Part.Len:][:m.Part.Len]
			spare <- part{host, m.DeviceState.Start + (1+i)*m.DeviceState.Len, true}
		}
		s.spare = append(s.spare, spare)
	}
}

// eachClerk calls do with a worker on each GPU that has totals, set to that GPU's whole.
func (s *sweeping) eachClerk(do func(w *worker) error) error {
	if len(s.plan.Totals[program.Device]) == 0 {
		return nil
	}
	for device := range s.plan.Devices {
		w, err := s.pass.run.sites[device].hireClerk(s.pass)
		if err != nil {
			return err
		}
		w.totals, w.deviceTotals = s.whole(device), s.plan.Memory.DeviceState.Start
		if err := w.alone(do); err != nil {
			return err
		}
	}
	return nil
}

// openWholes empties the wholes on the GPUs, or takes them from the checkpoint.
func (s *sweeping) openWholes() error {
	return s.eachClerk(func(w *worker) (err error) {
		if !s.pass.fresh {
			return w.copyTotals(allColumns, w.stager(program.Device))
		}
		for _, t := range s.plan.Totals[program.Device] {
			q, state := kernels.Queue{Stream: w.stream}, w.stateOnDevice(t, 0, t.Cols)
			if f, folds := t.Form.(fold.Fold); folds {
				err = q.Fold(f, state, w.site.tile(program.Room{Layout: matrix.Dense(matrix.Float64, 0, t.Cols, matrix.ColMajor)}, 0), 0, true)
			} else {
				err = q.Fill(asSums(state), 0)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}

// fetchWholes copies them to the host for a checkpoint.
func (s *sweeping) fetchWholes() error {
	return s.eachClerk(func(w *worker) error { return w.copyTotals(allColumns, w.stager(program.Host)) })
}

// asSums is the state of a product, or some columns of it, as numbers.
func asSums(state compute.Tile) compute.Tile {
	state.Layout = matrix.Dense(matrix.Float64, state.Cols/8, state.Rows, matrix.ColMajor)
	return state
}

// drainOnDevice adds what a part has on a GPU to the whole there.
func (s *sweeping) drainOnDevice(device int, p part) (err error) {
	w := s.pass.run.sites[device].clerk
	for _, t := range s.plan.Totals[program.Device] {
		q, whole := kernels.Queue{Stream: w.stream}, w.stateOnDevice(t, 0, t.Cols)
		state := whole
		state.Offset += p.device - w.deviceTotals
		if f, folds := t.Form.(fold.Fold); folds {
			err = q.Drain(f, whole, state)
		} else {
			err = q.AddUp(asSums(whole), asSums(state), false)
		}
		if err = w.await(computing, err); err != nil {
			return err
		}
	}
	return nil
}

// others is the number of wholes besides the first.
func (s *sweeping) others() int {
	if len(s.plan.Totals[program.Device]) == 0 {
		return 0
	}
	return s.plan.Devices - 1
}

func (s *sweeping) carried(int) []byte {
	state := s.plan.Memory.State
	return s.pass.run.arena[state.End():][:s.others()*state.Len]
}

func (s *sweeping) conclude() error {
	for other := 0; other < s.others() && s.spare != nil; other++ { // if this process has computed
		s.plan.Totals[program.Device].Drain(s.pass.totals, s.whole(1+other))
	}
	return s.pass.writeTotals(s.pass.totals, program.Span{Len: allColumns}, &s.pass.run.census)
}

func (s *sweeping) merge(state io.Reader) error {
	room, totals := s.whole(1), s.pass.plan.Totals
	for range 1 + s.others() {
		if _, err := io.ReadFull(state, room); err != nil {
			return err
		}
		totals.Drain(s.pass.totals, room)
		room, totals = room[:s.plan.Memory.State.Len], s.plan.Totals[program.Device]
	}
	return nil
}
