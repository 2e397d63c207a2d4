package solve

import (
	"context"

	"github.com/gemmbatch/gemmbatch/compute"
	"github.com/gemmbatch/gemmbatch/compute/element"
	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/solve/block"
)

// method is a Problem laid out in an arena. The inputs and results are taken from it first, so that
// their places do not depend on the threads.
type method struct {
	inputs, results []block.Matrix
	run             func(*block.Team) error // not called if A is empty
}

func (p Problem) layOut(arena *block.Arena) (method, *block.Team) {
	layOut := [...]func(Problem, *block.Arena) method{Solve: solving, Inv: inverting, Cholesky: cholesky, Lstsq: fitting, Eigh: eigh, SVD: svd}[p.Kind]
	m := layOut(p, arena)
	return m, block.NewTeam(arena)
}

// Room lays out the memory for that many threads.
func (p Problem) Room(threads int) Room {
	arena := block.Arena{Threads: threads}
	m, _ := p.layOut(&arena)
	return Room{Bytes: 8 * arena.Used, Inputs: places(m.inputs), Results: places(m.results)}
}

func places(matrices []block.Matrix) (places []Place) {
	for _, m := range matrices {
		places = append(places, Place{m.Layout, 8 * m.Offset})
	}
	return places
}

// Run turns the inputs in room into the results. It has a thread for each of the streams, which
// are those of a Shared device and have one thread each. If ctx ends, it soon returns the cause.
func (p Problem) Run(ctx context.Context, room []byte, streams []compute.Stream) error {
	m, team := p.layOut(&block.Arena{Memory: matrix.Elements[float64](room), Threads: len(streams)})
	for _, input := range m.inputs {
		if nan, inf := element.CountNonFinite(input.View()); nan+inf > 0 {
			return ErrNotFinite
		}
	}
	if m.inputs[0].Empty() {
		for _, result := range m.results {
			matrix.Fill(result.View(), 0)
		}
		return nil
	}
	return team.Run(ctx, streams, func() error { return m.run(team) })
}
