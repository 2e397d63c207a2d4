package computetest

import (
	"bytes"
	"math"
	"testing"

	"github.com/gemmbatch/gemmbatch/compute"
	"github.com/gemmbatch/gemmbatch/compute/kernels"
	"github.com/gemmbatch/gemmbatch/compute/matrix"
)

// RunKernels is the part of Run that compares package kernels with the host's code. With brief
// set it takes fewer and smaller cases, for an emulator.
func RunKernels(t *testing.T, open func(*testing.T) compute.Device, brief bool) {
	r := newRig(t, open)
	r.brief = brief
	t.Run("conversions", r.with(checkConversions))
	t.Run("patches", r.with(checkPatches))
	t.Run("maps", r.with(checkMaps))
	t.Run("generators", r.with(checkGenerators))
	t.Run("folds", r.with(checkFolds))
	t.Run("tops", r.with(checkTops))
	t.Run("searches", r.with(checkSearches))
	t.Run("places", r.with(checkPlaces))
	t.Run("grouped sums", r.with(checkGroupedSums))
}

// some is all the cases, or only the first few if the run is brief.
func some[T any](r rig, few int, cases ...T) []T {
	if r.brief {
		return cases[:few]
	}
	return cases
}

var floatTypes = []matrix.DType{matrix.Float32, matrix.Float64}

func pick[T any](r rig, choices ...T) T { return choices[r.rand.IntN(len(choices))] }

func (r rig) anyOrder() matrix.Order { return pick(r, matrix.RowMajor, matrix.ColMajor) }

// queue has the room to work on tiles of that many elements.
func (r rig) queue(elements int) kernels.Queue {
	work := r.newBlock(matrix.Uint8, 1, kernels.WorkBytes(elements), matrix.RowMajor, false)
	r.upload(r.stream, work)
	return kernels.Queue{Stream: r.stream, Work: work.tile}
}

// blank is a block on the device that holds poison, with no more alignment than its type has.
func (r rig) blank(dtype matrix.DType, rows, cols int, order matrix.Order) block {
	return r.given(dtype, rows, cols, order, nil)
}

// given is such a block with a value for each element.
func (r rig) given(dtype matrix.DType, rows, cols int, order matrix.Order, value func(row, col int) float64) block {
	b := r.placeBlock(matrix.Dense(dtype, rows, cols, order), dtype.Size(), true)
	if value != nil {
		values := matrix.New(matrix.Float64, rows, cols, matrix.RowMajor)
		for i := range rows * cols {
			matrix.Elements[float64](values.Data)[i] = value(i/cols, i%cols)
		}
		matrix.Copy(b.view, values)
	}
	r.send(b)
	return b
}

// send uploads a block, and waits so that the host may change it.
func (r rig) send(b block) {
	r.upload(r.stream, b)
	r.finish(r.stream)
}

// fetch downloads a block, in which nothing but the matrix may have changed.
func (r rig) fetch(b block) matrix.View {
	r.Helper()
	before := b.surroundings()
	r.download(r.stream, b)
	r.finish(r.stream)
	if !bytes.Equal(before, b.surroundings()) {
		r.Fatalf("memory around %+v was written", b.view.Layout)
	}
	return b.view
}

// like is a new matrix on the host that holds what v does.
func like(v matrix.View) matrix.View {
	twin := matrix.New(v.DType, v.Rows, v.Cols, matrix.RowMajor)
	matrix.Copy(twin, v)
	return twin
}

// expect fails unless each element has want's bits, both are NaN, or they are within a relative tolerance.
func (r rig) expect(got, want matrix.View, tolerance float64, what ...any) {
	r.Helper()
	have, want, size := like(got), like(want), got.DType.Size()
	for i := range got.Rows * got.Cols {
		if bytes.Equal(have.Data[i*size:][:size], want.Data[i*size:][:size]) {
			continue
		}
		row, col := i/got.Cols, i%got.Cols
		x, y := have.At(row, col), want.At(row, col)
		if math.IsNaN(x) && math.IsNaN(y) || tolerance > 0 && !math.IsInf(y, 0) && math.Abs(x-y) <= tolerance*math.Abs(y) {
			continue
		}
		r.Fatalf("%+v: element (%d, %d) of %+v is %v, want %v", what, row, col, got.Layout, x, y)
	}
}
