package pipeline

import (
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/gemmbatch/gemmbatch/compute/element"
	"github.com/gemmbatch/gemmbatch/compute/matrix"
)

// NonFinite counts the elements of an output that are not ordinary numbers.
type NonFinite struct {
	NaN int64 `json:"nan"`
	Inf int64 `json:"inf"`
}

// Text is empty if there are none.
func (n NonFinite) Text() string {
	var counts []string
	if n.NaN > 0 {
		counts = append(counts, humanize.Comma(n.NaN)+" NaN")
	}
	if n.Inf > 0 {
		counts = append(counts, humanize.Comma(n.Inf)+" Inf")
	}
	return strings.Join(counts, " and ")
}

// Contents is what has been written to an output.
type Contents struct {
	NonFinite
	// Rows and Bytes are those of a table's chunks.
	Rows, Bytes int64
}

// census has the Contents of each output that has any to speak of. Like a total, it is added
// up by whole units, so that work which is done again after a kill counts once.
type census map[int]Contents

func (c *census) count(output int, written matrix.View) {
	if nan, inf := element.CountNonFinite(written); nan+inf > 0 {
		c.add(census{output: {NonFinite: NonFinite{nan, inf}}})
	}
}

func (c *census) add(other census) {
	for output, more := range other {
		if *c == nil {
			*c = census{}
		}
		n := (*c)[output]
		(*c)[output] = Contents{NonFinite{n.NaN + more.NaN, n.Inf + more.Inf}, n.Rows + more.Rows, n.Bytes + more.Bytes}
	}
}

// take returns the counts, and starts again.
func (c *census) take() (taken census) {
	taken, *c = *c, nil
	return taken
}
