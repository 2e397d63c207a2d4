package verify

import (
	"fmt"
	"math"

	"github.com/gemmbatch/gemmbatch/compute"
	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/round"
)

// rounding is how far a right element of C can be from the one recomputed here.
// For integers it is zero.
type rounding struct {
	relative  float64 // as a share of the sum of the summands' magnitudes
	underflow float64 // in absolute summands, from results too small to hold
	largest   float64 // that C's type holds
}

func roundingOf(operand matrix.DType, summands int, device compute.Info) rounding {
	// A float32 summand is rounded by each addition in its own block, and then by each
	// addition of one block to another. No device makes blocks of fewer than 64 summands.
	additions := float64(min(summands, compute.MaxBlock) + summands/64 + 3)
	roundings, extra := 2*float64(summands+1), float64(device.ExtraError*min(summands, device.BlockDepth))
	switch operand {
	case matrix.Float64:
		// The recomputed element errs as much as the device's.
		return rounding{float64(summands+3)*0x1p-52 + extra*0x1p-53, roundings * math.SmallestNonzeroFloat64, math.MaxFloat64}
	case matrix.Float32:
		return rounding{(additions + extra) * 0x1p-24, roundings * math.SmallestNonzeroFloat32, math.MaxFloat32}
	case matrix.Float16, matrix.BFloat16:
		// Matrix units truncate, and so lose a whole last place.
		return rounding{additions * 0x1p-23, roundings * math.SmallestNonzeroFloat32, math.MaxFloat32}
	default: // integers are exact
		return rounding{largest: math.Inf(1)}
	}
}

// bound is the most error in a weighted sum of elements.
func (r rounding) bound(size, weights float64) float64 { return r.relative*size + r.underflow*weights }

func (r rounding) mayOverflow(size float64) bool { return !(size*(1+2*r.relative) < r.largest) }

// deviations limits a sum of errors e with random signs to deviations×‖e‖₂.
// By Hoeffding's inequality it is larger with a chance below 2·exp(−50).
const deviations = 10

// judge recomputes a row of C and says what is wrong with it, if anything.
func (p *probe) judge(row int) error {
	p.summands, p.values = zeros(p.summands, p.k), zeros(p.values, p.n)
	p.row(p.summands, p.a, row)
	p.row(p.values, p.c, row)
	if p.distance {
		p.expected = p.distances(p.expected, p.b.transpose())
	} else {
		for i, summand := range p.summands {
			p.inner[i] = single(summand)
		}
		p.expected = p.times(p.expected, p.b.transpose(), p.inner, false)
	}
	for group := range round.DivUp(p.n, p.groupColumns) {
		var before sum
		if p.accumulate {
			before = p.before[group*p.m+row]
		}
		first := group * p.groupColumns
		if err := p.judgeGroup(before, first, min(p.n, first+p.groupColumns)); err != nil {
			return err
		}
	}
	return nil
}

// judgeGroup checks some elements of the row. It compares their weighted sum, since only
// such a sum was kept of what they held before the product. If the product did not add to
// C, a group is one element.
func (p *probe) judgeGroup(before sum, first, end int) error {
	difference := -before.value
	var size, errorSum, errorNorm, heaviest float64
	for j := first; j < end; j++ {
		x, got, want := p.x[j], p.values[j], p.expected[j]
		if x.size == 0 {
			continue
		}
		if !finite(got) {
			if p.rounding.mayOverflow(want.size + before.size/x.size) {
				return nil
			}
			return fmt.Errorf("an element is %v where a finite number is due", got)
		}
		difference += x.value * (got - want.value)
		bound := p.rounding.bound(x.size*want.size, x.size)
		size += x.size * want.size
		errorSum, errorNorm, heaviest = errorSum+bound, math.Hypot(errorNorm, bound), max(heaviest, x.size)
	}
	allowed := min(errorSum, deviations*errorNorm) + p.rounding.relative*before.size
	if p.c.DType.IsFloat() {
		allowed += float64(end-first+2) * 0x1p-52 * (size + before.size) // for the sums made here
	}
	if math.Abs(difference) > allowed {
		return fmt.Errorf("an element is off by about %.3g, and rounding explains at most %.3g", math.Abs(difference)/heaviest, allowed/heaviest)
	}
	return nil
}
