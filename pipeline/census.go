package pipeline

import (
	"github.com/gemmbatch/gemmbatch/compute/element"
	"github.com/gemmbatch/gemmbatch/compute/matrix"
)

// NonFinite counts the elements of an output that are not ordinary numbers.
type NonFinite struct {
	NaN int64 `json:"nan"`
	Inf int64 `json:"inf"`
}

// census has a NonFinite for each output that holds any. Like a total, it is added up by
// whole units, so that work which is done again after a kill counts once.
type census map[int]NonFinite

func (c *census) count(output int, written matrix.View) {
	if nan, inf := element.CountNonFinite(written); nan+inf > 0 {
		c.add(census{output: {nan, inf}})
	}
}

func (c *census) add(other census) {
	for output, n := range other {
		if *c == nil {
			*c = census{}
		}
		(*c)[output] = NonFinite{(*c)[output].NaN + n.NaN, (*c)[output].Inf + n.Inf}
	}
}

// take returns the counts, and starts again.
func (c *census) take() (taken census) {
	taken, *c = *c, nil
	return taken
}
