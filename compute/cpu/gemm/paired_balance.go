package gemm

import (
	"math"
	"math/bits"
	"unsafe"

	"github.com/gemmbatch/gemmbatch/compute/cpu/kernel"
	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/round"
)

// Balancing is what packing does for the paired kernels, beyond moving words.
//
// A plain sum of aᵢbᵢ has a rounding error in proportion to Σ|aᵢbᵢ|. A paired one adds
// elements of a to elements of b, so its error is in proportion to ‖a‖² + ‖b‖², which is
// far more if one row is much larger than the other. So each row is scaled to a norm
// near 1, by a power of two, which is exact. The error then goes with ‖a‖‖b‖. That is
// within a constant of Σ|aᵢbᵢ| if neither row has its weight in a few elements, and a
// row that has is unfit for pairs.
const (
	// leastSpread is the least (Σ|aᵢ|)² ÷ (n·Σaᵢ²), the squared cosine between |a| and
	// a row of ones. Two such rows have Σ|aᵢbᵢ| ≥ (2·leastSpread − 1)‖a‖‖b‖ = ‖a‖‖b‖/16.
	// Normal data has 0.64.
	leastSpread = 17.0 / 32
	// mostSquares and its inverse bound Σaᵢ², so that no product of two scales
	// overflows or underflows. NaN and Inf fall outside.
	mostSquares = 0x1p100
)

// PairedError bounds the error of a paired block, in bounds of a plain one. It follows
// from leastSpread.
const PairedError = 17

// digits is how many significant bits the numbers in a block use, in the row that uses
// the fewest. Small integers stored as floats use few.
type digits int32

const (
	// unfit is the digits of a block that may not be paired with any other.
	unfit digits = -1 << 16
	// exact is the digits of one that may be paired with any but an unfit one.
	exact = -unfit
)

// precision is the significant bits in a word.
func precision(k *kernel.Family) digits {
	if k.Word == 8 {
		return 53
	}
	return 24
}

// pairWith reports whether two blocks may be multiplied in pairs. They may not if their
// numbers are so short that a plain sum could be exact: pairs would round it.
func (d digits) pairWith(other digits, k *kernel.Family) bool { return d+other > precision(k)*5/4 }

// pairedSteps is the steps for that many summands, padded to a multiple of kernel.PairedTurn.
func pairedSteps(k *kernel.Family, summands int) int {
	return round.Up(round.DivUp(summands, k.Summands), kernel.PairedTurn)
}

func pairedPanels(k *kernel.Family, summands int) panels {
	return packedPanels(k, k.Lanes, pairedSteps(k, summands)+kernel.PairedExtra)
}

// pairedRows is the layout of kernel.Pairing.Rows, as one tall panel. A tile reads all its
// columns even if it stores fewer, so there is room for that after the last row.
func pairedRows(k *kernel.Family, rows int) panels {
	rowStep := kernel.PairedRow * k.Word
	return panels{height: rows, panelStep: (rows + kernel.MaxCols) * rowStep, rowStep: rowStep, step: k.Word}
}

// balancer packs for the paired kernels.
type balancer struct {
	*packer
	args kernel.Balance
}

// packBalanced fills dst, in either paired form, and returns its digits. It goes a vector's
// worth of rows at a time, and stops at the first that is unfit.
func (p *balancer) packBalanced(k *kernel.Family, dst panels, src grid) digits {
	b, form := &p.args, &k.Pairing.Panels
	inRows, sideBySide := dst.step == k.Word, src.rowStep*k.Summands == k.Word
	switch turn := kernel.RowTurn * k.Lanes; {
	case inRows:
		form, b.SrcStep, b.Turns = &k.Pairing.Rows, src.rowStep, (src.cols-1)/turn
		b.Last = 1<<((src.cols-b.Turns*turn)*k.Word/4) - 1
	case sideBySide: // each summand is one long run in memory, so all panels are best packed at once
		p.pack(k, dst, src)
	}
	fewest := exact
	for row := 0; row < src.rows && fewest != unfit; row += k.Lanes {
		panel, rows := dst, src.sub(row, 0, k.Lanes, src.cols)
		panel.data = dst.at(row, 0)
		if b.Dst, b.Src, b.Rows = panel.data, rows.data, rows.rows; !inRows {
			if !sideBySide {
				p.pack(k, panel, rows)
			}
			filled, steps := round.DivUp(src.cols, k.Summands), pairedSteps(k, src.cols)
			b.Turns = steps / kernel.PairedTurn
			clear(unsafe.Slice((*byte)(panel.at(0, filled)), (steps-filled)*panel.step))
		}
		switch {
		case k.Summands > 1:
			fewest = min(fewest, correctBytes(form, b, panel))
		case k.Word == 8:
			fewest = min(fewest, balance[float64, uint64](k, form, b, panel, src.cols))
		default:
			fewest = min(fewest, balance[float32, uint32](k, form, b, panel, src.cols))
		}
	}
	return fewest
}

// balance measures and scales the rows of a panel, and fills in the two extra steps that
// kernel.Pairing describes.
func balance[F matrix.Float, Bits uint32 | uint64](k *kernel.Family, form *kernel.Form, b *kernel.Balance, panel panels, summands int) digits {
	const bias, fraction = 1023, 52 // of a float64
	lanes := func(v *kernel.Vector) []F { return unsafe.Slice((*F)(unsafe.Pointer(v)), b.Rows) }
	sizes, squares, corrections, factors := lanes(&b.Sizes), lanes(&b.Squares), lanes(&b.Corrections), lanes(&b.Factors)
	used := unsafe.Slice((*Bits)(unsafe.Pointer(&b.Bits)), b.Rows)

	form.Measure(b)
	scales, unused := sizes, 0
	for row := range b.Rows {
		size, square := float64(sizes[row]), float64(squares[row])
		if size == 0 {
			factors[row] = 0
			continue
		}
		if !(square > 1/mostSquares && square < mostSquares && size*size >= leastSpread*float64(summands)*square) {
			return unfit
		}
		// Half the exponent of the squares is that of the norm.
		exponent := (int(math.Float64bits(square)>>fraction) - bias + 1) >> 1
		factors[row] = F(math.Float64frombits(uint64(bias-exponent) << fraction))
		scales[row] = F(math.Float64frombits(uint64(bias+exponent) << fraction))
		unused = max(unused, bits.TrailingZeros64(uint64(used[row])))
	}
	form.Scale(b)
	extra := panel.at(0, pairedSteps(k, summands))
	for row, factor := range factors {
		*(*F)(unsafe.Add(extra, row*panel.rowStep)) = corrections[row] * factor * factor
		*(*F)(unsafe.Add(extra, row*panel.rowStep+panel.step)) = scales[row]
	}
	return max(1, precision(k)-digits(unused))
}

// correctBytes adds its corrections to a panel of bytes, whose pairs are exact.
func correctBytes(form *kernel.Form, b *kernel.Balance, panel panels) digits {
	const eachByte = 0x0101010101010101
	form.Measure(b)
	for _, used := range b.Bits {
		if used&^((kernel.PairedByte-1)*eachByte) != 0 {
			return unfit
		}
	}
	*(*kernel.Vector)(panel.at(0, b.Turns*kernel.PairedTurn)) = b.Corrections
	return exact
}
