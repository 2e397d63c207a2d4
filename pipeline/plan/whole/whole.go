// Package whole plans the passes that give whole matrices to a solver. They run on the
// processor, whatever the job's device is.
package whole

import (
	"fmt"
	"iter"
	"slices"

	"github.com/gemmbatch/gemmbatch/compute/solve"
	matio "github.com/gemmbatch/gemmbatch/io"
	"github.com/gemmbatch/gemmbatch/pipeline/plan/budget"
	"github.com/gemmbatch/gemmbatch/pipeline/plan/compile"
	"github.com/gemmbatch/gemmbatch/pipeline/plan/cost"
	"github.com/gemmbatch/gemmbatch/pipeline/plan/method"
	"github.com/gemmbatch/gemmbatch/pipeline/program"
	"github.com/gemmbatch/gemmbatch/pipeline/term"
)

// Whole is a pass of one unit. It fills the inputs in a problem's room, solves it there,
// and stores the results.
type Whole struct {
	Problem solve.Problem
	// Room is the problem's memory in the arena, and Worker is the first thread's.
	Room, Worker program.Span
	Threads      int
	// Inputs make the problem's, in their External registers.
	Inputs []*program.Program
	// Each of the Results is that of the problem which has its term's Index.
	Results []program.Result
}

// Units implements method.Method.
func (*Whole) Units() int { return 1 }

// Boundaries implements method.Method.
func (*Whole) Boundaries() iter.Seq2[int, float64] {
	return func(yield func(int, float64) bool) { yield(1, 1) }
}

// Programs implements method.Method.
func (w *Whole) Programs() iter.Seq2[*program.Program, float64] {
	return func(yield func(*program.Program, float64) bool) {
		for _, p := range w.Inputs {
			if !yield(p, 1) {
				return
			}
		}
	}
}

// Outline implements method.Method.
func (w *Whole) Outline() method.Outline {
	return method.Outline{Kind: "whole", Tile: []int{w.Problem.Rows, w.Problem.Cols}, Threads: w.Threads, Workspace: w.Room.Len}
}

// Fingerprint implements method.Method.
func (w *Whole) Fingerprint() string { return fmt.Sprint(w.Problem, w.Threads) }

// rate is a thread's float64 operations per second. It is not the machine's own, since the
// machines that share a job must arrive at one plan, and know only of their device.
const rate = 85e9

// Propose chooses the threads of a solver. It is nil if its room does not fit.
func Propose(pass *compile.Pass, setting method.Setting) (best *method.Proposal) {
	b, machine, seed := setting.Budget, setting.Machine, pass.Draft.Seed().Ref.Term
	if slices.ContainsFunc(append(slices.Clone(seed.Operands), seed.Ref()), func(r term.Ref) bool { return 8*r.Elements() > float64(b.Arenas[program.Host]) }) {
		return nil
	}
	blank := Whole{Results: pass.Results()}
	blank.Problem = wanting(*seed.Problem, blank.Results)
	var moving cost.Work
	heap, workerBytes := 0, 0
	for i, place := range blank.Problem.Room(1).Inputs {
		p := pass.HostMatrix(seed.Operands[i], place.Layout)
		p.Place(program.Strips(place.Layout, b.Strip()))
		blank.Inputs, heap, workerBytes = append(blank.Inputs, p), max(heap, b.Heap(p)), max(workerBytes, int(p.Measure(p.Piece)[program.Host]))
		loading := machine.Effort(p).Cut(1, 1)
		moving.Add(1, &loading)
	}
	for _, r := range blank.Results {
		moving[cost.Memory] += 2 * r.Term.Ref().Bytes()
		workerBytes = max(workerBytes, int(min(r.Term.Ref().Bytes(), float64(8*b.Strip()))))
		if r.Access.Value.Place.InFile() {
			moving[cost.Write], heap = moving[cost.Write]+r.Term.Ref().Bytes(), max(heap, matio.SinkBytes)
		}
	}
	for threads := b.Threads; threads > 0; threads /= 2 {
		w, need := blank, budget.Need{Arenas: pass.Shelves(), Heap: threads * heap, Streams: threads}
		host := &need.Arenas[program.Host]
		w.Threads, w.Room, w.Worker = threads, host.Take(w.Problem.Room(threads).Bytes), host.TakeEach(threads, workerBytes)
		if !b.Limits.Device.Shared { // the processor is opened for this pass alone
			need.Heap, need.Streams = need.Heap+threads*int(b.Limits.HostThreadBytes), 0
		}
		const wakesPerThread = 8
		seconds := w.Problem.Seconds(threads, rate) + machine.Seconds(moving, cost.Pace{Threads: float64(threads), Multiplying: 1, Turns: 1}) +
			machine.Start(1+wakesPerThread*(threads-1), need)
		if b.Fits(need) && (best == nil || seconds < best.Seconds) {
			best = &method.Proposal{Method: &w, Need: need, Seconds: seconds}
		}
	}
	return best
}

// wanting leaves out the vectors of a decomposition that are not among the results.
func wanting(p solve.Problem, results []program.Result) solve.Problem {
	lacks := func(index int) bool {
		return !slices.ContainsFunc(results, func(r program.Result) bool { return r.Term.Index == index })
	}
	p.NoLeft = p.Kind == solve.SVD && lacks(0)
	p.NoVectors = p.NoLeft && lacks(2) || p.Kind == solve.Eigh && lacks(1)
	return p
}
