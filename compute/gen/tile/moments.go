package tile

import (
	"github.com/gemmbatch/gemmbatch/compute/gen/isa"
	"github.com/gemmbatch/gemmbatch/compute/lane"
	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/simd"
)

// The lines of the totals parameter, each with a float64 for every column.
const (
	sumLine = iota
	squaresLine
	countLine
	centreLine
)

// measurement is what a kind of fold needs from a column, named as in package fold.
type measurement struct {
	name             string
	lines            []int
	centred, skipNaN bool
}

var measurements = []measurement{
	{name: "plainSums", lines: []int{sumLine}},
	{name: "plainSquares", lines: []int{squaresLine}},
	{name: "centredSquares", lines: []int{sumLine, squaresLine}, centred: true},
	{name: "presentSums", lines: []int{sumLine, countLine}, skipNaN: true},
	{name: "presentSquares", lines: []int{sumLine, squaresLine, countLine}, centred: true, skipNaN: true},
}

// These add each column's totals to zeroed lines. A column lies across the lines of a
// row-major tile, and along one of a column-major tile. Rows counts the lines of either.
var (
	momentsAcross = moments("across", tally.across)
	momentsAlong  = moments("along", tally.along)
)

func moments(name string, body func(tally)) family {
	return family{
		name: name, keys: "kind measurement, t matrix.DType", params: "totals, src simd.Lines, rows, cols int",
		kernels: func(add adder, _ simd.Level) {
			for _, m := range measurements {
				for _, t := range floats {
					add(title(m.name)+title(t.String()), func(k *kernel) { body(k.newTally(m, t)) }, m.name, typeKey(t))
				}
			}
		},
	}
}

// tally writes one kernel.
type tally struct {
	*kernel
	kind   measurement
	t      matrix.DType
	totals [4]isa.Int
}

func (k *kernel) newTally(m measurement, t matrix.DType) tally {
	result, totals := tally{kernel: k, kind: m, t: t}, k.lines("totals")
	for line := range result.totals {
		result.totals[line] = k.integer(isa.R(totals.data))
		k.advance(totals, 1)
	}
	return result
}

// add takes n elements into the variables, one for each of the measurement's lines.
func (k tally) add(at isa.Address, n int, centre lane.Value, variables []lane.Value) {
	x := k.loadAs(f64, k.t, at, n)
	var present lane.Mask
	if k.kind.skipNaN {
		present = x.NotNaN()
	}
	if k.kind.centred {
		x = x.Sub(centre)
	}
	if k.kind.skipNaN {
		x = present.Keep(x)
	}
	for i, total := range variables {
		switch k.kind.lines[i] {
		case sumLine:
			k.Set(total, total.Add(x))
		case squaresLine:
			k.Set(total, total.PlusProduct(x, x))
		case countLine:
			k.Set(total, total.Add(present.Truth()))
		}
	}
}

// across adds eight rows at a time to totals in memory, so it reads in storage order.
func (k tally) across() {
	src, rows, cols := k.lines("src"), k.param("rows"), k.param("cols")
	for _, height := range []int{8, 1} {
		k.consume(rows, height, func() {
			k.cover(cols, k.lanes(8), 1, func(p piece) {
				var centre lane.Value
				if k.kind.centred {
					centre = k.load(p, k.totals[centreLine], 8)
				}
				var variables []lane.Value
				for _, line := range k.kind.lines {
					variables = append(variables, k.Variable(k.load(p, k.totals[line], 8)))
				}
				next := k.walker(p.in(src.data, k.t.Size()), src.stride)
				for range height {
					k.add(next(), p.n, centre, variables)
				}
				for i, line := range k.kind.lines {
					k.store(variables[i], p, k.totals[line])
				}
			})
			k.advance(src, height)
		})
	}
}

// along totals each line in four sets of variables, which hide the additions' latency.
func (k tally) along() {
	const sets = 4
	src, cols, column, lanes := k.lines("src"), k.param("cols"), piece{index: k.integer(isa.N(0)), n: 1}, k.lanes(8)
	k.eachLine(func() {
		var centre lane.Value
		if k.kind.centred {
			centre = k.Broadcast(8, column.in(k.totals[centreLine], 8))
		}
		n, i := len(k.kind.lines), k.integer(isa.N(0))
		all := k.zeros(8, sets*n)
		take := func(set, count int) {
			k.add(piece{index: i, skip: lanes * set}.in(src.data, k.t.Size()), count, centre, all[set*n:][:n])
		}
		k.while(i, cols, lanes*sets, func(string) {
			for set := range sets {
				take(set, lanes)
			}
		})
		k.while(i, cols, lanes, func(string) { take(0, lanes) })
		for j, first := range all[:n] {
			k.Set(first, k.total(first.Add(all[n+j]).Add(all[2*n+j].Add(all[3*n+j])), lane.Value.Add))
		}
		k.while(i, cols, 1, func(string) { take(0, 1) }) // only the first lane counts from here
		for j, line := range k.kind.lines {
			k.store(all[j], column, k.totals[line])
		}
		k.Change(column.index, isa.Add, isa.N(1))
	}, src)
}
