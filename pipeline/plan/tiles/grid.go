// Package tiles plans the passes for one product, in which all three matrices may be large.
package tiles

import (
	"fmt"
	"iter"

	"github.com/gemmbatch/gemmbatch/compute"
	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/round"
	"github.com/gemmbatch/gemmbatch/pipeline/term"
)

// Side is a factor of C = Left·Rightᵀ. Left is M×K and Right is N×K.
type Side uint8

// The factors.
const (
	Left Side = iota
	Right
)

// Grid is how a product is cut. The pass goes over C in bands of columns, and keeps each
// tile on the device while it sums over K. A unit is one subtotal of one tile: as many
// steps as the device may sum.
type Grid struct {
	M, N, K int
	// A tile is Rows×Cols, and a step is Depth of K.
	Rows, Cols, Depth int
	// Slots is how many pieces of each factor the device has room for.
	Slots [2]int
	// Triangle is set if the factors are the same, and only the tiles on and below
	// the diagonal are computed. Left then has slots only if Right's are too few.
	Triangle bool
	// Half, unless Full, has the only tiles that are wanted of a square product, which need not be symmetric.
	Half compute.Triangle
	// Banded is set if totals are built up over each band, which one process must then do whole.
	// In a Triangle they are built up over all bands. Downward is set if each band needs its tiles in order.
	Banded, Downward bool
	// Devices take the parts in turn: the bands if it is Banded, and otherwise the tiles.
	Devices int
}

// Flops is the arithmetic of the whole product.
func (g *Grid) Flops() float64 {
	if g.Half == compute.Full {
		return term.ProductFlops(g.M, g.N, g.K, g.Triangle)
	}
	last := g.M % g.Rows // the tiles on the diagonal are computed whole
	return (term.ProductFlops(g.M, g.N, g.K, false) + term.ProductFlops(g.M-last, g.Rows, g.K, false) + term.ProductFlops(last, last, g.K, false)) / 2
}

// square reports whether about half of the tiles are left out, for which they must be square.
func (g *Grid) square() bool { return g.Triangle || g.Half != compute.Full }

// counts is the number of tiles down and across, and of steps in each.
func (g *Grid) counts() (down, across, steps int) {
	return round.DivUp(g.M, g.Rows), round.DivUp(g.N, g.Cols), round.DivUp(g.K, g.Depth)
}

func (g *Grid) tiles() int {
	down, across, _ := g.counts()
	if g.square() {
		return down * (down + 1) / 2
	}
	return down * across
}

// parts is how many of them can be done apart from each other.
func (g *Grid) parts() int {
	if g.Banded {
		return round.DivUp(g.N, g.Cols)
	}
	return g.tiles()
}

// Locate finds the part that a unit is in, and whether its tile is the first of a band.
func (g *Grid) Locate(unit int) (part int, opensBand bool) {
	tiles, opensBand := unit/g.subtotals(), true
	for _, closesBand := range g.walk {
		if tiles--; tiles < 0 {
			break
		}
		if opensBand = closesBand; closesBand || !g.Banded {
			part++
		}
	}
	return part, opensBand
}

// share is the part of the product's elements that the pass has.
func (g *Grid) share() float64 {
	if g.Half != compute.Full {
		return g.computed()
	}
	return 1
}

func (g *Grid) steps() float64 { return float64(g.tiles()) * float64(round.DivUp(g.K, g.Depth)) }

// subtotalDepth is how much of K a full subtotal covers.
func (g *Grid) subtotalDepth() int {
	if g.K <= compute.MaxSubtotal {
		return g.K
	}
	return compute.MaxSubtotal / g.Depth * g.Depth
}

func (g *Grid) subtotals() int { return round.DivUp(g.K, g.subtotalDepth()) }

// Units implements method.Method.
func (g *Grid) Units() int { return g.tiles() * g.subtotals() }

// InsideTile reports whether the unit's tile has earlier subtotals.
func (g *Grid) InsideTile(unit int) bool { return unit%g.subtotals() != 0 }

// Boundaries implements method.Method.
func (g *Grid) Boundaries() iter.Seq2[int, float64] {
	return func(yield func(int, float64) bool) {
		unit, done := 0, 0.0
		for tile, closesBand := range g.walk {
			unit, done = unit+g.subtotals(), done+term.ProductFlops(tile.Rows, tile.Cols, g.K, g.diagonal(tile))
			if (closesBand && !g.Triangle || !g.Banded || unit == g.Units()) && !yield(unit, done) {
				return
			}
		}
	}
}

// Fingerprint implements method.Method.
func (g *Grid) Fingerprint() string {
	return fmt.Sprint(g.M, g.N, g.K, g.Rows, g.Cols, g.Depth, g.Triangle, g.Half)
}

func (g *Grid) diagonal(tile matrix.Rect) bool { return g.Triangle && tile.Row == tile.Col }

// walk yields the tiles in order, and whether each ends its band. Every other
// band goes upwards, so that the slots still hold its first pieces.
func (g *Grid) walk(yield func(tile matrix.Rect, closesBand bool) bool) {
	down, across, _ := g.counts()
	tile := func(i, j int) matrix.Rect {
		return matrix.Rect{Row: i * g.Rows, Col: j * g.Cols, Rows: min(g.Rows, g.M-i*g.Rows), Cols: min(g.Cols, g.N-j*g.Cols)}
	}
	// Rows that are in order have their neighbours on the diagonal. Once those are found, few others rank.
	done := 0
	if g.Triangle && g.Banded {
		for j := range across {
			if done = 1; !yield(tile(j, j), false) {
				return
			}
		}
	}
	for j := range across {
		first, end := 0, down
		if g.Triangle || g.Half == compute.Lower {
			first = j + done
		} else if g.Half == compute.Upper {
			end = j + 1
		}
		for n := first; n < end; n++ {
			i := n
			if j%2 == 1 && !g.Downward {
				i = end - 1 - (n - first)
			}
			if !yield(tile(i, j), n == end-1) {
				return
			}
		}
	}
}

// loads is about how many times each factor is loaded.
func (g *Grid) loads() (times [2]float64) {
	down, across, steps := g.counts()
	times = [2]float64{float64(across), float64(down)}
	if g.Triangle {
		times = [2]float64{float64(down-1) / 2, float64(down+1) / 2}
	} else if g.square() {
		times = [2]float64{float64(down+1) / 2, float64(down+1) / 2}
	}
	if g.Slots[Right] >= steps {
		times[Right] = 1
	}
	if g.Slots[Left] >= down*steps {
		times[Left] = 1
	} else if g.Slots[Left] == 0 {
		times[Left] = 0
	}
	return times
}

// countLoads is loads made exact by following the schedule, unless that is long.
func (g *Grid) countLoads() (times [2]float64) {
	if g.steps() > 1<<16 {
		return g.loads()
	}
	for device := range g.Devices {
		for s := range g.Schedule(0, g.Units(), device) {
			for _, use := range s.Uses {
				if use.Load {
					times[use.Side] += float64(use.Piece.Rows) * float64(use.Piece.Cols)
				}
			}
		}
	}
	return [2]float64{times[Left] / float64(g.M) / float64(g.K), times[Right] / float64(g.N) / float64(g.K)}
}
