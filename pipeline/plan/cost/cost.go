// Package cost estimates time. A planner says how much of each resource some work
// takes, and one profile of the machine turns that into seconds. Estimates only have
// to rank plans, so the figures are round.
package cost

import (
	"cmp"
	"math"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/pipeline/plan/budget"
	"github.com/gemmbatch/gemmbatch/pipeline/program"
	"github.com/gemmbatch/gemmbatch/pipeline/term"
)

// Resource is something that takes time. It is counted in bytes unless it says otherwise.
type Resource uint8

// The resources. More threads do not shorten those before Chunk, and those before Decode only in part.
const (
	Read    Resource = iota // from a disk
	Write                   // to a disk
	Scatter                 // written as parts of lines, through the page cache
	Queue                   // requests of that kind, which a file takes one at a time
	Wake                    // workers started

	Chunk  // of a table, which whoever reads it pays for too
	Touch  // memory used for the first time
	Copy   // from the page cache
	Memory // moved beyond a core's cache

	Decode
	Cache  // moved within a core's cache
	Random // generated
	Factor // operations of a QR
	Look   // elements found and ranked
	Call   // instructions run
	ReadRequest
	WriteRequest
	DirectRequest // writes that bypass the page cache

	Link     // copied to or from a GPU
	Trip     // waits for such a copy
	Kernel   // moved in a GPU's memory
	Launch   // of a kernel or a product
	Multiply // seconds of one multiplier
	resources
)

// profile has the seconds for one of each.
var profile = Work{
	Read: 1 / 8e9, Write: 1 / 2.5e9, Scatter: 1 / 1.6e9, Queue: 3e-6, Chunk: 300e-6, Wake: 20e-6, Touch: 1.25e-9,
	Copy: 1 / 14e9, Decode: 1 / 1.5e9, Cache: 1 / 30e9, Memory: 1 / 8e9, Random: 1 / 2e9, Factor: 1 / 20e9,
	Look: 80e-9, Call: 0.5e-6, ReadRequest: 1.2e-6, WriteRequest: 3e-6, DirectRequest: 60e-6,
	Trip: 20e-6, Launch: 5e-6, Multiply: 1,
}

const (
	// CacheBytes is one core's own cache.
	CacheBytes = 900 << 10
	// SharedCacheBytes is that with the core's share of the next.
	SharedCacheBytes = 2500 << 10
	// LongestStep is the seconds between two looks for a signal.
	LongestStep = 0.5
	// usualLinks is how many times faster a GPU's memory is than its link, as a rule.
	usualLinks = 20
	// leanSlowing is how much longer a product takes on a lean stream.
	leanSlowing = 1.05
)

// Work is an amount of each resource.
type Work [resources]float64

// Add takes in that many times other.
func (w *Work) Add(times float64, other *Work) {
	for r, amount := range other {
		w[r] += times * amount
	}
}

// Pace is how work is spread.
type Pace struct {
	// Threads work on the host, and Multiplying ask for products.
	Threads, Multiplying float64
	// Turns is how many pieces are in flight, where the host and the device work at once.
	Turns float64
	// GPUs is how many of them have work.
	GPUs float64
}

// Alone is the pace of one thread.
var Alone = Pace{1, 1, 1, 1}

// Machine is what a budget's threads and device can do.
type Machine struct {
	budget *budget.Budget
	// Shares is how many processes do the work. Estimates are for all of them together.
	Shares int
	// Rounds is how often the work is done. Estimates are for one of them.
	Rounds int
}

// Of is the machine that the budget is for.
func Of(b *budget.Budget) Machine { return Machine{b, max(b.Limits.Shares, 1), 1} }

// Full is the pace of all threads.
func (m Machine) Full() Pace {
	return Pace{float64(m.budget.Threads), float64(m.budget.Threads), 1, float64(m.budget.Devices)}
}

// Streaming is how many of those threads the memory can serve at full speed. Its bandwidth grows far
// more slowly than the cores do: this takes 90 GB/s for 16 of them, and 256 GB/s for 128.
func (m Machine) Streaming(threads float64) float64 {
	const served = 8
	return min(threads, math.Sqrt(served*float64(max(served, m.budget.Limits.Threads))))
}

