package program

import (
	"github.com/gemmbatch/gemmbatch/compute/fold"
	"github.com/gemmbatch/gemmbatch/compute/qr"
	"github.com/gemmbatch/gemmbatch/compute/round"
)

// stripeBytes is the least of a total that is worth handing from one thread to the next.
const stripeBytes = 32 << 10

// Stripes is how many steps DrainStripe takes.
func (t *Total) Stripes() int {
	if running, ok := t.Form.(qr.Running); ok {
		return running.Stripes()
	}
	return round.DivUp(t.Cols, t.stripeCols())
}

func (t *Total) stripeCols() int {
	switch t.Form.(type) {
	case Sums, fold.Fold:
		return round.DivUp(stripeBytes, t.Form.ColumnBytes())
	}
	return t.Cols // its columns may depend on each other
}

// DrainStripe is one step of adding a part to the whole, and emptying it. No two steps
// touch the same bytes of the whole.
func (t *Total) DrainStripe(whole, part []byte, stripe int) {
	if running, ok := t.Form.(qr.Running); ok {
		running.DrainStripe(t.In(whole, 0), t.In(part, 0), stripe)
		return
	}
	first := stripe * t.stripeCols()
	bytes := min(t.stripeCols(), t.Cols-first) * t.Form.ColumnBytes()
	t.Form.Drain(t.In(whole, first)[:bytes], t.In(part, first)[:bytes])
}

// Drainers is how many threads add up parts at once, for that many lanes. Each needs a stripe to itself.
func (ts Totals) Drainers(lanes int) int {
	stripes := 0
	for _, t := range ts {
		stripes += t.Stripes() - 1
	}
	return max(1, min(stripes, lanes)/2)
}
