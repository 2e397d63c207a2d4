package plan

import (
	"maps"
	"slices"

	"github.com/gemmbatch/gemmbatch/pipeline/plan/budget"
	"github.com/gemmbatch/gemmbatch/pipeline/plan/cost"
	"github.com/gemmbatch/gemmbatch/pipeline/program"
)

// accelerated is a method that a GPU can run.
type accelerated interface{ Traffic() program.Traffic }

// copyCounter works out what crosses the links, pass by pass.
type copyCounter struct {
	plan   *Plan
	budget *budget.Budget
	// inputs has their names, and read the elements read from each.
	inputs []string
	read   []float64
	// held has the values whose copies on the GPUs are current.
	held map[*program.Value]bool
}

// count takes the next pass.
func (c *copyCounter) count(pass Visit) {
	if m, ok := pass.Method.(accelerated); ok {
		t := m.Traffic()
		pass.BytesUploaded, pass.BytesDownloaded = bounded(t.Up), bounded(t.Down)
	}
	for code := range pass.Method.Programs() {
		for _, in := range code.Instructions {
			if v := in.Access.Value; in.Opcode == program.Load && in.Space == program.Device && v.Place != program.OnDevice && !slices.Contains(pass.Brings, v) {
				pass.Brings = append(pass.Brings, v)
				c.bring(pass.Pass, v)
			}
		}
	}
	if pass.EndsRound() {
		maps.DeleteFunc(c.held, func(v *program.Value, _ bool) bool { return !pass.Loop.leaves(v) })
	}
}

// bring adds what it takes to upload a value, unless it is there.
func (c *copyCounter) bring(pass *Pass, v *program.Value) {
	if v.Place == program.InInput {
		pass.OnDevice = append(pass.OnDevice, c.inputs[v.ID])
	} else {
		pass.OnDevice = append(pass.OnDevice, v.Term.Ref().Plainly().String())
	}
	if c.held[v] {
		return
	}
	c.held[v] = true
	bill := &pass.Cost
	if pass.Loop.leaves(v) { // only the first round pays
		bill = &c.plan.Cost
	}
	bill.BytesUploaded += int64(c.budget.Devices * v.Copy.Span())
	if bill.Seconds += cost.Of(c.budget).Bringing(v); v.Place.InFile() {
		bill.BytesRead += int64(v.Span())
	}
	if v.Place == program.InInput {
		c.read[v.ID] += float64(v.Rows * v.Cols)
	}
}

// leaves reports whether there is a loop, and the value is the same in all its rounds.
func (l *Loop) leaves(v *program.Value) bool {
	return l != nil && (v.Term == nil || v.Term.Varies() != l.source)
}
