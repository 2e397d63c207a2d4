package kernels

import (
	"fmt"
	"slices"

	"github.com/gemmbatch/gemmbatch/compute"
	"github.com/gemmbatch/gemmbatch/compute/element"
	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/op"
	"github.com/gemmbatch/gemmbatch/compute/round"
)

// Each thread makes a few elements of a result, and each group a patch.
const (
	threadElements = 16
	patchElements  = threadElements * compute.GroupThreads
)

// byElement launches a kernel that makes each element of its first tile on its own. It sets
// the first two numbers, which shape the patches.
func (q Queue) byElement(kernel string, t tiles, n numbers) error {
	dst := t[0]
	if dst.Empty() {
		return nil
	}
	lines, length, order := dst.Lines(), dst.LineLen(), dst.Order
	if length == 1 {
		lines, length, order = length, lines, order.T()
	}
	// A patch is 1<<shift elements of each of its lines.
	shift := shiftFor(min(length, compute.GroupThreads))
	switch {
	case length > compute.GroupThreads && lines < threadElements:
		shift = shiftFor(patchElements)
	case slices.ContainsFunc(t[1:], func(src compute.Tile) bool { return src.Order != order && min(src.Rows, src.Cols) > 1 }):
		shift = min(shift, 4) // so that a group covers whole sectors of memory in both directions
	}
	n[0], n[1] = int64(shift), flag(order == matrix.ColMajor)
	groups := round.DivUp(length, 1<<shift) * round.DivUp(lines, patchElements>>shift)
	return q.Stream.Launch(compute.Launch{Kernel: kernel, Groups: groups, Tiles: t, Written: 1, Numbers: n})
}

func mustBroadcast(dst compute.Tile, operands ...compute.Tile) {
	for _, t := range operands {
		if !t.Broadcasts(dst.Rows, dst.Cols) {
			panic(fmt.Sprintf("kernels: the operand %+v does not suit %+v", t.Layout, dst.Layout))
		}
	}
}

// Convert is matrix.Copy, except that a dimension of size 1 in src broadcasts.
func (q Queue) Convert(dst, src compute.Tile) error {
	mustBroadcast(dst, src)
	return q.byElement("convert", tiles{dst, src}, numbers{})
}

// Mirror copies the lower triangle of a square tile over the upper one.
func (q Queue) Mirror(t compute.Tile) error {
	return q.byElement("convert", tiles{t, t.T()}, numbers{2: flag(true)})
}

// HasMap reports whether Map takes m.
func HasMap(m *op.Map) bool { return m.Lanes != nil }

// Map is element.Apply.
func (q Queue) Map(m *op.Map, dst compute.Tile, operands ...compute.Tile) error {
	mustBroadcast(dst, operands...)
	kernel, t := "map_float64", tiles{dst}
	if copy(t[1:], operands); dst.DType == matrix.Float32 {
		kernel = "map_float32"
	}
	return q.byElement(kernel, t, numbers{2: int64(slices.Index(op.Maps, m))})
}

// AddUp adds a part of any type to Float64 sums or, if it is the first, starts them with it.
func (q Queue) AddUp(sums, part compute.Tile, first bool) error {
	if first {
		return q.Convert(sums, part)
	}
	return q.Map(op.Add, sums, sums, part)
}

// The patterns of generate.cl.
const (
	constant = iota
	band
	ramp
	uniform
	normal
)

// Fill is matrix.Fill.
func (q Queue) Fill(dst compute.Tile, value float64) error {
	var word [1]int64
	matrix.Fill(matrix.View{Layout: matrix.Dense(dst.DType, 1, 1, matrix.RowMajor), Data: matrix.Bytes(word[:])}, value)
	return q.byElement("generate", tiles{dst}, numbers{2: constant, word[0]})
}

// pattern is what generate.cl needs to know of a generator.
func pattern(g element.Generator) (kind, a, b int64, ok bool) {
	switch g := g.(type) {
	case element.Band:
		return band, int64(g.Low), int64(g.High), true
	case element.Ramp:
		return ramp, int64(g.Start), int64(g.Step), true
	case element.Uniform:
		return uniform, int64(g.Seed), 0, true
	case element.Normal:
		return normal, int64(g.Seed), 0, true
	}
	return 0, 0, 0, false
}

// HasGenerator reports whether Generate takes g.
func HasGenerator(g element.Generator) bool {
	_, _, _, ok := pattern(g)
	return ok
}

// Generate is g.Fill.
func (q Queue) Generate(g element.Generator, dst compute.Tile, row, col int) error {
	kind, a, b, _ := pattern(g)
	return q.byElement("generate", tiles{dst}, numbers{2: kind, a, b, int64(row), int64(col)})
}
