package solve_test

import (
	"context"
	"errors"
	"math"
	"reflect"
	"runtime"
	"sync/atomic"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/gemmbatch/gemmbatch/compute"
	"github.com/gemmbatch/gemmbatch/compute/solve"
	"github.com/gemmbatch/gemmbatch/compute/testkit/expect"
)

var kinds = map[string]solve.Kind{
	"solve": solve.Solve, "inv": solve.Inv, "cholesky": solve.Cholesky, "lstsq": solve.Lstsq, "eigh": solve.Eigh, "svd": solve.SVD,
}

// suitable is inputs for which any kind has an answer.
func (r rig) suitable(kind solve.Kind, n int) []*mat.Dense {
	a := normal(seeded(n), n, n)
	switch kind {
	case solve.Solve, solve.Lstsq:
		return []*mat.Dense{a, normal(seeded(1), n, 1)}
	case solve.Cholesky, solve.Eigh:
		a = r.times(a, a.T())
		a.Add(a, identity(n))
	default:
	}
	return []*mat.Dense{a}
}

func TestNaNAndInfAreErrors(t *testing.T) {
	r := newRig(t, 1)
	for name, kind := range kinds {
		for _, bad := range []float64{math.NaN(), math.Inf(-1)} {
			for i := range r.suitable(kind, 5) {
				inputs := r.suitable(kind, 5)
				inputs[i].Set(1, inputs[i].RawMatrix().Cols-1, bad)
				if _, err := r.try(t.Context(), solve.Problem{Kind: kind}, inputs...); !errors.Is(err, solve.ErrNotFinite) {
					t.Errorf("%s with %v in input %d: %v", name, bad, i, err)
				}
			}
		}
	}
}

func TestEmptyMatrices(t *testing.T) {
	r := newRig(t, 2)
	for _, kind := range kinds {
		p := solve.Problem{Kind: kind}
		_, memory := r.load(p)
		expect.NoError(t, p.Run(t.Context(), memory, r.streams))
	}
	for _, p := range []solve.Problem{
		{Kind: solve.SVD, Rows: 9}, {Kind: solve.SVD, Cols: 9}, {Kind: solve.Lstsq, Cols: 9, Sides: 2},
		{Kind: solve.Lstsq, Rows: 9, Cols: 3}, {Kind: solve.Lstsq, Rows: 3, Cols: 9}, {Kind: solve.Solve, Rows: 9, Cols: 9},
	} {
		var inputs []*mat.Dense
		if p.Rows > 0 && p.Cols > 0 {
			inputs = append(inputs, normal(seeded(1), p.Rows, p.Cols))
		}
		room, memory := r.load(p, inputs...)
		expect.NoError(t, p.Run(t.Context(), memory, r.streams))
		if x := room.Results[0].In(memory); !x.Empty() && x.At(8, 1) != 0 {
			t.Errorf("%+v gives %v", p, x.At(8, 1))
		}
	}
}

func TestBitsDoNotDependOnTiming(t *testing.T) {
	r := newRig(t, 4)
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	for name, kind := range kinds {
		inputs := r.suitable(kind, 500)
		runtime.GOMAXPROCS(1) // helpers seldom come
		want := r.run(solve.Problem{Kind: kind}, inputs...)
		runtime.GOMAXPROCS(4)
		if !reflect.DeepEqual(r.run(solve.Problem{Kind: kind}, inputs...), want) {
			t.Errorf("%s gave other bits the second time", name)
		}
	}
}

func TestManyThreads(t *testing.T) {
	one, many := newRig(t, 1), newRig(t, 21)
	for name, kind := range kinds {
		inputs := one.suitable(kind, 700)
		want := one.run(solve.Problem{Kind: kind}, inputs...)
		for i, got := range many.run(solve.Problem{Kind: kind}, inputs...) {
			many.near(name, got, want[i], 1e-8*peak(want[i]))
		}
	}
}

// watched is a stream that calls a function before each product.
type watched struct {
	compute.Stream
	before func() error
}

func (w watched) Gemm(g compute.Gemm) error { return errors.Join(w.before(), w.Stream.Gemm(g)) }

func TestRunStopsAtTheNextProduct(t *testing.T) {
	plain, cause := newRig(t, 2), errors.New("stop")
	for name, kind := range kinds {
		inputs := plain.suitable(kind, 200)
		for stopAt := int64(1); ; stopAt = 2*stopAt + 1 {
			var products atomic.Int64
			ctx, cancel := context.WithCancelCause(t.Context())
			before := func() error {
				if products.Add(1) == stopAt && stopAt%3 == 0 {
					return cause
				} else if products.Load() == stopAt {
					cancel(cause)
				}
				return nil
			}
			r := plain
			r.streams = []compute.Stream{watched{plain.streams[0], before}}
			_, err := r.try(ctx, solve.Problem{Kind: kind}, inputs...)
			if cancel(nil); products.Load() < stopAt {
				break
			}
			if !errors.Is(err, cause) || products.Load() != stopAt {
				t.Errorf("%s, stopped at product %d, did %d and gave %v", name, stopAt, products.Load(), err)
			}
		}
	}
}

func TestRoomIsSmallAndTheHeapIsSpared(t *testing.T) {
	const n = 4096
	for p, squares := range map[solve.Problem]float64{
		{Kind: solve.Cholesky}: 1.01, {Kind: solve.Solve, Sides: 1}: 2.05, {Kind: solve.Inv}: 3.2, {Kind: solve.Lstsq, Sides: 1}: 2.4,
		{Kind: solve.Eigh}: 2.3, {Kind: solve.Eigh, K: 128}: 1.2, {Kind: solve.SVD}: 3.3, {Kind: solve.SVD, K: 128}: 1.25,
	} {
		p.Rows, p.Cols = n, n
		one, two := p.Room(1), p.Room(2)
		if got := float64(two.Bytes) / (8 * n * n); got > squares {
			t.Errorf("%+v takes %.3f n², want at most %v", p, got, squares)
		}
		if !reflect.DeepEqual(one.Inputs, two.Inputs) || !reflect.DeepEqual(one.Results, two.Results) {
			t.Errorf("the places of %+v depend on the threads", p)
		}
	}
	r := newRig(t, 2)
	for name, kind := range kinds {
		inputs := r.suitable(kind, 600)
		p := sized(solve.Problem{Kind: kind}, inputs...)
		_, memory := r.load(p, inputs...)
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		expect.NoError(t, p.Run(t.Context(), memory, r.streams))
		if runtime.ReadMemStats(&after); after.TotalAlloc-before.TotalAlloc > 128<<10 {
			t.Errorf("%s took %d bytes from the heap", name, after.TotalAlloc-before.TotalAlloc)
		}
	}
}
