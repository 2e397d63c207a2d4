// Package gemm multiplies matrices in memory with the kernels of package kernel.
//
// It computes c = a·bᵀ, where a and b both have a column for each summand, in the manner of
// Goto and van de Geijn:
//
//   - A block is the part of a factor that is worked on while it stays in a cache.
//   - Packing copies a block into panels, a few rows high, in the order that a kernel
//     reads them (pack.go).
//   - A tile is the few rows and columns of c that one kernel call sums in registers.
//   - A word is an element of c, and a step is one word of each row of a panel: one summand
//     of floats, or four of bytes.
//
// An Engine shares a product among its threads. A thin one is cut into slices that need
// nothing from each other (slices.go), and any other is worked on together (blocked.go).
// A thread that has a product to itself takes the cheapest form of it (forms.go): dot
// products, or blocks of the product or of its transpose. Which summands are summed together
// depends on shapes, strides and the number of threads, never on which thread gets there
// first.
package gemm

import (
	"github.com/gemmbatch/gemmbatch/compute"
	"github.com/gemmbatch/gemmbatch/compute/cpu/kernel"
)

// First touching a page costs more than a small product does, so small products
// pack into small pages, and only the others into huge ones.
const (
	smallBytes   = 576 << 10 // each thread's
	largeBytes   = 2 << 20   // each thread's
	mirrorBytes  = 128 << 10 // each thread's piece of a transposed C
	sharedBytes  = 4 << 20   // a team's, added to its threads' largeBytes
	partialBytes = 512 << 10 // a team's partial sums; larger ones go in sharedBytes
)

// An Engine of one thread takes at most ThreadBytes of memory, and one of n
// threads TeamBytes + n×ThreadBytes.
const (
	ThreadBytes = smallBytes + largeBytes + mirrorBytes
	TeamBytes   = sharedBytes + partialBytes
)

// threadCycles is the least work for which waking another thread pays.
const threadCycles = 150_000

// workspace is room for packed operands, in small pages and in huge ones. A product
// takes one or the other.
type workspace struct{ small, large []byte }

func (s workspace) take(bytes int) []byte {
	if bytes <= len(s.small) {
		return s.small[:bytes]
	}
	return s.large[:bytes]
}

// Engine multiplies for one goroutine at a time, with threads that last until Close.
type Engine struct {
	kernels  kernel.Set
	team     *team
	together blocked  // for products that the threads share block by block
	attempt  *attempt // drives together
	apart    slices   // for those that they cut up and do alone
}

// Reserve gives page-aligned memory, which an Engine never frees.
type Reserve func(bytes int, hugePages bool) ([]byte, error)

// New starts an Engine.
func New(kernels kernel.Set, threads int, reserve Reserve) (*Engine, error) {
	return newEngine(kernels, threads, reserve, smallBytes, largeBytes)
}

// newEngine gives each thread a workspace of those sizes.
func newEngine(kernels kernel.Set, threads int, reserve Reserve, smallBytes, largeBytes int) (*Engine, error) {
	small, large := threads*(smallBytes+mirrorBytes), threads*largeBytes
	if threads > 1 {
		small, large = small+partialBytes, large+sharedBytes
	}
	smallRoom, err := reserve(small, false)
	if err != nil {
		return nil, err
	}
	largeRoom, err := reserve(large, true)
	if err != nil {
		return nil, err
	}
	all := workspace{smallRoom[:threads*smallBytes], largeRoom}
	rest := smallRoom[len(all.small):]

	workers := make([]*worker, threads)
	for i := range workers {
		w := &worker{mirror: rest[i*mirrorBytes:][:mirrorBytes]}
		w.alone.space = workspace{all.small[i*smallBytes:][:smallBytes], all.large[i*largeBytes:][:largeBytes]}
		w.alone.team = newTeam([]*worker{w})
		w.attempt, workers[i] = newAttempt(&w.alone), w
	}
	e := &Engine{kernels: kernels, team: newTeam(workers)}
	e.together.team, e.together.space = e.team, all
	e.attempt = newAttempt(&e.together)
	e.apart.partials = workspace{rest[threads*mirrorBytes:], all.large[threads*largeBytes:]}
	return e, nil
}

// Close ends the Engine's threads.
func (e *Engine) Close() { e.team.close() }

// Multiply does g, whose tiles are in host memory.
func (e *Engine) Multiply(g compute.Gemm) error {
	p, err := newProduct(e.kernels, compute.Redirect(g))
	if err != nil {
		return err
	}
	threads := min(len(e.team.workers), p.cycles()/threadCycles)
	switch {
	case threads < 2:
		e.team.workers[0].multiply(&p)
	case e.apart.cut(&p, threads):
		e.apart.multiply(e.team, threads)
	default:
		for _, rest := range e.attempt.multiply(&p, threads) {
			e.together.multiply(&rest, threads)
		}
	}
	return nil
}
