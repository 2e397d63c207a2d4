// Package method is what the kinds of pass have in common.
package method

import (
	"iter"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
	matio "github.com/gemmbatch/gemmbatch/io"
	"github.com/gemmbatch/gemmbatch/pipeline/plan/budget"
	"github.com/gemmbatch/gemmbatch/pipeline/plan/cost"
	"github.com/gemmbatch/gemmbatch/pipeline/program"
	"github.com/gemmbatch/gemmbatch/pipeline/term"
)

// Method is how a pass goes over its data. It does so in numbered units, between which
// a run can stop and resume.
type Method interface {
	Units() int
	// Boundaries yields the units before which the pass can be divided among processes,
	// and then the number of units, each with the work that has been done by then.
	Boundaries() iter.Seq2[int, float64]
	// Programs yields each program, and how many times it covers its frame.
	Programs() iter.Seq2[*program.Program, float64]
	Outline() Outline
	// Fingerprint differs between passes whose units or state mean different things.
	Fingerprint() string
}

// Outline describes a method to people.
type Outline struct {
	// Kind is "sweep", "tiles" or "whole".
	Kind string `json:"method"`
	// Tile is the rows of a sweep's panel, the rows, columns and depth of a step, or the shape of a solver's matrix.
	Tile     []int `json:"tile"`
	Threads  int   `json:"threads"`
	Triangle bool  `json:"triangle"`
	// Screened is set if a product is estimated in a narrow type, and computed only where it may rank.
	Screened bool `json:"screened"`
	// Workspace is the bytes in which a solver works.
	Workspace int `json:"workspace_bytes,omitempty"`
	// Residents has the factors that are loaded only once.
	Residents []term.Ref `json:"-"`
}

// Proposal is a method that fits, with what it takes.
type Proposal struct {
	Method Method
	// Totals are the reductions that it carries from one unit to the next, in State.
	Totals program.Totals
	State  program.Span
	Need   budget.Need
	Flops  float64
	// Scratch is the disk space that it takes only while it runs.
	Scratch int64
	// Seconds is the estimate of its time.
	Seconds float64
}

// Setting is what a method is chosen for, besides its draft.
type Setting struct {
	Budget  *budget.Budget
	Machine cost.Machine
	Inputs  []matio.Header
	// Earlier has the method of each product that has been computed, but not kept.
	Earlier map[*term.Term]Method
	// FactorType is the type in which the device takes the factors of a product.
	FactorType func(product *term.Term) matrix.DType
}
