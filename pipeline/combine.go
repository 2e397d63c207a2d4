package pipeline

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/gemmbatch/gemmbatch/compute/helpers"
	"github.com/gemmbatch/gemmbatch/pipeline/program"
)

// combiner completes a sweep's units in order, whichever lane is quicker, and so decides
// the bits of the totals. Lanes stand still if it holds their parts for long. So when units
// queue up it adds several at once, and it leaves checkpoints to another goroutine.
type combiner struct {
	sweep *sweeping
	// early has the units that are done before their turn.
	early map[int]doneUnit
	// Each of the snapshots is answered in saved, by the time at which it is durable.
	snapshots chan snapshot
	saved     chan time.Time
	saving    bool
}

// snapshot is a checkpoint whose totals have been copied to a part.
type snapshot struct {
	heading []byte
	part    part
}

func newCombiner(s *sweeping) *combiner {
	return &combiner{sweep: s, early: map[int]doneUnit{}, snapshots: make(chan snapshot, 1), saved: make(chan time.Time, 1)}
}

func (c *combiner) combine(ctx context.Context) error {
	defer close(c.snapshots)
	s, r := c.sweep, c.sweep.pass.run
	for next := s.units.Start; next < s.units.End(); {
		units, err := c.await(ctx, next)
		if err != nil {
			return err
		}
		due, err := c.due(ctx)
		if err != nil {
			return err
		}
		if due {
			units = units[:1]
		}
		for _, unit := range units {
			delete(c.early, unit.number)
			r.census.add(unit.census)
		}
		behind := due && s.spare != nil && r.plan.DeviceBytes == 0
		if err := c.drain(ctx, units, !behind); err != nil {
			return err
		}
		next += len(units)
		if s.pass.reached(next); behind {
			err = c.snap(units[0].part)
		} else if due {
			err = s.pass.checkpoint()
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// await returns that unit once it is done, with as many of the next as are.
func (c *combiner) await(ctx context.Context, first int) (units []doneUnit, _ error) {
	for _, arrived := c.early[first]; !arrived || len(c.sweep.done) > 0; _, arrived = c.early[first] {
		unit, _, err := receive(ctx, c.sweep.done)
		if err != nil {
			return nil, err
		}
		c.early[unit.number] = unit
	}
	for unit, arrived := c.early[first]; arrived; unit, arrived = c.early[unit.number+1] {
		units = append(units, unit)
	}
	return units, nil
}

// due reports whether it is time for a checkpoint, which is counted from the end of the last.
func (c *combiner) due(ctx context.Context) (bool, error) {
	r := c.sweep.pass.run
	if c.saving && r.due() {
		ended, _, err := receive(ctx, c.saved)
		if err != nil {
			return false, err
		}
		r.last, c.saving = ended, false
	}
	return r.due(), nil
}

// drain adds the parts of consecutive units to the whole, and may free them. Each part follows
// the one before from stripe to stripe, so every element gets them in order.
func (c *combiner) drain(ctx context.Context, units []doneUnit, frees bool) error {
	s, totals := c.sweep, c.sweep.plan.Totals[program.Host]
	if s.spare == nil {
		return nil
	}
	s.pass.torn = true
	finish := func(unit doneUnit) error {
		device := unit.number % s.plan.Devices
		err := s.drainOnDevice(device, unit.part)
		if frees && err == nil {
			s.spare[device] <- unit.part
		}
		return err
	}
	if s.pass.fresh && units[0].number == s.units.Start { // an empty whole may simply take the part's place
		totals.Drain(s.pass.totals, units[0].part.host)
		if err := finish(units[0]); err != nil {
			return err
		}
		units = units[1:]
	}
	drainers := totals.Drainers(s.plan.Lanes)
	if len(s.plan.Totals[program.Device]) > 0 { // a GPU has one clerk
		drainers = 1
	}
	var taken atomic.Int64
	progress := make([]helpers.Progress, len(units))
	// Stopping half way would leave nothing to save.
	return together(context.WithoutCancel(ctx), min(drainers, len(units)), func(ctx context.Context, _ int) error {
		for i := int(taken.Add(1)) - 1; i < len(units); i = int(taken.Add(1)) - 1 {
			steps := 0
			for _, t := range totals {
				for stripe := range t.Stripes() {
					if steps++; i > 0 {
						if err := progress[i-1].Await(ctx, steps); err != nil {
							return err
						}
					}
					t.DrainStripe(s.pass.totals, units[i].part.host, stripe)
					progress[i].Advance()
				}
			}
			if err := finish(units[i]); err != nil {
				return err
			}
		}
		return nil
	})
}

// snap starts a checkpoint, which keeps that part until it is saved.
func (c *combiner) snap(p part) error {
	s, r := c.sweep, c.sweep.pass.run
	heading, err := r.heading()
	if err != nil {
		return err
	}
	copy(p.host, s.pass.totals)
	p.dirty, c.saving, r.saved, r.last = true, true, true, time.Now()
	c.snapshots <- snapshot{heading, p}
	return nil
}

func (c *combiner) saveSnapshots() error {
	s := c.sweep
	for next := range c.snapshots {
		if err := s.pass.run.save(next.heading, next.part.host[:len(s.pass.totals)]); err != nil {
			return err
		}
		s.spare[0] <- next.part
		c.saved <- time.Now()
	}
	return nil
}
