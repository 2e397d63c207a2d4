// Package sweep plans the passes in which panels of rows flow through many operations.
package sweep

import (
	"fmt"
	"iter"

	"github.com/gemmbatch/gemmbatch/pipeline/plan/method"
	"github.com/gemmbatch/gemmbatch/pipeline/program"
)

// Sweep is a pass in which each lane takes a unit of rows at a time and runs the
// whole program on one panel of it after another, while the panel is in its cache.
type Sweep struct {
	Program   *program.Program
	Residents []*program.Resident
	Spools    []program.Spool
	Lanes     int
	Memory    Memory
	// Starts has the first row of each unit, and then the number of rows.
	Starts []int
	// Totals has those in each space.
	Totals [program.Spaces]program.Totals
	// Devices take the units in turn, and each has as many of the lanes.
	Devices int

	outline method.Outline
}

// Memory is where a sweep's parts lie.
type Memory struct {
	// Lane is the first lane's memory in each space. The other lanes' follow: on a GPU, its own.
	Lane [program.Spaces]program.Span
	// Work is the space for factoring a panel, within a lane's memory.
	Work program.Span
	// State has the totals. If GPUs have some, one more of that size follows for each further GPU.
	State program.Span
	// Each device has that many Parts, for the totals of one unit each, which are added up in order
	// of unit. On the host Part is the first. On a GPU they follow its DeviceState, and are as large.
	Parts             int
	Part, DeviceState program.Span
}

// Units implements method.Method.
func (s *Sweep) Units() int { return len(s.Starts) - 1 }

// Boundaries implements method.Method.
func (s *Sweep) Boundaries() iter.Seq2[int, float64] {
	return func(yield func(int, float64) bool) {
		for before, end := range s.Starts[1:] {
			if !yield(before+1, float64(end)) {
				return
			}
		}
	}
}

// Programs implements method.Method.
func (s *Sweep) Programs() iter.Seq2[*program.Program, float64] {
	return func(yield func(*program.Program, float64) bool) {
		for _, r := range s.Residents {
			if !yield(r.Program, float64(s.Devices)) {
				return
			}
		}
		yield(s.Program, 1)
	}
}

// Outline implements method.Method.
func (s *Sweep) Outline() method.Outline { return s.outline }

// Fingerprint implements method.Method.
func (s *Sweep) Fingerprint() string { return fmt.Sprint(s.Program.Piece, s.Starts) }
