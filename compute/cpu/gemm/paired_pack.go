package gemm

import (
	"unsafe"

	"github.com/gemmbatch/gemmbatch/compute/cpu/kernel"
	"github.com/gemmbatch/gemmbatch/compute/round"
)

// PairedPackExtra is the size of the balanced form that Pack adds, beside the plain one's.
const PairedPackExtra = 9.0 / 8

// balanced is what Pack makes of a factor for the paired kernels: its digits, in a cache
// line of their own, and then balanced panels for one block of summands after another.
type balanced struct {
	data      unsafe.Pointer // nil if there is none
	blockStep int
	digits    digits
}

// pairedDepth is the summands in a block of a paired product.
func pairedDepth(k *kernel.Family, summands int) int {
	return min(summands, evenly(summands, k.Pairing.Depth*k.Summands, k.Lanes*k.Summands))
}

// balancedBytes is the size of a factor's balanced form, and of one block of it.
func balancedBytes(k *kernel.Family, g grid) (whole, block int) {
	depth := pairedDepth(k, g.cols)
	block = pairedPanels(k, depth).bytes(g.rows)
	return cacheLine + block*round.DivUp(g.cols, depth), block
}

func balancedIn(k *kernel.Family, g grid, room []byte) balanced {
	_, block := balancedBytes(k, g)
	return balanced{start(room[cacheLine:]), block, *(*digits)(start(room))}
}

// block is the panels of a block of summands, from a row on.
func (b balanced) block(k *kernel.Family, g grid, row, summand int) panels {
	depth := pairedDepth(k, g.cols)
	p := pairedPanels(k, depth)
	p.data = unsafe.Add(b.data, summand/depth*b.blockStep+row/p.height*p.panelStep)
	return p
}

// sub is the balanced form of part of the factor g, or none unless the part has all
// the summands and starts with a panel.
func (b balanced) sub(k *kernel.Family, g grid, row, summand, summands int) balanced {
	if b.data == nil || row%k.Lanes != 0 || summand != 0 || summands < g.cols {
		return balanced{}
	}
	b.data = b.block(k, g, row, 0).data
	return b
}

// packWholeBalanced puts a factor's balanced form in room, if it fits and could be of
// use, and returns the bytes taken.
func packWholeBalanced(k *kernel.Family, room []byte, src grid) int {
	if k.Pairing == nil || src.cols < leastPairedSteps {
		return 0
	}
	bytes, _ := balancedBytes(k, src)
	if bytes > len(room) {
		return 0
	}
	p := &balancer{packer: new(packer)}
	whole, depth, fewest := balancedIn(k, src, room), pairedDepth(k, src.cols), exact
	for summand := 0; summand < src.cols && fewest != unfit; summand += depth {
		fewest = min(fewest, p.packBalanced(k, whole.block(k, src, 0, summand), src.sub(0, summand, src.rows, depth)))
	}
	*(*digits)(start(room)) = fewest
	return bytes
}

// findBalanced reads what packWholeBalanced wrote, and reports whether room can be that.
func findBalanced(k *kernel.Family, g grid, room []byte) (b balanced, ok bool) {
	if len(room) == 0 || k.Pairing == nil {
		return b, len(room) == 0
	}
	if bytes, _ := balancedBytes(k, g); bytes != len(room) {
		return b, false
	}
	return balancedIn(k, g, room), true
}
