package sweep

import (
	"github.com/gemmbatch/gemmbatch/compute/qr"
	"github.com/gemmbatch/gemmbatch/pipeline/plan/cost"
)

// absorbing is the work of taking that many rows into each of the sweep's triangular factors.
func (s *search) absorbing(rows func(qr.Running) int) (w cost.Work) {
	for _, f := range s.running {
		w[cost.Factor] += cost.Absorbing(rows(f), f.Rows, f.Cols)
	}
	return w
}

// findRunning notes the totals that are triangular factors.
func (s *search) findRunning() {
	for _, t := range s.code.Totals {
		if f, ok := t.Form.(qr.Running); ok {
			s.running, s.workBytes = append(s.running, f), max(s.workBytes, f.WorkBytes())
		}
	}
}

// revisiting is the work on the factors themselves, which each panel repeats however short it is.
func (s *search) revisiting(panels int) cost.Work {
	const likeRows = 128
	return s.absorbing(func(qr.Running) int { return likeRows * panels })
}

// merging is the work of absorbing one unit's factors into the pass's.
func (s *search) merging() cost.Work {
	return s.absorbing(func(f qr.Running) int { return f.Rows / 2 })
}

// leastUnit is the rows from which a unit outweighs the merging of its factors.
func (s *search) leastUnit(lanes int) (rows int) {
	for _, f := range s.running {
		rows = max(rows, min(4*min(lanes, 4)*f.Rows, s.length/lanes+1))
	}
	return rows
}