// Seconds is the time that the work takes.
func (m Machine) Seconds(w Work, pace Pace) float64 {
	var serial, threaded float64
	for r := range Chunk {
		serial += w[r] * profile[r]
	}
	// Part of what these two cost is a charge for taking them, which must not outweigh the work of many threads.
	pairs := max(1, pace.Threads/2)
	if !m.budget.Limits.Device.Shared { // the driver pins memory on one thread
		pairs = 1
	}
	serial += w[Chunk]*profile[Chunk]/math.Sqrt(pairs) + w[Touch]*profile[Touch]/pairs
	serial += (w[Copy]*profile[Copy] + w[Memory]*profile[Memory]) / m.Streaming(pace.Threads)
	for r := Decode; r < Link; r++ {
		threaded += w[r] * profile[r]
	}
	site, info := m.budget.Site, &m.budget.Limits.Device
	link, device := 0.0, w[Multiply]/site.Multipliers(pace.Multiplying)
	if m.budget.Lean() {
		device *= leanSlowing
	}
	if !info.Shared {
		gpus := max(1, pace.GPUs)
		serial += w[Trip] * profile[Launch] // the driver takes one call at a time
		link = w[Link]/info.LinkRate/gpus + w[Trip]*profile[Trip]/pace.Turns
		device = (device + w[Kernel]/cmp.Or(info.KernelRate, usualLinks*info.LinkRate) + w[Launch]*profile[Launch]) / gpus
	}
	return site.Overlap(serial+threaded/pace.Threads, link, device, pace.Turns)
}

// Multiplies reports whether the device takes factors of that type.
func (m Machine) Multiplies(t matrix.DType) bool { return m.budget.Limits.Device.Rates[t] > 0 }

// Multiplying is the amount of Multiply in that many operations.
func (m Machine) Multiplying(flops float64, t matrix.DType) float64 {
	return flops / max(1, m.budget.Limits.Device.Rates[t])
}

// Start is the time to start that many workers, and to bring their arena into use.
func (m Machine) Start(workers int, n budget.Need) float64 {
	// Memory that is paid for still costs a little, so that no pass takes it for nothing.
	arena, before := float64(n.Arenas[program.Host]), float64(m.budget.Peak.Arenas[program.Host])
	// So does a GPU's, which others may want.
	return m.Seconds(Work{
		Wake: float64(workers), Touch: float64(m.Shares) / float64(m.Rounds) * (max(0, arena-before) + arena/16),
		Kernel: 2 * float64(n.Arenas[program.Device]) / float64(m.Rounds),
	}, Pace{float64(m.budget.Threads), 1, 1, 1})
}

// Spill is the time to write that many bytes of an intermediate, or to read them.
func (m Machine) Spill(bytes float64) float64 { return m.Seconds(Work{Write: bytes}, Alone) }

// Product is the time of a product that has yet to be planned: its arithmetic, and the
// traffic of those of its matrices that do not fit in memory.
func (m Machine) Product(rows, cols, inner int, t matrix.DType, triangle bool) float64 {
	size, flops := float64(t.Size()), term.ProductFlops(rows, cols, inner, triangle)
	room := float64(max(m.budget.Arenas[program.Host], 1)) / size / 2
	traffic, spilled := 0.0, 0
	for _, elements := range [...]float64{float64(rows) * float64(inner), float64(inner) * float64(cols), float64(rows) * float64(cols)} {
		if elements > room {
			traffic += elements
			spilled++
		}
	}
	if spilled == 3 {
		traffic += flops / math.Sqrt(room)
	}
	// A pass may well fuse that traffic away, so many threads must not make arithmetic look free beside it.
	const mostThreads = 8
	pace := m.Full()
	pace.Multiplying = min(pace.Multiplying, mostThreads)
	return m.Seconds(Work{Multiply: m.Multiplying(flops, t), Write: traffic * size}, pace)
}

// Factoring is the amount of Factor in the QR of a matrix's panels.
func Factoring(elements float64, cols int) float64 { return 4 * elements * float64(cols) }

// Absorbing is the amount of Factor in taking that many rows into a triangular factor of side×cols.
func Absorbing(rows, side, cols int) float64 {
	return float64(rows) * float64(side) * float64(2*cols-side)
}

// Keeping is the time to put that many bytes in memory that is used for nothing else.
func (m Machine) Keeping(bytes float64) float64 {
	return m.Seconds(Work{Wake: 1, Touch: bytes / 2, Memory: bytes}, m.Full())
}
