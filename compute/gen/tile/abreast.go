package tile

import (
	"github.com/gemmbatch/gemmbatch/compute/gen/isa"
	"github.com/gemmbatch/gemmbatch/compute/lane"
)

// abreast renders each primitive for several vectors in turn, so that the processor has
// independent work close at hand.
type abreast struct {
	isa.Machine
	size, count int
	values      [][]lane.Value // by lane.Ref
}

// of is a value that stands for the results of count calls.
func (g *abreast) of(next func() lane.Value) lane.Value {
	var each []lane.Value
	for range g.count {
		each = append(each, next())
	}
	g.values = append(g.values, each)
	return lane.Value{Renderer: g, Size: g.size, Ref: lane.Ref(len(g.values) - 1)}
}

func (g *abreast) Constant(size int, bits uint64) lane.Ref {
	return g.of(func() lane.Value { return lane.Value{Renderer: g.Machine, Size: size}.Bits(bits) }).Ref
}

func (g *abreast) Render(primitive lane.Op, size int, a, b, c lane.Ref) lane.Ref {
	i := -1
	return g.of(func() lane.Value {
		i++
		v, second := g.values[a][i], b
		if primitive != lane.ShiftLeft && primitive != lane.ShiftRight {
			second = g.values[b][i].Ref
		}
		v.Ref = g.Machine.Render(primitive, size, v.Ref, second, g.values[c][i].Ref)
		return v
	}).Ref
}
