// Package site has the places where products are computed, as the planner sees them.
package site

import (
	"cmp"

	"github.com/gemmbatch/gemmbatch/compute"
	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/round"
	"github.com/gemmbatch/gemmbatch/pipeline/program"
)

// Site is a Processor or an Accelerator.
type Site interface {
	// Space is the memory that products work in.
	Space() program.Space
	Grain() Grain
	// Workers gives the most lanes of a sweep and the size of each device's crews, if there is memory for crews
	// of that size, and enough workers keep a GPU busy.
	Workers(threads, afforded, enough int) (lanes, crew int)
	// Copiers is how many workers need a stream for copying, if each device has that many.
	Copiers(workers int) int
	// Multipliers is how many products run at once when that many threads ask for them.
	Multipliers(threads float64) float64
	// Overlap is the time of work on the host, the link and the device that is cut into that many turns.
	Overlap(host, link, device, turns float64) float64
	// PackedBytes is the room for the device's own form of a resident factor, or 0.
	PackedBytes(factor matrix.Layout) int
}

// Grain is the sizes that suit a site.
type Grain struct {
	// LineAlign is the multiple of bytes that a tile's lines take, and Side the side of
	// the blocks that the device works in.
	LineAlign, Side int
	// Strip is the elements that a worker moves at a time: enough for long requests, and on
	// a processor few enough for a core's cache.
	Strip int
	// Block is how much of a sum the kernels take before they read and write C again.
	Block int
	// A product of m×k by k×n is slowed by a factor of 1 + Edge/m + Edge/n + Thin/k, where
	// Edge counts for each multiplier along a side, and k up to Deepest.
	Edge, Thin, Deepest float64
}

const usualBlock = 528

// Of is the site of that many devices of one kind.
func Of(info compute.Info, devices int) Site {
	if info.Shared {
		return Processor{info}
	}
	return Accelerator{devices}
}

// Processor multiplies in host memory, with the threads that do everything else.
type Processor struct{ info compute.Info }

// Space implements Site.
func (Processor) Space() program.Space { return program.Host }

// Grain implements Site.
func (p Processor) Grain() Grain {
	return Grain{LineAlign: 1, Side: 64, Strip: 128 << 10, Block: cmp.Or(p.info.BlockDepth, usualBlock), Edge: 20, Thin: 24, Deepest: compute.MaxBlock / 2}
}

// Workers implements Site.
func (Processor) Workers(threads, afforded, _ int) (lanes, crew int) { return threads, afforded }

// Copiers implements Site.
func (Processor) Copiers(int) int { return 0 }

// Multipliers implements Site.
func (Processor) Multipliers(threads float64) float64 { return threads }

// Overlap implements Site.
func (Processor) Overlap(host, _, device, _ float64) float64 { return host + device }

// PackedBytes implements Site.
func (p Processor) PackedBytes(factor matrix.Layout) int {
	if factor.Rows > compute.MaxSubtotal || factor.Cols == 1 {
		return 0
	}
	bytes := round.Up(factor.Rows, 4)*round.Up(factor.Cols+63, 16)*factor.DType.Size() + program.Align
	return bytes + int(float64(bytes)*p.info.PackExtra)
}

// Accelerator is GPUs, which work in memories of their own while the host reads and writes.
type Accelerator struct{ devices int }

// Space implements Site.
func (Accelerator) Space() program.Space { return program.Device }

// Grain implements Site.
func (Accelerator) Grain() Grain {
	return Grain{LineAlign: compute.TileAlign, Side: 256, Strip: 1 << 20, Block: usualBlock, Edge: 200, Thin: 200, Deepest: compute.MaxSubtotal}
}

// Workers gives several, because copies hide behind products only if workers take turns.
func (a Accelerator) Workers(_, afforded, enough int) (lanes, crew int) {
	each := min(afforded/a.devices, enough)
	return max(3, each) * a.devices, max(2, each/2)
}

// Copiers implements Site.
func (a Accelerator) Copiers(workers int) int { return workers * a.devices }

// Multipliers implements Site.
func (Accelerator) Multipliers(float64) float64 { return 1 }

// Overlap hides all but one turn of the shorter two behind the longest.
func (Accelerator) Overlap(host, link, device, turns float64) float64 {
	longest := max(host, link, device)
	return longest + (host+link+device-longest)/turns
}

// PackedBytes implements Site.
func (Accelerator) PackedBytes(matrix.Layout) int { return 0 }
